/* Finding a tenant's tasks. A stored task hides a crawler's item of the same id, which is
 * {crawler}.{task_id}. */
#ifndef SERVER_STATE_TASKS_H
#define SERVER_STATE_TASKS_H

#include "server/state/task.h"

/* With the lock or the turn: the crawler that would have an item of this id, or NULL. */
struct entry *tasks_find_crawler_of(const struct state *state, const struct tenant *tenant,
                                    const char *id);

/* These two need the turn. */
/* False if there is none. `id` is borrowed. */
bool tasks_find(struct task *out, const struct state *state, const struct tenant *tenant,
                const char *id);
/* Visits each until `visit` is false. The tasks last as long as `arena` and the turn. */
bool tasks_each(const struct state *state, const struct tenant *tenant,
                bool (*visit)(void *context, const struct task *task), void *context,
                struct arena *arena, struct diagnostics *diag);

#endif
