#include "server/service/tasks.h"

#include "server/service/service_internal.h"
#include "server/state/entry.h"

#include <stdio.h>
#include <stdlib.h>

static struct task_summary summarise(const struct call *call, const struct tenant *tenant,
                                     const struct task *task) {
    struct state *state = state_of(call);
    if (!task->entry)
        return (struct task_summary){.id = task->id};
    lock_acquire(&state->lock);
    /* Only a task that has been polled can have moved with the time. */
    wds_date now = tenant->progress.count ? tenant_now(state, tenant) : 0;
    struct task_step step = task_peek(task, state, tenant, now);
    lock_release(&state->lock);
    return (struct task_summary){task->id,
                                 task->url,
                                 task->entry->lineage,
                                 step.index,
                                 step.plan,
                                 step.polls,
                                 step.seconds_left,
                                 entry_is_from_client(task->entry),
                                 task->entry->source != NULL,
                                 step.was_asked_about};
}

bool service_look_at_task(struct task_summary *out, struct fixture *fixture,
                          const struct call *call, const char *id) {
    struct task task;
    if (!service_find_task(&task, call, id))
        return false;
    *out = summarise(call, service_view_tenant(call), &task);
    return !fixture || task_read_fixture(fixture, &task, call->arena, call->diag);
}

struct listing {
    const struct call *call;
    const struct tenant *tenant;
    const struct task_filter *filter;
    struct task_page *page;
    struct task *found; /* those with the smallest ids so far, and up to as many others */
    size_t found_count;
};

static int compare_ids(const struct task_filter *filter, const char *a, const char *b) {
    return filter->is_natural ? strverscmp(a, b) : strcmp(a, b);
}

static int by_id(const void *a, const void *b, void *filter) {
    return compare_ids(filter, ((const struct task *)a)->id, ((const struct task *)b)->id);
}

static void keep_smallest(struct listing *listing) {
    qsort_r(listing->found, listing->found_count, sizeof *listing->found, by_id,
            (void *)listing->filter);
    if (listing->found_count <= listing->filter->limit)
        return;
    listing->found_count = listing->filter->limit;
    listing->page->has_more = true;
}

static bool is_in_state(struct task_summary summary, wds_state state) {
    return summary.plan.kind == STEP_STATUS && summary.plan.state == state;
}

static bool consider(void *context, const struct task *task) {
    struct listing *listing = context;
    const struct task_filter *filter = listing->filter;
    if (listing->call->service->is_stopping)
        return FAIL_STOPPING(listing->call->diag);
    if (filter->text && !span_contains(span_of(task->id), filter->text) &&
        !span_contains(span_of(task->url), filter->text))
        return true;
    if (filter->state &&
        !is_in_state(summarise(listing->call, listing->tenant, task), *filter->state))
        return true;
    if (filter->crawler &&
        !(task->entry && task_is_item(task) && strcmp(task->entry->link.key, filter->crawler) == 0))
        return true;
    if (filter->label_kind) {
        struct task_summary summary = summarise(listing->call, listing->tenant, task);
        struct step_label label;
        if (!service_label_step(&label, listing->call, task->id, summary.step, &summary.plan))
            return false;
        if (strcmp(label.kind, filter->label_kind) != 0)
            return true;
    }
    listing->page->total++;
    if (filter->after && compare_ids(filter, task->id, filter->after) <= 0)
        return true;
    listing->found[listing->found_count++] = *task;
    if (listing->found_count == 2 * filter->limit)
        keep_smallest(listing);
    return true;
}

static bool consider_other_kind(void *context, struct entry *entry) {
    const struct listing *listing = context;
    return entry->kind != listing->filter->kind ||
           consider(context, &(struct task){.id = entry->link.key});
}

static bool consider_all(struct listing *listing) {
    const struct call *call = listing->call;
    if (listing->filter->kind != KIND_TASK)
        return tenant_each_entry(state_of(call), listing->tenant, consider_other_kind, listing);
    return tasks_each(state_of(call), listing->tenant, consider, listing, call->arena, call->diag);
}

