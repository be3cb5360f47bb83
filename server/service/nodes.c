#include "server/service/nodes.h"

#include "server/fixtures/crawler_reader.h"
#include "server/service/changes.h"
#include "server/smoothcrawler/task_document.h"
#include "server/state/crawler_item.h"
#include "server/state/crawler_progress.h"
#include "server/state/entry_content.h"

static struct entry *find_crawler(const struct call *call, const char *name) {
    struct entry *crawler =
        tenant_find(state_of(call), service_view_tenant(call), KIND_CRAWLER, name);
    if (!crawler)
        FAIL_AS(call->diag, CAUSE_NOT_FOUND, "there is no crawler \"%.200s\" in tenant \"%s\"",
                name, call->tenant);
    return crawler;
}

/* The caller releases out->task, whatever this returns. */
static bool read_as_submitted(struct crawler_parts *out, const struct call *call,
                              const struct entry *crawler) {
    struct fixture stored;
    *out = (struct crawler_parts){0};
    return entry_read_fixture(&stored, crawler, call->arena, call->diag) &&
           crawler_reader_read_stored(out, stored.document, call->arena, call->diag);
}

/* The crawler's progress, if its Runner has the document; else NULL. */
static struct crawler_progress *find_running(const struct call *call, const char *name) {
    struct crawler_progress *progress = map_find(&service_view_tenant(call)->crawlers, name);
    return progress && progress->runner.task ? progress : NULL;
}

static struct crawler_progress *start_runner(const struct call *call, const struct entry *crawler) {
    struct crawler_parts parts;
    struct crawler_progress *progress = NULL;
    struct tenant *tenant =
        read_as_submitted(&parts, call, crawler) ? service_get_tenant(call) : NULL;
    if (tenant)
        progress = crawler_progress_get(&tenant->crawlers, crawler, call->diag);
    if (progress) {
        progress->runner.task = json_incref(parts.task);
        progress->runner.is_stopped = parts.is_stopped;
    }
    json_decref(parts.task);
    return progress;
}

static bool finish_item(const struct call *call, struct crawler_progress *progress) {
    size_t index = progress->runner.position.at;
    const char *url = progress->runner.batch->items[index].url;
    struct entry *match = crawler_item_choose_match(state_of(call), service_view_tenant(call), url);
    struct step outcome;
    if (!crawler_item_read_outcome(&outcome, match, url, call->arena, call->diag))
        return false;
    if (!runner_write(&progress->runner, &outcome))
        return FAIL_NO_MEMORY(call->diag);
    progress->items[index].match = entry_hold(match);
    return true;
}

static bool make_next_write(const struct call *call, struct crawler_progress *progress) {
    if (progress->runner.has_begun_item)
        return finish_item(call, progress);
    if (!runner_write(&progress->runner, NULL))
        return FAIL_NO_MEMORY(call->diag);
    return true;
}

static bool emit_as_submitted(struct emitter *out, const struct call *call,
                              const struct entry *crawler) {
    struct crawler_parts parts;
    bool ok = read_as_submitted(&parts, call, crawler);
    if (ok)
        emit_tree(out, parts.task);
    json_decref(parts.task);
    return ok;
}

bool service_get_node(struct emitter *out, const struct call *call, const char *name, bool moves) {
    const struct entry *crawler = find_crawler(call, name);
    if (!crawler)
        return false;
    struct crawler_progress *progress = find_running(call, name);
    if (!progress && !moves)
        return emit_as_submitted(out, call, crawler);
    if (!progress)
        progress = start_runner(call, crawler);
    if (!progress || (moves && !make_next_write(call, progress)))
        return false;
    emit_tree(out, progress->runner.task);
    return true;
}

static bool store_nodes(const struct call *call, const struct crawler_parts *nodes, size_t count) {
    struct change change = {.call = call};
    struct fixture fixture;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = crawler_reader_make_fixture(&fixture, &nodes[i], call->arena, call->diag) &&
             change_add_fixture(&change, &fixture);
    return change_end(&change, ok);
}

bool service_put_node(const struct call *call, const char *name, const json_t *document) {
    struct reader reader = {call->arena, call->diag, READ_FIXTURE};
    struct crawler_parts node = {.name = name, .task = task_document_read(&reader, document)};
    bool ok = node.task && store_nodes(call, &node, 1);
    json_decref(node.task);
    return ok;
}

static bool hand_over(const struct call *call, const struct crawler_parts *submitted,
                      const struct runner *dead, const char *by) {
    if (dead->is_stopped)
        return FAIL_AS(call->diag, CAUSE_CONFLICT,
                       "nothing to take over: this Runner has been stopped already");
    if (!runner_backup_takes_over(dead))
        return FAIL_AS(call->diag, CAUSE_CONFLICT,
                       "nothing to take over: running_status is \"%.60s\", not processing or error",
                       json_string_value(json_object_get(dead->task, RUNNING_STATUS)));
    json_t *backup = runner_backup_document(dead);
    if (!backup)
        return FAIL_NO_MEMORY(call->diag);
    struct crawler_parts nodes[] = {{.name = submitted->name,
                                     .description = submitted->description,
                                     .task = dead->task,
                                     .is_stopped = true},
                                    {.name = by, .task = backup}};
    bool ok = store_nodes(call, nodes, COUNT_OF(nodes));
    json_decref(backup);
    return ok;
}

bool service_take_over(const struct call *call, const char *name, const char *by) {
    if (strcmp(name, by) == 0)
        return FAIL_AT(call->diag, "By", "must name another crawler");
    const struct entry *crawler = find_crawler(call, name);
    if (!crawler)
        return false;
    struct crawler_parts submitted;
    bool ok = read_as_submitted(&submitted, call, crawler);
    if (ok) {
        const struct crawler_progress *progress = find_running(call, name);
        struct runner unmoved = {
            .batch = crawler->batch, .task = submitted.task, .is_stopped = submitted.is_stopped};
        ok = hand_over(call, &submitted, progress ? &progress->runner : &unmoved, by);
    }
    json_decref(submitted.task);
    return ok;
}
