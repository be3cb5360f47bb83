/* Starting a job: each start URL becomes a task. Nothing is ever downloaded. */
#ifndef SERVER_SERVICE_JOBS_H
#define SERVER_SERVICE_JOBS_H

#include "server/state/state.h"

/* Makes or restarts the tasks, all or none, and lists them in `arena` as wds_download_task. */
bool job_start(struct list *tasks, struct world *world, const char *tenant,
               const struct job_config *job, struct arena *arena, struct diagnostics *diag);

/* The last-loaded Match fixture whose glob fits, or NULL. */
const struct outline *match_for(const struct world *world, const struct tenant *tenant,
                                const char *url);
/* Its document, for task_reader_read_match; for no match, one that goes Created, InProgress,
 * Handled 200. NULL after an error. */
const char *match_document(const struct outline *match, struct arena *arena,
                           struct diagnostics *diag);

#endif
