/* A job's tasks as they were crawled, with how far the client has come in each. */
#ifndef SERVER_SERVICE_JOB_TREE_H
#define SERVER_SERVICE_JOB_TREE_H

#include "contract/fields.h"
#include "server/service/labels.h"
#include "util/map.h"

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
    struct list tags; /* of all its tasks */
    struct list rows; /* each before its children */
    size_t total;     /* of the rows that pass the filter, on all pages */
};

/* In the turn. A task whose parent is not in the job is a root. */
bool job_tree_read(struct job_tree *out, const struct call *call, const char *name,
                   struct tree_filter filter);

#endif
