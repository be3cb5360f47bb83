/* A crawl or a scrape of a task's page. Either moves the task's script, but is not counted as a
 * poll. */
#include "contract/records.h"
#include "server/service/service_internal.h"
#include "server/state/entry.h"
#include "server/stated_limits.h"
#include "server/web/address.h"
#include "server/web/page.h"
#include "server/web/parse/parsers.h"
#include "server/web/select/selector.h"
#include "util/stopwatch.h"

#include <stdlib.h>

/* A task's page, as text and parsed. Each is made only when it is needed, and parsed pages are
 * cached for all tenants. Set the first three members; close_page must follow. */
struct open_page {
    const struct call *call;
    struct content_place place;
    const wds_status *status; /* of the step that has the page */

    const char *text;
    struct dom *dom;
    struct cached *cached; /* NULL if the dom is this page's own */
};

static void refuse_made_up_page(const struct open_page *page) {
    const struct call *call = page->call;
    const char *url = page->status->result ? page->status->result->url : page->status->url;
    const char *host = address_host(call->arena, address_normalise(call->arena, url));
    const char *near =
        host ? tenant_nearest_host(state_of(call), service_view_tenant(call), host) : NULL;
    if (call->operation)
        call->operation->event.outcome = OUTCOME_NO_SUCH_SITE;
    if (!host)
        FAIL_AS(call->diag, CAUSE_UNPROCESSABLE,
                "there is no such site: \"%.200s\" is not an absolute http or https URL", url);
    else if (!near)
        FAIL_AS(call->diag, CAUSE_UNPROCESSABLE,
                "there is no such site: the host %.200s has no pages; give it some with --site or "
                "a Page fixture",
                host);
    else if (strcmp(near, host) != 0)
        FAIL_AS(call->diag, CAUSE_UNPROCESSABLE,
                "there is no such site: the host %.200s has no pages; did you mean %.200s?", host,
                near);
    else
        FAIL_AS(call->diag, CAUSE_UNPROCESSABLE,
                "the host %.200s had no pages when this task was made; start the job again with "
                "RestartMode FromScratch",
                host);
}

/* A site's page whose body was refused has the cause as its Description. */
static void refuse_no_content(const struct open_page *page) {
    const struct call *call = page->call;
    const struct entry *entry = page->place.entry;
    struct fixture fixture = {0};
    if (entry->as_page && !entry_read_fixture(&fixture, entry, call->arena, call->diag))
        return;
    FAIL_AS(call->diag, CAUSE_UNPROCESSABLE,
            "there is no page to read for %.300s: it has no Content (%.200s)", page->status->url,
            fixture.description ? fixture.description : "none was given, or its body is not text");
}

/* NULL after an error. */
static const char *page_text(struct open_page *page) {
    const struct call *call = page->call;
    if (page->text || !entry_read_content(&page->text, page->place, call->arena, call->diag))
        return page->text;
    if (!page->text)
        refuse_no_content(page);
    if (page->text && strcmp(page->text, PAGE_OF_NO_SITE) == 0) {
        refuse_made_up_page(page);
        page->text = NULL;
    }
    return page->text;
}

/* Or NULL. */
static const char *content_type(const struct open_page *page) {
    const wds_download_info *result = page->status->result;
    return result ? record_header_value(result->response_headers, "Content-Type") : NULL;
}

static struct dom *parse(const struct open_page *page) {
    return parsers_parse(page->call->service->parsers, span_of(page->text),
                         page_is_xml(content_type(page), page->text), page->call->diag);
}

/* NULL after an error. */
static const struct dom *page_dom(struct open_page *page) {
    if (page->dom)
        return page->dom;
    struct cache *cache = &state_of(page->call)->parsed_pages;
    struct cache_list *list = &page->place.entry->parsed_pages;
    struct cache_key key = {.step = (unsigned)page->place.step};
    page->cached = cache_find(cache, list, key);
    if (page->cached) {
        page->dom = cache_value(page->cached);
    } else if (page_text(page)) {
        page->dom = parse(page);
        if (page->dom)
            page->cached = cache_add(cache, list, key, page->dom, page->dom->size);
    }
    return page->dom;
}

static void close_page(struct open_page *page) {
    if (page->cached)
        cache_release(page->cached);
    else
        dom_free(page->dom);
}

struct search {
    const struct call *call;
    struct list selections;
    bool is_crawl, only_looks;
    struct selector **selectors; /* one for each selection; NULL stands for the whole page */
    struct selector_cost cost;
    size_t whole_page_bytes;
};

