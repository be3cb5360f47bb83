#include "server/state/crawler_item.h"

#include "server/state/crawler_progress.h"
#include "server/state/entry.h"
#include "server/state/tenants.h"

struct entry *crawler_item_choose_match(const struct state *state, const struct tenant *tenant,
                                        const char *url) {
    struct entry *match = tenant_find_match(state, tenant, url);
    return match && script_last_status(&match->script) ? match : state->default_match;
}

static size_t outcome_step(const struct entry *match) {
    return (size_t)(script_last_status(&match->script) - match->script.steps);
}

bool crawler_item_read_outcome(struct step *out, const struct entry *match, const char *url,
                               struct arena *arena, struct diagnostics *diag) {
    return entry_read_match_step(out, match, outcome_step(match), url, arena, diag);
}

static struct step_plan plan_of(const struct task *task) {
    struct step_plan plan = ONE_POLL;
    if (task->phase == ITEM_FINISHED)
        plan.state = script_last_status(&task->match->script)->state;
    else
        plan.state = task->phase == ITEM_RUNNING ? WDS_STATE_IN_PROGRESS : WDS_STATE_CREATED;
    return plan;
}

static struct task_step peek(const struct task *task, const struct tenant *tenant, wds_date now) {
    (void)now;
    const struct crawler_progress *progress = map_find(&tenant->crawlers, task->entry->link.key);
    return (struct task_step){.plan = plan_of(task),
                              .polls = progress ? progress->items[task->item].polls : 0};
}

static bool count_poll(struct task_step *out, const struct task *task, struct state *state,
                       struct tenant *tenant, struct request_mark request,
                       struct diagnostics *diag) {
    (void)state, (void)request;
    struct crawler_progress *progress = crawler_progress_get(&tenant->crawlers, task->entry, diag);
    if (!progress)
        return false;
    progress->items[task->item].polls++;
    *out = peek(task, tenant, 0);
    return true;
}

static struct content_place find_content(const struct task *task, size_t step) {
    (void)step;
    return entry_find_content(task->match, outcome_step(task->match));
}

static bool read_reply(struct step *out, const struct task *task, size_t step, struct arena *arena,
                       struct diagnostics *diag) {
    (void)step;
    *out = (struct step){.plan = plan_of(task)};
    out->status = (wds_status){.url = task->url, .state = out->plan.state};
    if (task->phase != ITEM_FINISHED)
        return true;
    struct step outcome;
    if (!crawler_item_read_outcome(&outcome, task->match, task->url, arena, diag))
        return false;
    out->status = outcome.status;
    return true;
}

/* Its status now, as a task of one step. */
static bool read_fixture(struct fixture *out, const struct task *task, struct arena *arena,
                         struct diagnostics *diag) {
    struct step *step = arena_alloc(arena, sizeof *step);
    if (!step)
        return FAIL_NO_MEMORY(diag);
    *out = (struct fixture){
        .id = task->id, .url = task->url, .expect = NO_EXPECTATION, .steps = step, .step_count = 1};
    return read_reply(step, task, 0, arena, diag);
}

struct task crawler_item_of(const struct state *state, const struct tenant *tenant,
                            struct entry *crawler, size_t index, const char *id) {
    static const struct task_methods methods = {peek,         count_poll, NULL,
                                                find_content, read_reply, read_fixture};
    const struct crawler_progress *progress = map_find(&tenant->crawlers, crawler->link.key);
    const struct batch *batch = crawler_progress_batch(&tenant->crawlers, crawler);
    struct task task = {.methods = &methods,
                        .id = id,
                        .url = batch->items[index].url,
                        .entry = crawler,
                        .item = index,
                        .match = progress ? progress->items[index].match : NULL};
    task.phase = batch_item_phase(progress ? &progress->runner.position : &batch->start, index);
    if (task.phase == ITEM_FINISHED && !task.match)
        task.match = crawler_item_choose_match(state, tenant, task.url);
    return task;
}
