/* Looking at a tenant's tasks, which is never counted as a poll. All but the last call need the
 * turn. */
#ifndef SERVER_SERVICE_TASKS_H
#define SERVER_SERVICE_TASKS_H

#include "contract/fixture.h"
#include "server/service/service.h"

struct task_summary {
    const char *id, *url;
    struct lineage lineage;
    size_t step;           /* the one that the next poll would get */
    struct step_plan plan; /* that step's */
    uint64_t polls;
    double seconds_left; /* of a Seconds step that has begun; else 0 */
    bool is_from_client;
    bool is_copy; /* of a Match or of another task */
    bool was_asked_about;
};

/* `fixture` may be NULL. */
bool service_look_at_task(struct task_summary *out, struct fixture *fixture,
                          const struct call *call, const char *id);

enum { LABEL_TEXT_SIZE = 64 };

/* What a step answers, in a few words. */
struct step_label {
    char text[LABEL_TEXT_SIZE]; /* such as "InProgress", "Handled 404" or "HTTP 503" */
    /* Static: "unfinished", "downloaded", "failed", "unclear" for Handled with no Result, or
     * "fault" for a reply that a script spoils. */
    const char *kind;
};

/* `plan` is that of the task's step. */
bool service_label_step(struct step_label *out, const struct call *call, const char *id,
                        size_t step, const struct step_plan *plan);

struct task_filter {
    enum fixture_kind kind; /* of any other than a task, a summary has only the id */
    const wds_state *state; /* each of these five may be NULL */
    const char *label_kind; /* of the step that the next poll would get */
    const char *crawler;    /* whose items they are */
    const char *text;       /* part of the Id or the Url, in any case */
    const char *after;
    size_t limit;
    bool is_natural; /* the order puts t2 before t10; else it goes by bytes */
};

/* In the order of their ids. */
struct task_page {
    struct task_summary *items;
    size_t count;
    size_t total; /* that pass the filter, on all pages */
    bool has_more;
};

bool service_list_tasks(struct task_page *out, const struct call *call,
                        const struct task_filter *filter);

/* Whether any tenant has polled or copied this task of the base set. */
bool service_base_task_was_used(struct service *service, const char *id);

#endif
