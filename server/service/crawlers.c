#include "server/service/crawlers.h"

#include "server/service/cluster/members.h"
#include "server/service/runners.h"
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
