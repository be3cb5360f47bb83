/* Looking at jobs. Both calls need the turn. */
#ifndef SERVER_SERVICE_JOBS_H
#define SERVER_SERVICE_JOBS_H

#include "contract/fields.h"
#include "server/service/service.h"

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
