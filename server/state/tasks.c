#include "server/state/tasks.h"

#include "server/state/crawler_progress.h"
#include "server/state/tenants.h"
#include "server/stated_limits.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct entry *tasks_choose_item_match(const struct state *state, const struct tenant *tenant,
                                      const char *url) {
    struct entry *match = tenant_find_match(state, tenant, url);
    return match && script_last_status(&match->script) ? match : state->default_match;
}

static size_t outcome_step(const struct entry *match) {
    return (size_t)(script_last_status(&match->script) - match->script.steps);
}

bool tasks_read_item_outcome(struct step *out, const struct entry *match, const char *url,
                             struct arena *arena, struct diagnostics *diag) {
    return entry_read_match_step(out, match, outcome_step(match), url, arena, diag);
}

/* `id` is borrowed. */
static struct task item_of(const struct state *state, const struct tenant *tenant,
                           struct entry *crawler, size_t index, const char *id) {
    const struct crawler_progress *progress = map_find(&tenant->crawlers, crawler->link.key);
    const struct batch *batch = crawler_progress_batch(&tenant->crawlers, crawler);
    struct task task = {.id = id,
                        .url = batch->items[index].url,
                        .entry = crawler,
                        .item = index,
                        .match = progress ? progress->items[index].match : NULL};
    task.phase = batch_item_phase(progress ? &progress->runner.position : &batch->start, index);
    if (task.phase == ITEM_FINISHED && !task.match)
        task.match = tasks_choose_item_match(state, tenant, task.url);
    return task;
}

struct entry *tasks_find_crawler_of(const struct state *state, const struct tenant *tenant,
                                    const char *id) {
    char name[MAX_ID_BYTES + 1];
    const char *dot = strrchr(id, '.');
    if (!dot || dot - id > MAX_ID_BYTES)
        return NULL;
    snprintf(name, sizeof name, "%.*s", (int)(dot - id), id);
    return tenant_find(state, tenant, KIND_CRAWLER, name);
}

/* The index of the item whose task_id is written exactly so; batch->count if there is none. */
static size_t index_of_item(const struct batch *batch, const char *written) {
    char plain[24];
    int64_t number = strtoll(written, NULL, 10);
    snprintf(plain, sizeof plain, "%" PRId64, number);
    if (strcmp(plain, written) != 0)
        return batch->count;
    size_t index = 0;
    while (index < batch->count && batch->items[index].number != number)
        index++;
    return index;
}

bool tasks_find(struct task *out, const struct state *state, const struct tenant *tenant,
                const char *id) {
    struct entry *stored = tenant_find(state, tenant, KIND_TASK, id);
    if (stored) {
        *out = task_of_entry(stored);
        return true;
    }
    struct entry *crawler = tasks_find_crawler_of(state, tenant, id);
    if (!crawler)
        return false;
    const struct batch *batch = crawler_progress_batch(&tenant->crawlers, crawler);
    size_t index = index_of_item(batch, strrchr(id, '.') + 1);
    if (index == batch->count)
        return false;
    *out = item_of(state, tenant, crawler, index, id);
    return true;
}

struct walk {
    const struct state *state;
    const struct tenant *tenant;
    bool (*visit)(void *context, const struct task *task);
    void *context;
    struct arena *arena;
    struct diagnostics *diag;
};

static bool visit_items(const struct walk *walk, struct entry *crawler) {
    const struct batch *batch = crawler_progress_batch(&walk->tenant->crawlers, crawler);
    for (size_t i = 0; i < batch->count; i++) {
        const char *id =
            arena_format(walk->arena, "%s.%" PRId64, crawler->link.key, batch->items[i].number);
        if (!id)
            return FAIL_NO_MEMORY(walk->diag);
        if (tenant_find(walk->state, walk->tenant, KIND_TASK, id))
            continue;
        struct task item = item_of(walk->state, walk->tenant, crawler, i, id);
        if (!walk->visit(walk->context, &item))
            return false;
    }
    return true;
}

static bool visit_entry(void *context, struct entry *entry) {
    const struct walk *walk = context;
    if (entry->kind == KIND_CRAWLER)
        return visit_items(walk, entry);
    if (entry->kind != KIND_TASK)
        return true;
    struct task task = task_of_entry(entry);
    return walk->visit(walk->context, &task);
}

