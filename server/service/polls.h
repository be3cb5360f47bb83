/* Asking for a task's status. */
#ifndef SERVER_SERVICE_POLLS_H
#define SERVER_SERVICE_POLLS_H

#include "server/service/task_view.h"
#include "server/state/state.h"

/* These two give what the next poll would get. It is not counted. */
struct task_view task_view_of(const struct tenant *tenant, struct outline *task, wds_date now);
bool task_peek(struct task_view *out, const struct call *call, const char *id);

/* Counts a poll, and moves the script. */
bool task_poll(struct task_view *out, const struct call *call, const char *id);

/* Tells that the last poll's reply had this Retry-After, which may be NULL. */
void task_asked_to_wait(const struct call *call, const struct task_view *view,
                        const char *retry_after);

/* Restarts the task's script and its count. */
void progress_forget(struct world *world, struct tenant *tenant, const char *id);

#endif
