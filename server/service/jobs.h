/* Starting a job: each start URL becomes a task. Nothing is ever downloaded. */
#ifndef SERVER_SERVICE_JOBS_H
#define SERVER_SERVICE_JOBS_H

#include "contract/fields.h"
#include "server/service/service.h"

/* In the turn: makes or restarts the tasks, all or none, and lists them as wds_download_task. */
bool service_start_job(struct list *tasks, const struct call *call, const struct job_config *job);

#endif
