/* A crawler's batch, and the Runner that works through it. */
#ifndef SERVER_SMOOTHCRAWLER_BATCH_RUNNER_H
#define SERVER_SMOOTHCRAWLER_BATCH_RUNNER_H

#include "contract/fixture.h"
#include "util/diagnostics.h"

#include <jansson.h>

/* The items of a Task document, and how far a Runner has come through them. This is all that the
 * status routes need, so they never read the document. */

enum item_phase { ITEM_WAITING, ITEM_RUNNING, ITEM_FINISHED };

struct batch_position {
    size_t at;             /* the item that runs, or comes next */
    size_t first_run;      /* earlier items were skipped */
    enum item_phase phase; /* of the item `at`, as the document shows it */
};

struct batch {
    /* A fixture starts at the item whose task_id is in_progressing_id, or else at its first. */
    struct batch_position start;
    /* A real Runner or Backup takes in_progressing_id for an index of a Python list. */
    size_t real_start;
    size_t count;
    struct batch_item {
        int64_t number; /* its task_id */
        const char *url;
    } items[];
};

/* `task` is a valid document. NULL without memory. */
struct batch *batch_new(const json_t *task, bool is_stopped);
void batch_free(struct batch *batch);

enum item_phase batch_item_phase(const struct batch_position *position, size_t index);

/* Whether the task_ids of a valid document are other than 0, 1, 2 and so on. If so, `why` says
 * what comes of that. */
bool batch_is_misnumbered(char why[DIAGNOSTIC_SIZE], const json_t *task, const char *crawler);

/* How SmoothCrawler's Runner and Backup Runner move a Task document. */

enum { NOT_GIVEN = -1, DEFAULT_WRITE_EVERY_MS = 50 };

/* What a fixture says of its Runner, beside the Task document. */
struct role {
    const char *group;                        /* which it joins on ZooKeeper, or NULL */
    int32_t die_after_writes, write_every_ms; /* or NOT_GIVEN */
};

#define NO_ROLE ((struct role){.die_after_writes = NOT_GIVEN, .write_every_ms = NOT_GIVEN})

struct runner {
    const struct batch *batch;
    struct batch_position position;
    json_t *task;        /* the document as last written; whoever sets it releases it */
    int64_t writes;      /* so far, over all its batches */
    int64_t last_write;  /* it is dead once it has made so many */
    bool is_stopped;     /* it is dead, and its batch is no longer there to be taken over */
    bool is_in_mid_run;  /* it has made the first write of its batch, and not the last */
    bool has_begun_item; /* so the next write is that item's outcome */
};

bool runner_is_dead(const struct runner *runner);
/* Whether it is alive, and has a write to make. */
bool runner_has_work(const struct runner *runner);

/* Goes on from where its document says that an earlier Runner was. */
void runner_resume(struct runner *runner, bool has_finished_item);

/* These three are false without memory, and then change nothing. */

/* Makes the next write of a Runner that has work. If has_begun_item, `outcome` is how that item
 * ended. */
bool runner_write(struct runner *runner, const struct step *outcome);
/* Replaces the response of the item that it has just finished with a note that it was too large. */
bool runner_drop_response(struct runner *runner);
/* In place of the next write: ends the batch where it is, with the status "error". */
bool runner_give_up(struct runner *runner);

/* Whether a Backup takes over from a Runner that died here. */
bool runner_backup_takes_over(const struct runner *dead);
/* The new document with which it then starts; NULL without memory. */
json_t *runner_backup_document(const struct runner *dead);

#endif
