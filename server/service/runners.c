#include "server/service/service_internal.h"

#include "server/smoothcrawler/task_document.h"
#include "server/state/entry.h"
#include "util/json/parse.h"

struct entry *runners_find_crawler(const struct call *call, const char *name) {
    struct entry *crawler =
        tenant_find(state_of(call), service_view_tenant(call), KIND_CRAWLER, name);
    if (!crawler)
        FAIL_AS(call->diag, CAUSE_NOT_FOUND, "there is no crawler \"%.200s\" in tenant \"%s\"",
                name, call->tenant);
    return crawler;
}

bool runners_read_submitted(struct crawler_parts *out, const struct call *call,
                            const struct entry *crawler) {
    struct fixture stored;
    *out = (struct crawler_parts){0};
    return entry_read_fixture(&stored, crawler, call->arena, call->diag) &&
           crawler_reader_read_stored(out, stored.document, call->arena, call->diag);
}

struct crawler_progress *runners_find(const struct call *call, const char *name) {
    struct crawler_progress *progress = map_find(&service_view_tenant(call)->crawlers, name);
    return progress && progress->runner.task ? progress : NULL;
}

static struct crawler_progress *start(const struct call *call, const struct entry *crawler,
                                      const struct crawler_parts *parts) {
    struct tenant *tenant = service_get_tenant(call);
    struct crawler_progress *progress =
        tenant ? crawler_progress_get(&tenant->crawlers, crawler, call->diag) : NULL;
    if (!progress)
        return NULL;
    progress->runner.task = json_incref(parts->task);
    progress->runner.is_stopped = parts->is_stopped;
    if (!parts->is_stopped)
        runners_note_batch(call, progress);
    return progress;
}

struct crawler_progress *runners_start(const struct call *call, const char *name) {
    struct crawler_progress *progress = runners_find(call, name);
    const struct entry *crawler = progress ? NULL : runners_find_crawler(call, name);
    if (!crawler)
        return progress;
    struct crawler_parts parts;
    if (runners_read_submitted(&parts, call, crawler))
        progress = start(call, crawler, &parts);
    json_decref(parts.task);
    return progress;
}

bool runners_write(struct entry **match, struct runner *runner, const struct call *call) {
    struct entry *chosen = NULL;
    struct step outcome;
    *match = NULL;
    if (runner->has_begun_item) {
        const char *url = runner->batch->items[runner->position.at].url;
        chosen = tasks_choose_item_match(state_of(call), service_view_tenant(call), url);
        if (!tasks_read_item_outcome(&outcome, chosen, url, call->arena, call->diag))
            return false;
    }
    if (!runner_write(runner, chosen ? &outcome : NULL))
        return FAIL_NO_MEMORY(call->diag);
    *match = chosen ? entry_hold(chosen) : NULL;
    return true;
}

static bool begins_with(const json_t *items, const json_t *first_items) {
    for (size_t i = 0; i < json_array_size(first_items); i++)
        if (!json_equal(json_array_get(items, i), json_array_get(first_items, i)))
            return false;
    return true;
}

bool runners_would_take(const struct call *call, const struct crawler_progress *progress,
                        const json_t *task) {
    if (!progress || !runner_has_work(&progress->runner))
        return true;
    const json_t *items = json_object_get(task, RUNNING_CONTENT);
    const json_t *earlier = json_object_get(progress->runner.task, RUNNING_CONTENT);
    bool is_in_mid_run = progress->runner.is_in_mid_run;
    if (!is_in_mid_run && (!progress->is_from_dispatcher || begins_with(items, earlier)))
        return true;
    service_note_effect(
        call, (struct effect){is_in_mid_run ? EFFECT_BATCH_IGNORED : EFFECT_BATCH_OVERWRITTEN,
                              .name = progress->link.key,
                              .count = json_array_size(is_in_mid_run ? items : earlier)});
    return !is_in_mid_run;
}

/* The items before `first_due` have been run already. */
static void start_at_list_index(const struct call *call, struct crawler_progress *progress,
                                size_t first_due) {
    struct runner *runner = &progress->runner;
    size_t index = runner->batch->real_start;
    runner->position = (struct batch_position){.at = index, .first_run = index};
    const char *id = json_string_value(json_object_get(runner->task, IN_PROGRESSING_ID));
    if (index > first_due)
        service_note_effect(
            call, (struct effect){EFFECT_ITEMS_SKIPPED, .text = id, .name = progress->link.key,
                                  .count = index - first_due, .document = runner->task});
}

void runners_start_dispatched(const struct call *call, struct crawler_progress *progress,
                              const json_t *given) {
    struct diagnostics faults = {.task = progress->link.key};
    progress->is_from_dispatcher = true;
    if (!task_document_check_as_real(given, progress->runner.task, &faults))
        service_note_effect(call, (struct effect){EFFECT_DOCUMENT_FAULTY, .text = faults.first});
    if (parse_find_member(given, IN_PROGRESSING_ID))
        start_at_list_index(call, progress, 0);
}

void runners_start_backup(const struct call *call, struct crawler_progress *progress) {
    const struct batch *batch = progress->runner.batch;
    if (batch->real_start != batch->start.at)
        start_at_list_index(call, progress,
                            batch->start.phase == ITEM_RUNNING ? batch->start.at : 0);
}

void runners_note_batch(const struct call *call, const struct crawler_progress *progress) {
    service_note_effect(call, (struct effect){EFFECT_BATCH_TAKEN, .name = progress->link.key,
                                              .document = progress->runner.task});
}
