#include "server/service/crawlers.h"

#include "server/fixtures/crawler_reader.h"
#include "server/fixtures/task_reader.h"
#include "server/service/changes.h"
#include "server/service/jobs.h"
#include "server/smoothcrawler/runner.h"
#include "server/smoothcrawler/task_document.h"
#include "server/state/tenants.h"
#include "util/json/parse.h"
#include "util/text/numbers.h"

#include <inttypes.h>
#include <stdlib.h>

struct item_record {
    uint64_t polls;
    const char *match; /* the document that decided its outcome; a later Match changes nothing */
};

struct crawler {
    struct map_link link;
    struct runner runner;
    const char *description;
    struct item_record *items;
    bool is_kept; /* by the tenant; else it was opened only to look */
};

static void crawler_free(void *record) {
    struct crawler *crawler = record;
    if (crawler)
        runner_free(&crawler->runner);
    arena_owner_free(crawler);
}

static void crawler_close(struct crawler *crawler) {
    if (crawler && !crawler->is_kept)
        crawler_free(crawler);
}

void crawler_forget(struct tenant *tenant, const char *name) {
    struct crawler *crawler = map_find(&tenant->crawlers, name);
    if (crawler)
        map_remove(&tenant->crawlers, &crawler->link);
    crawler_free(crawler);
}

void crawlers_free(struct tenant *tenant) { map_free(&tenant->crawlers, crawler_free); }

static const struct tenant *view_of(const struct call *call) {
    return tenant_view(call->world, call->tenant);
}

static bool load(struct crawler *crawler, const struct outline *outline, struct diagnostics *diag) {
    struct arena scratch = {0}, *own = arena_of_owner(crawler);
    struct reader reader = {&scratch, diag, READ_FIXTURE};
    struct fixture stored;
    struct crawler_parts parts = {0};
    json_t *tree = store_load_fixture(&stored, outline, &scratch, diag)
                       ? parse_json(span_of(stored.document), 0, diag)
                       : NULL;
    bool ok = tree && crawler_reader_read_parts(&parts, &reader, tree, NULL);
    if (ok) {
        crawler->runner = runner_of(parts.task, parts.is_stopped);
        crawler->link.key = arena_text(own, outline->link.key);
        crawler->description = arena_text(own, parts.description);
        crawler->items =
            arena_array(own, json_array_size(crawler->runner.items), sizeof *crawler->items);
        ok = !own->failed || FAIL_NO_MEMORY(diag);
    }
    json_decref(parts.task);
    json_decref(tree);
    arena_free(&scratch);
    return ok;
}

/* crawler_close must follow. `to_change` makes the tenant keep it. */
static struct crawler *crawler_open(const struct call *call, const char *name, bool to_change) {
    struct crawler *crawler = map_find(&view_of(call)->crawlers, name);
    if (crawler)
        return crawler;
    const struct outline *outline = tenant_find(call->world, view_of(call), KIND_CRAWLER, name);
    struct tenant *keeper = NULL;
    if (!outline)
        FAIL_AS(call->diag, CAUSE_NOT_FOUND, "there is no crawler \"%.200s\" in tenant \"%s\"",
                name, call->tenant);
    else if (!(crawler = arena_owner_new(sizeof *crawler)))
        FAIL_NO_MEMORY(call->diag);
    if (!crawler || !load(crawler, outline, call->diag) ||
        (to_change && !(keeper = tenant_get(call->world, call->tenant, call->diag)))) {
        crawler_free(crawler);
        return NULL;
    }
    crawler->is_kept = keeper != NULL;
    if (keeper)
        map_add(&keeper->crawlers, &crawler->link);
    return crawler;
}

static const char *match_of(const struct call *call, const struct crawler *crawler, size_t index) {
    const char *url = runner_item_url(&crawler->runner, index),
               *settled = crawler->items[index].match;
    return settled ? settled
                   : match_document(match_for(call->world, view_of(call), url), call->arena,
                                    call->diag);
}

