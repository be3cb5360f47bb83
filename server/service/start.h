/* Starting a job. Nothing is ever downloaded. */
#ifndef SERVER_SERVICE_START_H
#define SERVER_SERVICE_START_H

#include "contract/fields.h"
#include "server/service/service.h"
#include "util/text/span.h"

/* In the turn: makes a task of each start URL, all or none, and lists them as wds_download_task.
 * `job` was read from `body`, which has the other settings. */
bool service_start_job(struct list *tasks, const struct call *call, const struct job_config *job,
                       struct span body);
/* The reply to the start that made these tasks is going out whole. */
void service_announce_tasks(const struct call *call, struct strings ids);

#endif