bool service_list_tasks(struct task_page *out, const struct call *call,
                        const struct task_filter *filter) {
    *out = (struct task_page){.items = arena_array(call->arena, filter->limit, sizeof *out->items)};
    struct listing listing = {call, service_view_tenant(call), filter, out,
                              .found =
                                  arena_array(call->arena, 2 * filter->limit, sizeof(struct task))};
    if (call->arena->failed)
        return FAIL_NO_MEMORY(call->diag);
    if (!consider_all(&listing))
        return false;
    keep_smallest(&listing);
    for (; out->count < listing.found_count; out->count++)
        out->items[out->count] = summarise(call, listing.tenant, &listing.found[out->count]);
    return true;
}

bool service_base_task_was_used(struct service *service, const char *id) {
    lock_acquire(&service->state.lock);
    const struct entry *task = layer_find_in_base(&service->state.base, KIND_TASK, id);
    bool was_used = task && task->was_used;
    lock_release(&service->state.lock);
    return was_used;
}

/* Whether a redirect made the download end at another URL than it began with. */
static bool was_redirected(const wds_status *status) {
    wds_download_info_list earlier = status->intermed_results;
    bool has_redirect = false;
    for (size_t i = 0; i < earlier.count; i++)
        if (earlier.items[i]->http_status_code / 100 == 3)
            has_redirect = true;
    return has_redirect && strcmp(earlier.items[0]->url, status->result->url) != 0;
}

static bool read_result(struct result_brief *out, const struct task *task, size_t index,
                        struct diagnostics *diag) {
    struct arena scratch = {0};
    struct step step;
    bool ok = task_read_reply(&step, task, index, &scratch, diag);
    const wds_download_info *result = ok ? step.status.result : NULL;
    *out = (struct result_brief){.is_known = ok, .exists = result != NULL};
    if (result) {
        out->code = result->http_status_code;
        out->is_success = result->is_success;
        out->was_redirected = was_redirected(&step.status);
    }
    arena_free(&scratch);
    return ok;
}

/* A job's tree asks for each of its tasks again and again, and they may be in the database. */
static bool find_result(struct result_brief *out, const struct call *call, const char *id,
                        size_t step) {
    struct lock *lock = &state_of(call)->lock;
    struct task task;
    if (!service_find_task(&task, call, id))
        return false;
    if (task_is_item(&task) || step + 1 < task_step_count(&task))
        return read_result(out, &task, step, call->diag);
    lock_acquire(lock);
    *out = task.entry->last_result;
    lock_release(lock);
    if (out->is_known)
        return true;
    bool ok = read_result(out, &task, step, call->diag);
    lock_acquire(lock);
    task.entry->last_result = *out;
    lock_release(lock);
    return ok;
}

static void label_status(struct step_label *out, const struct step_plan *plan,
                         struct result_brief result) {
    const char *state = wds_state_name(plan->state);
    const char *cut = plan->cut_after_bytes == NOT_SET ? "" : ", cut short";
    if (!script_is_handled(plan))
        snprintf(out->text, sizeof out->text, "%s%s", state, cut);
    else if (result.exists)
        snprintf(out->text, sizeof out->text, "%s %d%s%s", state, result.code,
                 result.was_redirected ? " after a redirect" : "", cut);
    else
        snprintf(out->text, sizeof out->text, "%s, no Result%s", state, cut);

    if (*cut)
        out->kind = "fault";
    else if (script_is_unfinished(plan))
        out->kind = "unfinished";
    else if (script_is_handled(plan) && !result.exists)
        out->kind = "unclear";
    else
        out->kind = result.is_success ? "downloaded" : "failed";
}

bool service_label_step(struct step_label *out, const struct call *call, const char *id,
                        size_t step, const struct step_plan *plan) {
    struct result_brief result = {0};
    if (script_is_handled(plan) && !find_result(&result, call, id, step))
        return false;
    out->kind = "fault";
    if (plan->kind == STEP_HTTP)
        snprintf(out->text, sizeof out->text, "HTTP %d", plan->http_code);
    else if (plan->kind == STEP_DROP)
        snprintf(out->text, sizeof out->text, "Drop: %s", fixture_drop_names[plan->drop]);
    else
        label_status(out, plan, result);
    return true;
}