/* The last status step of the Match fixture, else that of the default one. `match` is NULL after a
 * error. */
static const struct step *outcome_of(const struct call *call, const char *match, const char *url) {
    struct fixture task;
    if (!match || !task_reader_read_match(&task, match, url, call->arena, call->diag))
        return NULL;
    for (size_t step = task.step_count; step-- > 0;)
        if (task.steps[step].plan.kind == STEP_STATUS)
            return &task.steps[step];
    return outcome_of(call, match_document(NULL, call->arena, call->diag), url);
}

static bool move(const struct call *call, struct crawler *crawler) {
    struct runner *runner = &crawler->runner;
    const struct step *outcome = NULL;
    if (runner->has_begun_item) {
        const char *match = match_of(call, crawler, runner->at);
        const char *before = runner->at ? crawler->items[runner->at - 1].match : NULL;
        if (!(outcome = outcome_of(call, match, runner_item_url(runner, runner->at))))
            return false;
        match = before && strcmp(before, match) == 0 ? before
                                                     : arena_text(arena_of_owner(crawler), match);
        if (!(crawler->items[runner->at].match = match))
            return FAIL_NO_MEMORY(call->diag);
    }
    return runner_write(runner, outcome) || FAIL_NO_MEMORY(call->diag);
}

bool crawler_get(struct emitter *out, const struct call *call, const char *name, bool moves) {
    struct crawler *crawler = crawler_open(call, name, moves);
    bool ok = crawler && (!moves || move(call, crawler));
    if (ok)
        emit_tree(out, crawler->runner.task);
    crawler_close(crawler);
    return ok;
}

static bool store(const struct call *call, const struct crawler_parts *nodes, size_t count) {
    struct change change;
    struct fixture fixture;
    if (!change_begin(&change, call->world, call->tenant, call->diag))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = crawler_reader_make_fixture(&fixture, &nodes[i], call->arena, call->diag) &&
             change_put(&change, &fixture);
    return change_end(&change, ok);
}

bool crawler_put(const struct call *call, const char *name, const json_t *document) {
    struct reader reader = {call->arena, call->diag, READ_FIXTURE};
    struct crawler_parts node = {.name = name, .task = task_document_read(&reader, document)};
    bool ok = node.task && store(call, &node, 1);
    json_decref(node.task);
    return ok;
}

static bool can_take_over(const struct runner *dead, struct diagnostics *diag) {
    if (dead->is_stopped)
        return FAIL_AS(diag, CAUSE_CONFLICT,
                       "nothing to take over: this Runner has been stopped already");
    return runner_backup_takes_over(dead) ||
           FAIL_AS(diag, CAUSE_CONFLICT,
                   "nothing to take over: running_status is \"%.60s\", not processing or error",
                   json_string_value(json_object_get(dead->task, RUNNING_STATUS)));
}

bool crawler_take_over(const struct call *call, const char *name, const char *by) {
    if (strcmp(name, by) == 0)
        return FAIL_AT(call->diag, "By", "must name another crawler");
    struct crawler *dead = crawler_open(call, name, false);
    if (!dead || !can_take_over(&dead->runner, call->diag)) {
        crawler_close(dead);
        return false;
    }
    struct crawler_parts nodes[] = {
        {name, arena_text(call->arena, dead->description), json_incref(dead->runner.task), true},
        {by, NULL, runner_backup_document(&dead->runner), false}};
    crawler_close(dead); /* before storing, which frees one that is kept */
    bool ok = nodes[1].task && !call->arena->failed ? store(call, nodes, COUNT_OF(nodes))
                                                    : FAIL_NO_MEMORY(call->diag);
    json_decref(nodes[0].task);
    json_decref(nodes[1].task);
    return ok;
}

static const char *item_id(struct arena *arena, const struct crawler *crawler, size_t index) {
    return arena_format(arena, "%s.%" PRId64, crawler->link.key,
                        runner_item_number(&crawler->runner, index));
}