static bool compile_selectors(struct search *search) {
    struct diagnostics *diag = search->call->diag;
    for (size_t i = 0; i < search->selections.count; i++) {
        const struct selection *selection = search->selections.items[i];
        bool is_star = span_is(span_trim(span_of(selection->selector)), "*");
        if (is_star && !search->is_crawl)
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
    const char *text = page_text(page);
    if (!text)
        return false;
    search->whole_page_bytes += strlen(text);
    if (search->whole_page_bytes > MAX_FOUND_BYTES)
        return FAIL_AS(search->call->diag, CAUSE_UNPROCESSABLE,
                       "the copies of the page are over the limit of %zu MiB",
                       MAX_FOUND_BYTES / MIB);
    field_list_append(search->call->arena, out, text);
    if (!search->only_looks)
        search->call->operation->event.matches++;
    return true;
}

/* False too if that cannot be told. */
static bool has_next_link(const struct dom *dom, struct arena *arena) {
    static const char text[] = "css: :is([rel~=next], a[class*=next], [class*=next] > a)"
                               ":not([href^='#'], [href^=javascript], .disabled, .disabled > a)";
    struct diagnostics ignored = {0};
    wds_string_list links = {0};
    struct selector *selector = selector_compile(text, &ignored);
    if (selector)
        selector_select(&links, selector, dom, "href", &(struct selector_cost){0}, arena, &ignored);
    selector_free(selector);
    return links.count > 0;
}

static bool select_values(wds_string_list *out, struct search *search, struct open_page *page,
                          size_t index) {
    if (!search->selectors[index])
        return take_whole_page(out, search, page);
    const struct dom *dom = page_dom(page);
    if (!dom)
        return false;
    const struct call *call = search->call;
    const struct selection *selection = search->selections.items[index];
    const char *attribute = attribute_of(selection, search->is_crawl);
    call->diag->task = selection->name;
    bool ok = selector_select(out, search->selectors[index], dom, attribute, &search->cost,
                              call->arena, call->diag);
    call->diag->task = NULL;
    if (!ok || search->only_looks)
        return ok;
    call->operation->event.matches += out->count > 0;
    service_note_effect(call, (struct effect){EFFECT_SELECTED, .text = selection->selector,
                                              .name = attribute, .count = out->count,
                                              .missed_namespace = search->cost.missed_namespace,
                                              .has_next_link = search->is_crawl && !out->count &&
                                                               has_next_link(dom, call->arena)});
    return true;
}

static const char *sample_values(const struct scrape_result *results, size_t count,
                                 struct arena *arena) {
    struct buffer lines = {0};
    for (size_t i = 0; i < count; i++) {
        const char *value = results[i].values.count ? results[i].values.items[0] : "";
        struct span start = {value, strnlen(value, EVENT_SAMPLE_BYTES)};
        buffer_format(&lines, "%.*s\n", SPAN_ARGS(span_up_to_any(start, "\n")));
    }
    return arena_take(arena, &lines);
}

static bool scrape(struct search *search, struct open_page *page) {
    const struct call *call = search->call;
    struct list selections = search->selections;
    struct scrape_result *results = arena_array(call->arena, selections.count, sizeof *results);
    for (size_t i = 0; results && i < selections.count; i++) {
        const struct selection *selection = selections.items[i];
        results[i].name = selection->name;
        if (!select_values(&results[i].values, search, page, i))
            return false;
        field_list_append(call->arena, &call->operation->found, &results[i]);
    }
    if (results)
        call->operation->event.samples = sample_values(results, selections.count, call->arena);
    if (call->arena->failed)
        return FAIL_NO_MEMORY(call->diag);
    return true;
}

static const char *sample_links(struct list tasks, struct arena *arena) {
    enum { LINKS_SAMPLED = 8 };
    struct buffer lines = {0};
    for (size_t i = 0; i < tasks.count && i < LINKS_SAMPLED; i++)
        buffer_format(&lines, "%s\n", ((const wds_download_task *)tasks.items[i])->id);
    return arena_take(arena, &lines);
}

static bool crawl(struct search *search, struct open_page *page, const struct task *task) {
    struct links links = {.parent = task, .status = page->status};
    if (!select_values(&links.values, search, page, 0))
        return false;
    struct span label = encoding_label_of_type(content_type(page));
    links.encoding = encoding_find(label.length ? label : encoding_label_of_page(page->dom));
    links.base = page->dom->base;
    if (!service_follow_links(search->call, &links))
        return false;
    search->call->operation->event.samples =
        sample_links(search->call->operation->found, search->call->arena);
    return true;
}

/* A client that can be told to ask again moves the script as a poll does. For any other, the steps
 * that last for Polls are passed at once. */
static enum script_move move_for(const struct operation *op) {
    if (op->event.only_looks)
        return SCRIPT_PEEK;
    return op->input.may_defer ? SCRIPT_ONE_POLL : SCRIPT_PASS_POLLS;
}

static bool move_script(struct task_step *out, const struct call *call, const struct task *task) {
    struct operation *op = call->operation;
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    struct tenant *tenant = service_admit_tenant(call);
    bool ok = tenant && task_move(out, task, state, tenant, move_for(op), call->diag);
    if (ok)
        op->moment = tenant_moment_of_use(tenant);
    lock_release(&state->lock);
    return ok;
}

/* The vendor's v3 client follows a 202 at once, so each one is held back for a while. */
#define LONGEST_WAIT_BEFORE_DEFERRING_SEC 0.95

static bool should_wait(const struct operation *op, const struct task *task,
                        const struct task_step *step) {
    bool ends_in_time = script_is_unfinished(&step->plan) && step->plan.polls == NOT_SET &&
                        step->index + 1 < task_step_count(task);
    if (!ends_in_time || op->event.only_looks)
        return false;
    return !op->input.may_defer ||
           stopwatch_seconds() - op->began < LONGEST_WAIT_BEFORE_DEFERRING_SEC;
}

static bool defer(const struct call *call) {
    struct operation *op = call->operation;
    op->event.outcome = OUTCOME_UNFINISHED;
    if (move_for(op) != SCRIPT_PASS_POLLS)
        return true;
    return FAIL_AS(call->diag, CAUSE_UNPROCESSABLE,
                   "the task \"%.200s\" stays %s, so it has no page to wait for", op->event.task,
                   wds_state_name(op->step.plan.state));
}

static bool has_page(const wds_status *status) {
    return status->state == WDS_STATE_HANDLED && (!status->result || status->result->is_success);
}

static bool refuse_no_page(const struct call *call, const wds_status *status) {
    size_t attempts = record_attempt_count(status);
    const wds_download_info *last = attempts ? record_attempt_at(status, attempts - 1) : NULL;
    const char *reason = last && last->reason_phrase ? last->reason_phrase : "";
    enum error_cause cause = status->state == WDS_STATE_DELETED ? CAUSE_NOT_FOUND : CAUSE_FORBIDDEN;
    if (status->state == WDS_STATE_HANDLED)
        return FAIL_AS(call->diag, cause,
                       "there is no page to read, because the site answered %d %.200s for %.300s",
                       status->result->http_status_code, reason, status->url);
    bool is_explained = *reason && last->http_status_code == 0;
    return FAIL_AS(call->diag, cause,
                   "there is no page to read, because the task of %.300s ended as %s%s%.200s",
                   status->url, wds_state_name(status->state), is_explained ? ": " : "",
                   is_explained ? reason : "");
}

static bool search_step(struct search *search, const struct task *task, size_t index) {
    const struct call *call = search->call;
    struct operation *op = call->operation;
    const wds_status *status = &op->step.status;
    if (!task_read_reply(&op->step, task, index, call->arena, call->diag))
        return false;
    if (op->step.plan.kind != STEP_STATUS) {
        op->event.outcome = OUTCOME_SCRIPTED;
        return true;
    }
    if (!wds_state_is_terminal(status->state))
        return defer(call);
    if (!has_page(status)) {
        op->event.outcome = OUTCOME_NO_PAGE;
        return refuse_no_page(call, status);
    }

    struct open_page page = {call, task_find_content(task, index), .status = status};
    bool ok = search->is_crawl ? crawl(search, &page, task) : scrape(search, &page);
    close_page(&page);
    return ok;
}

static bool search_task(struct search *search) {
    const struct call *call = search->call;
    struct operation *op = call->operation;
    struct task task;
    struct task_step step;
    if (!service_find_task(&task, call, op->event.task) || !move_script(&step, call, &task))
        return false;
    if (should_wait(op, &task, &step)) {
        op->state = OPERATION_WAITS;
        return true;
    }
    op->task = entry_hold(task.entry);
    op->event.step = (int32_t)step.index;
    op->event.url = task.url;
    return search_step(search, &task, step.index);
}

bool service_query(const struct call *call) {
    struct operation *op = call->operation;
    size_t count = op->input.selections.count;
    struct search search = {
        call, op->input.selections, .is_crawl = op->event.operation == OPERATION_CRAWL,
        .only_looks = op->event.only_looks, .selectors = calloc(count, sizeof(void *))};
    if (!search.selectors)
        return FAIL_NO_MEMORY(call->diag);
    if (op->began == 0)
        op->began = stopwatch_seconds();
    bool ok = compile_selectors(&search) && search_task(&search);
    for (size_t i = 0; i < count; i++)
        selector_free(search.selectors[i]);
    free(search.selectors);
    return ok;
}

static bool try_on_step(wds_string_list *out, struct search *search, const char *id, size_t index) {
    const struct call *call = search->call;
    struct task task;
    struct step step;
    if (!service_find_task(&task, call, id))
        return false;
    if (index >= task_step_count(&task))
        return FAIL(call->diag, "the task has no step %zu", index);
    if (!task_read_reply(&step, &task, index, call->arena, call->diag))
        return false;
    if (!script_is_handled(&step.plan))
        return FAIL_AS(call->diag, CAUSE_UNPROCESSABLE,
                       "step %zu is not Handled, so it has no page", index);
    if (!has_page(&step.status))
        return refuse_no_page(call, &step.status);
    struct open_page page = {call, task_find_content(&task, index), .status = &step.status};
    bool ok = select_values(out, search, &page, 0);
    close_page(&page);
    return ok;
}

bool service_try_selection(wds_string_list *out, const struct call *call, const char *id,
                           size_t step, const struct selection *selection) {
    const void *selections[] = {selection};
    struct selector *selector = NULL;
    struct search search = {call, {selections, 1}, .only_looks = true, .selectors = &selector};
    *out = (wds_string_list){0};
    bool ok = compile_selectors(&search) && try_on_step(out, &search, id, step);
    selector_free(selector);
    return ok;
}
