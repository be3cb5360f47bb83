/* A download task as one tenant has it: a stored task, or an item of a crawler's batch. Its users
 * need not know which. A stored task hides an item of the same id, which is {crawler}.{task_id}.
 *
 * An item is Created before the Runner comes to it, InProgress while it runs, and afterwards has
 * the outcome of the Match that fits its URL. Any call on an item needs the turn. */
#ifndef SERVER_STATE_TASKS_H
#define SERVER_STATE_TASKS_H

#include "server/state/state.h"

struct task {
    const char *id, *url;
    struct entry *entry; /* the stored task, or else the crawler */

    /* Only for an item. */
    size_t item;
    enum item_phase phase;
    struct entry *match; /* whose outcome it has, once it has finished */
};

static inline struct task task_of_entry(struct entry *stored) {
    return (struct task){.id = stored->link.key, .url = stored->url, .entry = stored};
}

static inline bool task_is_item(const struct task *task) {
    return task->entry->kind == KIND_CRAWLER;
}

/* An item has one step, which is its status now. */
static inline size_t task_step_count(const struct task *task) {
    return task_is_item(task) ? 1 : task->entry->script.step_count;
}

/* With the lock or the turn: the crawler that would have an item of this id, or NULL. */
struct entry *tasks_find_crawler_of(const struct state *state, const struct tenant *tenant,
                                    const char *id);
/* These two need the turn. The first is false if there is no such task, and borrows `id`. */
bool tasks_find(struct task *out, const struct state *state, const struct tenant *tenant,
                const char *id);
/* Visits each until `visit` is false. The tasks last as long as `arena` and the turn. */
bool tasks_each(const struct state *state, const struct tenant *tenant,
                bool (*visit)(void *context, const struct task *task), void *context,
                struct arena *arena, struct diagnostics *diag);

/* Where a task stands. */
struct task_step {
    size_t index;          /* of the step that answers */
    struct step_plan plan; /* that step's */
    uint64_t polls;        /* from task_peek */
    bool was_asked_about;  /* from task_peek, of a stored task */
    double seconds_left;   /* from task_peek: of a Seconds step that has begun; else 0 */
};

/* These three need the lock. The first gives what the next poll would get. */
struct task_step task_peek(const struct task *task, const struct state *state,
                           const struct tenant *tenant, wds_date now);
/* The tenant must have been touched just now. An item does not move: only its Runner moves it. */
bool task_move(struct task_step *out, const struct task *task, struct state *state,
               struct tenant *tenant, enum script_move how, struct diagnostics *diag);
bool task_count_poll_of_item(const struct task *item, struct tenant *tenant,
                             struct diagnostics *diag);

/* As entry_find_content, entry_read_reply and entry_read_fixture. */
struct content_place task_find_content(const struct task *task, size_t step);
bool task_read_reply(struct step *out, const struct task *task, size_t step, struct arena *arena,
                     struct diagnostics *diag);
bool task_read_fixture(struct fixture *out, const struct task *task, struct arena *arena,
                       struct diagnostics *diag);

/* In the turn: the Match that would decide the outcome of an item with this URL now. */
struct entry *tasks_choose_item_match(const struct state *state, const struct tenant *tenant,
                                      const char *url);
/* That Match's last status step. */
bool tasks_read_item_outcome(struct step *out, const struct entry *match, const char *url,
                             struct arena *arena, struct diagnostics *diag);

/* progress.c: how far each tenant has come in the scripts of its stored tasks and Routes. These
 * calls need the lock. */

struct progress {
    struct map_link link; /* its key is the task's id */
    /* Held. After a change to the base set, it is out of date until the next request for that id.
     */
    struct entry *task;
    struct script_position position;
    struct task_history history;
};

/* NULL if the tenant has none in this very entry. */
struct progress *progress_find(const struct state *state, const struct tenant *tenant,
                               const struct entry *task);
/* The same, made now if it is new. The tenant must see the entry. NULL without memory. */
struct progress *progress_get(struct state *state, struct tenant *tenant, struct entry *task);
/* The task as the rules of conduct see it. `progress` may be NULL. */
struct task_view progress_view(const struct entry *task, struct progress *progress);
/* Restarts the script of this id, unless its progress is that of `current`, which may be NULL. It
 * may free the progress, so it also needs the turn. */
void progress_restart(struct state *state, struct tenant *tenant, const char *id,
                      struct entry *current);
/* For map_free, without the lock. */
void progress_free(void *record);

/* Where the tenant is in the script of a Route that it sees. NULL without memory. */
struct script_position *progress_in_route(struct tenant *tenant, struct entry *route);
void progress_forget_route(struct tenant *tenant, const char *id);
void progress_free_route(void *record);

#endif
