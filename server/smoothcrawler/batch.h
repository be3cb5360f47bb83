/* The items of a Task document, and how far a Runner has come through them. This is all that the
 * status routes need, so they never read the document. */
#ifndef SERVER_SMOOTHCRAWLER_BATCH_H
#define SERVER_SMOOTHCRAWLER_BATCH_H

#include "util/diagnostics.h"

#include <jansson.h>
#include <stdint.h>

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

#endif
