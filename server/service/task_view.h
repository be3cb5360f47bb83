/* A task as one tenant has it now. */
#ifndef SERVER_SERVICE_TASK_VIEW_H
#define SERVER_SERVICE_TASK_VIEW_H

#include "db/outline.h"

struct task_view {
    const char *id, *url;
    struct outline *task;  /* NULL for an item of a crawler's batch, which is not stored */
    size_t step;           /* the one that answers */
    struct step_plan plan; /* that step's */
    uint64_t polls;
    const struct fixture *item; /* in place of `task`: its status now, as one step */
};

#endif
