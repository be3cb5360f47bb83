/* How SmoothCrawler's Runner and Backup Runner move a Task document. */
#ifndef SERVER_SMOOTHCRAWLER_RUNNER_H
#define SERVER_SMOOTHCRAWLER_RUNNER_H

#include "contract/fixture.h"

#include <jansson.h>

enum item_phase { ITEM_WAITING, ITEM_RUNNING, ITEM_FINISHED };

struct runner {
    json_t *task;          /* the document as last written */
    json_t *items;         /* its running_content as submitted, which the last write empties */
    size_t at;             /* the item that runs, or comes next */
    size_t first_run;      /* earlier items were skipped */
    enum item_phase phase; /* of the item `at`, as the document shows it */
    bool has_begun_item;   /* so the next write is its outcome */
    bool is_stopped;
};

/* Holds a reference to `task`, a valid document, and changes it. */
struct runner runner_of(json_t *task, bool is_stopped);
void runner_free(struct runner *runner);

int64_t runner_item_number(const struct runner *runner, size_t index);
const char *runner_item_url(const struct runner *runner, size_t index);
enum item_phase runner_item_phase(const struct runner *runner, size_t index);

/* Makes the next write, if there is one. If has_begun_item, `outcome` is how item `at` ended.
 * Without memory it is false, and changes nothing. */
bool runner_write(struct runner *runner, const struct step *outcome);

/* Whether a Backup takes over from a Runner that died here. */
bool runner_backup_takes_over(const struct runner *dead);
/* The new document with which it then starts; NULL without memory. */
json_t *runner_backup_document(const struct runner *dead);

#endif
