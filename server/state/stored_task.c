#include "server/state/stored_task.h"

#include "server/state/entry.h"
#include "server/state/progress.h"
#include "server/state/tenants.h"

static struct task_step step_at(const struct script *script, size_t index, uint64_t polls) {
    return (struct task_step){index, script->steps[index], polls,
                              .has_next = index + 1 < script->step_count};
}

static struct task_step peek(const struct task *task, const struct tenant *tenant, wds_date now) {
    const struct script *script = &task->entry->script;
    const struct progress *progress = progress_find(tenant, task->entry);
    if (!progress)
        return step_at(script, 0, 0);
    size_t index = script_peek(&progress->polling.position, script, now);
    struct task_step step = step_at(script, index, progress->polling.polls);
    step.seconds_left = script_seconds_left(&progress->polling.position, script, now);
    return step;
}

static bool count_poll(struct task_step *out, const struct task *task, struct state *state,
                       struct tenant *tenant, struct request_mark request,
                       struct diagnostics *diag) {
    const struct script *script = &task->entry->script;
    struct progress *progress = progress_get(state, tenant, task->entry, diag);
    if (!progress)
        return false;
    size_t index =
        conduct_count_poll(&progress->polling, script, tenant_moment_of_use(tenant), request);
    *out = step_at(script, index, progress->polling.polls);
    return true;
}

static bool move(struct task_step *out, const struct task *task, struct state *state,
                 struct tenant *tenant, enum script_move how, struct diagnostics *diag) {
    const struct script *script = &task->entry->script;
    struct progress *progress = progress_get(state, tenant, task->entry, diag);
    if (!progress)
        return false;
    wds_date now = tenant_now(state, tenant);
    size_t index = script_poll(&progress->polling.position, script, now);
    if (how == SCRIPT_PASS_POLLS)
        index = script_pass_polls(&progress->polling.position, script, now);
    *out = step_at(script, index, progress->polling.polls);
    return true;
}

static struct content_place find_content(const struct task *task, size_t step) {
    return entry_find_content(task->entry, step);
}

static bool read_reply(struct step *out, const struct task *task, size_t step, struct arena *arena,
                       struct diagnostics *diag) {
    return entry_read_reply(out, task->entry, step, arena, diag);
}

static bool read_fixture(struct fixture *out, const struct task *task, struct arena *arena,
                         struct diagnostics *diag) {
    return entry_read_fixture(out, task->entry, arena, diag);
}

struct task stored_task_of(struct entry *entry) {
    static const struct task_methods methods = {peek,         count_poll, move,
                                                find_content, read_reply, read_fixture};
    return (struct task){.methods = &methods,
                         .id = entry->link.key,
                         .url = entry->url,
                         .entry = entry,
                         .replies = &entry->replies};
}
