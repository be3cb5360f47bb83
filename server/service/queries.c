#include "server/service/queries.h"

#include "server/service/admission.h"
#include "server/service/links.h"
#include "server/service/open_page.h"
#include "server/service/report.h"
#include "server/stated_limits.h"
#include "server/web/select/selector.h"
#include "util/text/unicode.h"

#include <stdio.h>
#include <stdlib.h>

struct search {
    const struct call *call;
    const struct query *query;
    struct selector **selectors; /* one for each selection; NULL stands for the whole page */
    struct selector_cost cost;
    size_t whole_page_bytes;
};

static bool compile_selectors(struct search *search) {
    const struct query *query = search->query;
    struct diagnostics *diag = search->call->diag;
    for (size_t i = 0; i < query->selections.count; i++) {
        const struct selection *selection = query->selections.items[i];
        bool is_star = span_is(span_trim(span_of(selection->selector)), "*");
        if (is_star && !query->is_crawl)
            continue;
        diag->task = selection->name;
        search->selectors[i] = selector_compile(is_star ? "css: a" : selection->selector, diag);
        diag->task = NULL;
        if (!search->selectors[i])
            return false;
    }
    return true;
}

/* NULL for the text. */
static const char *attribute_of(const struct selection *selection, bool is_crawl) {
    struct span given = span_of(selection->attribute);
    if (given.length == 0)
        return is_crawl ? "href" : NULL;
    return span_is(given, "val") ? NULL : given.start;
}

static bool take_whole_page(wds_string_list *out, struct search *search, struct open_page *page) {
    const char *text = open_page_text(page);
    if (!text)
        return false;
    search->whole_page_bytes += strlen(text);
    if (search->whole_page_bytes > MAX_FOUND_BYTES)
        return FAIL_AS(search->call->diag, CAUSE_UNPROCESSABLE,
                       "the copies of the page are over the limit of %zu MiB",
                       MAX_FOUND_BYTES / MIB);
    field_list_append(search->call->arena, out, text);
    return true;
}

/* One page that has a match clears a selector for good. */
static void note_matches(const struct search *search, const struct selection *selection,
                         bool has_matched) {
    const char *attribute = attribute_of(selection, search->query->is_crawl);
    const char *parts[] = {selection->selector, attribute};
    char key[MAP_DIGEST_SIZE], message[DIAGNOSTIC_SIZE];
    snprintf(message, sizeof message,
             "the selector \"%.300s\" has found nothing%s%.100s on any page", selection->selector,
             attribute ? " with the attribute " : "", attribute ? attribute : "");
    struct finding warning = {
        .rule = RULE_SELECTOR_MATCHED_NOTHING, .task = search->query->id, .message = message};
    service_suspect(search->call, map_digest(key, parts, COUNT_OF(parts)),
                    has_matched ? SUSPICION_REFUTED : SUSPICION_RAISED, warning);
}

static void remark_on_no_match(const struct search *search, const struct selection *selection) {
    const char *attribute = attribute_of(selection, search->query->is_crawl);
    char raw[DIAGNOSTIC_SIZE], remark[160];
    snprintf(raw, sizeof raw, "no %.40s found by %.200s", attribute ? attribute : "match",
             selection->selector);
    unicode_copy_printable(remark, sizeof remark, raw);
    service_remark(search->call, search->query->id, remark);
}

static bool select_values(wds_string_list *out, struct search *search, struct open_page *page,
                          size_t index) {
    if (!search->selectors[index])
        return take_whole_page(out, search, page);
    const struct dom *dom = open_page_dom(page);
    if (!dom)
        return false;
    const struct call *call = search->call;
    const struct selection *selection = search->query->selections.items[index];
    call->diag->task = selection->name;
    bool ok = selector_select(out, search->selectors[index], dom,
                              attribute_of(selection, search->query->is_crawl), &search->cost,
                              call->arena, call->diag);
    call->diag->task = NULL;
    if (!ok || search->query->move == SCRIPT_PEEK)
        return ok;
    note_matches(search, selection, out->count > 0);
    if (out->count == 0)
        remark_on_no_match(search, selection);
    return true;
}

static bool scrape(struct list *out, struct search *search, struct open_page *page) {
    const struct call *call = search->call;
    struct list selections = search->query->selections;
    struct scrape_result *results = arena_array(call->arena, selections.count, sizeof *results);
    for (size_t i = 0; results && i < selections.count; i++) {
        const struct selection *selection = selections.items[i];
        results[i].name = selection->name;
        if (!select_values(&results[i].values, search, page, i))
            return false;
        field_list_append(call->arena, out, &results[i]);
    }
    if (call->arena->failed)
        return FAIL_NO_MEMORY(call->diag);
    return true;
}

