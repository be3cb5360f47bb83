/* Starting jobs, and looking at them. Every call but one needs the turn. Nothing is ever
 * downloaded. */
#ifndef SERVER_SERVICE_JOBS_H
#define SERVER_SERVICE_JOBS_H

#include "contract/fields.h"
#include "server/service/service.h"
#include "util/json/emit.h"
#include "util/text/span.h"

/* Makes a task of each start URL, all or none, and lists them as wds_download_task. `job` was read
 * from `body`, which has the other settings. */
bool service_start_job(struct list *tasks, const struct call *call, const struct job_config *job,
                       struct span body);

/* Needs no turn: the reply to the start that made these tasks is going out whole. */
void service_announce_tasks(const struct call *call, struct strings ids);

struct job_summary {
    const char *name;
    int32_t starts;
    size_t task_count;
};

/* Lists them as struct job_summary, the last started last. */
bool service_list_jobs(struct list *out, const struct call *call);
/* *config is JSON, with its secrets masked unless the service keeps them. */
bool service_look_at_job(struct job_summary *out, const char **config, const struct call *call,
                         const char *name);

#endif
