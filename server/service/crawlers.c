#include "server/service/crawlers.h"

#include "server/service/service_internal.h"
#include "server/smoothcrawler/task_document.h"

static int64_t count_of(const json_t *task, const char *counter) {
    return json_integer_value(json_object_get(json_object_get(task, RUNNING_RESULT), counter));
}

static bool summarise(struct crawler_summary *out, const struct call *call,
                      const struct entry *crawler, const struct runner *runner) {
    *out = (struct crawler_summary){.name = crawler->link.key,
                                    .group = crawler->as_crawler->role.group,
                                    .status =
                                        arena_text(call->arena, task_document_status(runner->task)),
                                    .items = runner->batch->count,
                                    .success_count = count_of(runner->task, SUCCESS_COUNT),
                                    .fail_count = count_of(runner->task, FAIL_COUNT),
                                    .writes = runner->writes,
                                    .is_dead = runner_is_dead(runner)};
    if (out->group)
        members_describe(out, call->service->members, call->tenant, call->arena);
    if (call->arena->failed)
        return FAIL_NO_MEMORY(call->diag);
    return true;
}

/* Its document is not kept, so that a list of many takes little memory. */
static bool summarise_unmoved(struct crawler_summary *out, const struct call *call,
                              const struct entry *crawler) {
    struct arena scratch = {0};
    struct call reading = *call;
    reading.arena = &scratch;
    struct crawler_parts parts;
    bool ok = runners_read_submitted(&parts, &reading, crawler);
    struct runner runner = crawler_progress_new_runner(crawler);
    runner.task = parts.task;
    runner.is_stopped = parts.is_stopped;
    ok = ok && summarise(out, call, crawler, &runner);
    json_decref(parts.task);
    arena_free(&scratch);
    return ok;
}

struct listing {
    const struct call *call;
    struct list *crawlers;
};

static bool list_crawler(void *context, struct entry *entry) {
    const struct listing *listing = context;
    const struct call *call = listing->call;
    if (entry->kind != KIND_CRAWLER)
        return true;
    struct crawler_summary *summary = arena_alloc(call->arena, sizeof *summary);
    field_list_append(call->arena, listing->crawlers, summary);
    if (call->arena->failed)
        return FAIL_NO_MEMORY(call->diag);
    const struct crawler_progress *progress = runners_find(call, entry->link.key);
    return progress ? summarise(summary, call, entry, &progress->runner)
                    : summarise_unmoved(summary, call, entry);
}

bool service_list_crawlers(struct list *out, const struct call *call) {
    *out = (struct list){0};
    return tenant_each_entry(state_of(call), service_view_tenant(call), list_crawler,
                             &(struct listing){call, out});
}

bool service_kill_crawler(struct crawler_summary *out, const struct call *call, const char *name) {
    const struct entry *crawler = runners_find_crawler(call, name);
    struct crawler_progress *progress = crawler ? runners_start(call, name) : NULL;
    if (!progress)
        return false;
    progress->runner.last_write = progress->runner.writes;
    members_kill(call->service->members, call->tenant, name);
    return summarise(out, call, crawler, &progress->runner);
}

static bool is_on_zookeeper(const struct call *call, const char *name) {
    return members_have(call->service->members, call->tenant, name);
}

static bool make_next_write(const struct call *call, struct crawler_progress *progress) {
    size_t index = progress->runner.position.at;
    struct entry *match = NULL;
    if (runner_has_work(&progress->runner) && !runners_write(&match, &progress->runner, call))
        return false;
    if (match)
        progress->items[index].match = match;
    return true;
}

static bool emit_as_submitted(struct emitter *out, const struct call *call, const char *name) {
    const struct entry *crawler = runners_find_crawler(call, name);
    struct crawler_parts parts = {0};
    bool ok = crawler && runners_read_submitted(&parts, call, crawler);
    if (ok)
        emit_tree(out, parts.task);
    json_decref(parts.task);
    return ok;
}

bool service_get_node(struct emitter *out, const struct call *call, const char *name,
                      bool may_move) {
    bool moves = may_move && !is_on_zookeeper(call, name);
    if (!moves && !runners_find(call, name))
        return emit_as_submitted(out, call, name);
    struct crawler_progress *progress = runners_start(call, name);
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

/* A crawler that gets a new document keeps its role. */
static struct crawler_parts with_document(const struct call *call, const char *name, json_t *task) {
    const struct entry *crawler =
        tenant_find(state_of(call), service_view_tenant(call), KIND_CRAWLER, name);
    return (struct crawler_parts){
        .name = name, .task = task, .role = crawler ? crawler->as_crawler->role : NO_ROLE};
}

static bool dispatch(const struct call *call, const struct crawler_parts *node,
                     const json_t *given) {
    if (!runners_would_take(call, runners_find(call, node->name), node->task))
        return true;
    struct crawler_progress *progress =
        store_nodes(call, node, 1) ? runners_start(call, node->name) : NULL;
    if (progress)
        runners_start_dispatched(call, progress, given);
    return progress != NULL;
}

bool service_put_node(const struct call *call, const char *name, const json_t *document) {
    struct reader reader = {call->arena, call->diag, READ_FIXTURE};
    struct crawler_parts node = with_document(call, name, task_document_read(&reader, document));
    bool ok = node.task && dispatch(call, &node, document);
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
                       task_document_status(dead->task));
    json_t *backup = runner_backup_document(dead);
    if (!backup)
        return FAIL_NO_MEMORY(call->diag);
    struct crawler_parts nodes[] = {*submitted, with_document(call, by, backup)};
    nodes[0].task = dead->task;
    nodes[0].is_stopped = true;
    int64_t writes = dead->writes; /* storing the nodes frees `dead` */
    struct crawler_progress *stopped =
        store_nodes(call, nodes, COUNT_OF(nodes)) ? runners_start(call, submitted->name) : NULL;
    struct crawler_progress *progress = stopped ? runners_start(call, by) : NULL;
    if (progress) {
        stopped->runner.writes = writes;
        runners_start_backup(call, progress);
    }
    json_decref(backup);
    return progress != NULL;
}

bool service_take_over(const struct call *call, const char *name, const char *by) {
    if (strcmp(name, by) == 0)
        return FAIL_AT(call->diag, "By", "must name another crawler");
    const struct entry *crawler = runners_find_crawler(call, name);
    if (!crawler)
        return false;
    if (is_on_zookeeper(call, name))
        return FAIL_AS(call->diag, CAUSE_CONFLICT,
                       "\"%.200s\" runs on ZooKeeper, where a real Backup takes over from it; "
                       "POST /_mock/crawlers/{name}/die simulates its crash",
                       name);
    const struct crawler_progress *progress = runners_start(call, name);
    struct crawler_parts submitted = {0};
    bool ok = progress && runners_read_submitted(&submitted, call, crawler) &&
              hand_over(call, &submitted, &progress->runner, by);
    json_decref(submitted.task);
    return ok;
}