bool tasks_each(const struct state *state, const struct tenant *tenant,
                bool (*visit)(void *context, const struct task *task), void *context,
                struct arena *arena, struct diagnostics *diag) {
    struct walk walk = {state, tenant, visit, context, arena, diag};
    return tenant_each_entry(state, tenant, visit_entry, &walk);
}

static struct step_plan plan_of_item(const struct task *item) {
    struct step_plan plan = ONE_POLL;
    if (item->phase == ITEM_FINISHED)
        plan.state = script_last_status(&item->match->script)->state;
    else
        plan.state = item->phase == ITEM_RUNNING ? WDS_STATE_IN_PROGRESS : WDS_STATE_CREATED;
    return plan;
}

struct task_step task_peek(const struct task *task, const struct state *state,
                           const struct tenant *tenant, wds_date now) {
    if (task_is_item(task)) {
        const struct crawler_progress *crawler = map_find(&tenant->crawlers, task->entry->link.key);
        return (struct task_step){.plan = plan_of_item(task),
                                  .polls = crawler ? crawler->items[task->item].polls : 0};
    }
    const struct script *script = &task->entry->script;
    const struct progress *progress = progress_find(state, tenant, task->entry);
    if (!progress)
        return (struct task_step){.plan = script->steps[0]};
    size_t index = script_peek(&progress->position, script, now);
    return (struct task_step){index, script->steps[index], progress->history.polls,
                              progress->history.was_asked_about,
                              script_seconds_left(&progress->position, script, now)};
}

bool task_move(struct task_step *out, const struct task *task, struct state *state,
               struct tenant *tenant, enum script_move how, struct diagnostics *diag) {
    wds_date now = tenant_moment_of_use(tenant).now;
    if (how == SCRIPT_PEEK || task_is_item(task)) {
        *out = task_peek(task, state, tenant, now);
        return true;
    }
    const struct script *script = &task->entry->script;
    struct progress *progress = progress_get(state, tenant, task->entry);
    if (!progress)
        return FAIL_NO_MEMORY(diag);
    if (!task->entry->was_used)
        task->entry->was_used = true;
    size_t index = script_poll(&progress->position, script, now);
    if (how == SCRIPT_PASS_POLLS)
        index = script_pass_polls(&progress->position, script, now);
    *out = (struct task_step){.index = index, .plan = script->steps[index]};
    return true;
}

bool task_count_poll_of_item(const struct task *item, struct tenant *tenant,
                             struct diagnostics *diag) {
    struct crawler_progress *crawler = crawler_progress_get(&tenant->crawlers, item->entry, diag);
    if (crawler)
        crawler->items[item->item].polls++;
    return crawler != NULL;
}

struct content_place task_find_content(const struct task *task, size_t step) {
    if (task_is_item(task))
        return entry_find_content(task->match, outcome_step(task->match));
    return entry_find_content(task->entry, step);
}

bool task_read_reply(struct step *out, const struct task *task, size_t step, struct arena *arena,
                     struct diagnostics *diag) {
    if (!task_is_item(task))
        return entry_read_reply(out, task->entry, step, arena, diag);
    *out = (struct step){.plan = plan_of_item(task)};
    out->status = (wds_status){.url = task->url, .state = out->plan.state};
    if (task->phase != ITEM_FINISHED)
        return true;
    struct step outcome;
    if (!tasks_read_item_outcome(&outcome, task->match, task->url, arena, diag))
        return false;
    out->status = outcome.status;
    return true;
}

/* An item comes out as a task of one step, with its page. */
bool task_read_fixture(struct fixture *out, const struct task *task, struct arena *arena,
                       struct diagnostics *diag) {
    if (!task_is_item(task))
        return entry_read_fixture(out, task->entry, arena, diag);
    struct step *step = arena_alloc(arena, sizeof *step);
    if (!step)
        return FAIL_NO_MEMORY(diag);
    *out = (struct fixture){
        .id = task->id, .url = task->url, .expect = NO_EXPECTATION, .steps = step, .step_count = 1};
    if (!task_read_reply(step, task, 0, arena, diag))
        return false;
    return !script_is_handled(&step->plan) ||
           entry_read_content(&step->content, task_find_content(task, 0), arena, diag);
}
