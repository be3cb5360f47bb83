/* Looking at jobs. Every call needs the turn. */
#ifndef SERVER_SERVICE_JOBS_H
#define SERVER_SERVICE_JOBS_H

#include "contract/fields.h"
#include "server/service/tasks.h"
#include "util/map.h"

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

/* An outcome or a remark, and how many of the job's tasks have it. */
struct tree_tag {
    struct map_link link; /* its key is the text */
    const char *kind;     /* a label's, or "remark" */
    size_t count;
};

struct tree_row {
    const char *id, *url;
    size_t depth, children;
    struct list tags;      /* the outcome of the step served last, and then any remarks */
    struct step_label end; /* of its last step; it has no kind if the client has come to that */
};

struct tree_filter {
    const char *tag; /* only tasks that have it, and those above them; or NULL */
    size_t offset, limit;
};

struct job_tree {
    struct list tags;           /* of all its tasks */
    struct list rows;           /* each before its children */
    size_t total;               /* of the rows that pass the filter, on all pages */
    size_t of_earlier_runs;     /* tasks, which are left out */
    struct map coverage;        /* of struct selector_coverage */
    size_t uncounted_selectors; /* of the tenant, which coverage_end_count has left out */
};

/* The tasks of the job's latest run as they were crawled, with how far the client has come in each.
 * A task whose parent is not among them is a root. Whatever this returns, the caller gives
 * out->coverage to map_free with free. */
bool service_read_job_tree(struct job_tree *out, const struct call *call, const char *name,
                           struct tree_filter filter);

#endif
