/* A download task as one tenant has it: a stored task, or an item of a crawler's batch. Its users
 * need not know which. */
#ifndef SERVER_STATE_TASK_H
#define SERVER_STATE_TASK_H

#include "server/state/state.h"

/* Where a task stands. */
struct task_step {
    size_t index;          /* of the step that answers */
    struct step_plan plan; /* that step's */
    uint64_t polls;
    bool has_next;       /* another step follows */
    double seconds_left; /* from peek: of a Seconds step that has begun; else 0 */
};

struct task {
    const struct task_methods *methods;
    const char *id, *url;
    struct entry *entry;        /* the stored task, or else the crawler */
    struct cache_list *replies; /* NULL if its replies cannot be cached */

    /* Only for an item. */
    size_t item;
    enum item_phase phase;
    struct entry *match; /* whose outcome it has, once it has finished */
};

/* A crawler's item has one step, which is its status now. */
static inline size_t task_step_count(const struct task *task) {
    return task->entry->kind == KIND_TASK ? task->entry->script.step_count : 1;
}

struct task_methods {
    /* These three need the lock. The first gives what the next poll would get. For the second,
     * the tenant must have been touched just now. */
    struct task_step (*peek)(const struct task *task, const struct tenant *tenant, wds_date now);
    bool (*count_poll)(struct task_step *out, const struct task *task, struct state *state,
                       struct tenant *tenant, struct request_mark request,
                       struct diagnostics *diag);
    /* For a crawl or a scrape. NULL if those do not move this kind of task. */
    bool (*move)(struct task_step *out, const struct task *task, struct state *state,
                 struct tenant *tenant, enum script_move move, struct diagnostics *diag);

    /* As entry_find_content, entry_read_reply and entry_read_fixture. */
    struct content_place (*find_content)(const struct task *task, size_t step);
    bool (*read_reply)(struct step *out, const struct task *task, size_t step, struct arena *arena,
                       struct diagnostics *diag);
    bool (*read_fixture)(struct fixture *out, const struct task *task, struct arena *arena,
                         struct diagnostics *diag);
};

#endif