static bool crawl(struct list *out, struct search *search, struct open_page *page,
                  const struct task *task) {
    struct links links = {
        .parent = task, .status = page->status, .makes_tasks = search->query->move != SCRIPT_PEEK};
    if (!select_values(&links.values, search, page, 0))
        return false;
    links.base = page->dom->base;
    return links_follow(out, search->call, &links);
}

static bool move_script(struct task_step *out, const struct call *call, const struct task *task,
                        enum script_move move) {
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    bool ok = true;
    if (move == SCRIPT_PEEK || !task->methods->move) {
        const struct tenant *tenant = tenant_view(state, call->tenant);
        *out = task->methods->peek(task, tenant, tenant_now(state, tenant));
    } else {
        struct tenant *tenant = admission_get_tenant(call);
        ok = tenant && task->methods->move(out, task, state, tenant, move, call->diag);
    }
    lock_release(&state->lock);
    return ok;
}

static enum query_outcome outcome_of(const struct step *step) {
    const wds_status *status = &step->status;
    if (step->plan.kind != STEP_STATUS)
        return QUERY_SCRIPTED;
    if (!wds_state_is_terminal(status->state))
        return QUERY_UNFINISHED;
    bool has_failed = status->result && !status->result->is_success;
    return status->state != WDS_STATE_HANDLED || has_failed ? QUERY_NO_PAGE : QUERY_FOUND;
}

static bool fill_dates(const struct call *call, const struct step *step) {
    lock_acquire(&state_of(call)->lock);
    bool ok = service_fill_dates(call, step);
    lock_release(&state_of(call)->lock);
    return ok;
}

static bool answer(struct query_result *out, struct poll *poll, struct search *search) {
    const struct call *call = search->call;
    struct task task;
    struct task_step step;
    if (!service_find_task(&task, call, search->query->id) ||
        !move_script(&step, call, &task, search->query->move))
        return false;
    poll->index = step.index;
    poll->step.plan = step.plan;
    if (script_is_unfinished(&step.plan) && step.plan.polls == NOT_SET && step.has_next) {
        out->outcome = QUERY_TOO_EARLY;
        return true;
    }

    poll->entry = entry_hold(task.entry);
    if (!task.methods->read_reply(&poll->step, &task, step.index, call->arena, call->diag))
        return false;
    out->outcome = outcome_of(&poll->step);
    if (out->outcome == QUERY_SCRIPTED)
        return fill_dates(call, &poll->step);
    if (out->outcome != QUERY_FOUND)
        return true;

    struct open_page page = {.call = call,
                             .place = task.methods->find_content(&task, step.index),
                             .status = &poll->step.status,
                             .asked_task = search->query->move == SCRIPT_PEEK ? NULL : task.id};
    bool ok = search->query->is_crawl ? crawl(&out->found, search, &page, &task)
                                      : scrape(&out->found, search, &page);
    open_page_close(&page);
    return ok;
}

bool service_query(struct query_result *out, struct poll *poll, const struct call *call,
                   const struct query *query) {
    size_t count = query->selections.count;
    struct search search = {
        .call = call, .query = query, .selectors = calloc(count, sizeof(void *))};
    *out = (struct query_result){0};
    if (!search.selectors)
        return FAIL_NO_MEMORY(call->diag);
    bool ok = compile_selectors(&search) && answer(out, poll, &search);
    for (size_t i = 0; i < count; i++)
        selector_free(search.selectors[i]);
    free(search.selectors);
    return ok;
}

static bool try_on_step(wds_string_list *out, struct search *search, size_t index) {
    const struct call *call = search->call;
    struct task task;
    struct step step;
    if (!service_find_task(&task, call, search->query->id))
        return false;
    if (index >= task_step_count(&task))
        return FAIL(call->diag, "the task has no step %zu", index);
    if (!task.methods->read_reply(&step, &task, index, call->arena, call->diag))
        return false;
    if (!script_is_handled(&step.plan))
        return FAIL_AS(call->diag, CAUSE_UNPROCESSABLE,
                       "step %zu is not Handled, so it has no page", index);
    struct open_page page = {
        .call = call, .place = task.methods->find_content(&task, index), .status = &step.status};
    bool ok = select_values(out, search, &page, 0);
    open_page_close(&page);
    return ok;
}

bool service_try_selection(wds_string_list *out, const struct call *call, const char *id,
                           size_t step, const struct selection *selection) {
    const void *selections[] = {selection};
    struct query query = {.id = id,
                          .is_crawl = selection->attribute != NULL,
                          .selections = {selections, 1},
                          .move = SCRIPT_PEEK};
    struct selector *selector = NULL;
    struct search search = {.call = call, .query = &query, .selectors = &selector};
    *out = (wds_string_list){0};
    bool ok = compile_selectors(&search) && try_on_step(out, &search, step);
    selector_free(selector);
    return ok;
}