static bool view_item(struct task_view *out, const struct call *call, const struct crawler *crawler,
                      size_t index) {
    struct fixture *item = arena_alloc(call->arena, sizeof *item);
    struct step *step = arena_alloc(call->arena, sizeof *step);
    const char *id = item_id(call->arena, crawler, index);
    const char *url = arena_text(call->arena, runner_item_url(&crawler->runner, index));
    if (!item || !step || !id || !url)
        return FAIL_NO_MEMORY(call->diag);

    enum item_phase phase = runner_item_phase(&crawler->runner, index);
    const struct step *outcome = NULL;
    if (phase == ITEM_FINISHED &&
        !(outcome = outcome_of(call, match_of(call, crawler, index), url)))
        return false;
    wds_state state = phase == ITEM_RUNNING ? WDS_STATE_IN_PROGRESS : WDS_STATE_CREATED;
    *step = (struct step){.plan = ONE_POLL,
                          .status =
                              outcome ? outcome->status : (wds_status){.url = url, .state = state}};
    step->plan.state = step->status.state;
    *item = (struct fixture){
        .id = id, .url = url, .expect = NO_EXPECTATION, .steps = step, .step_count = 1};
    *out = (struct task_view){id, url, NULL, 0, step->plan, crawler->items[index].polls, item};
    return true;
}

/* The index of the item whose task_id is written exactly so; past the last if there is none. */
static size_t index_of(const struct runner *runner, const char *written) {
    char text[24];
    size_t index = 0;
    for (; index < json_array_size(runner->items); index++) {
        snprintf(text, sizeof text, "%" PRId64, runner_item_number(runner, index));
        if (strcmp(text, written) == 0)
            break;
    }
    return index;
}

bool crawler_find_item(struct task_view *out, const struct call *call, const char *id,
                       bool is_poll) {
    const char *dot = strrchr(id, '.');
    const char *name = dot ? arena_copy(call->arena, id, (size_t)(dot - id)) : "";
    if (!name)
        return FAIL_NO_MEMORY(call->diag);
    if (!dot || !tenant_find(call->world, view_of(call), KIND_CRAWLER, name))
        return unknown_task(call->tenant, id, call->diag);
    struct crawler *crawler = crawler_open(call, name, is_poll);
    if (!crawler)
        return false;
    size_t index = index_of(&crawler->runner, dot + 1);
    bool ok = index < json_array_size(crawler->runner.items)
                  ? view_item(out, call, crawler, index)
                  : unknown_task(call->tenant, id, call->diag);
    if (ok)
        out->polls = crawler->items[index].polls += is_poll;
    crawler_close(crawler);
    return ok;
}

bool crawler_each_item(const struct call *call,
                       void (*visit)(void *context, const struct task_view *view), void *context) {
    struct arena scratch = {0}; /* an outcome may be large, and only its state is wanted */
    struct call briefly = {call->world, call->tenant, &scratch, call->diag};
    bool ok = true;
    for (const struct outline *node = NULL;
         ok && (node = tenant_next(call->world, view_of(call), KIND_CRAWLER, node));) {
        struct crawler *crawler = crawler_open(call, node->link.key, false);
        ok = crawler != NULL;
        for (size_t i = 0; ok && i < json_array_size(crawler->runner.items); i++) {
            struct task_view view;
            ok = view_item(&view, &briefly, crawler, i) &&
                 (((view.id = arena_text(call->arena, view.id)) &&
                   (view.url = arena_text(call->arena, view.url))) ||
                  FAIL_NO_MEMORY(call->diag));
            view.item = NULL;
            if (ok && !tenant_find(call->world, view_of(call), KIND_TASK, view.id))
                visit(context, &view);
            arena_clear(&scratch);
        }
        crawler_close(crawler);
    }
    arena_free(&scratch);
    return ok;
}
