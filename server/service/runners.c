#include "server/service/runners.h"

#include "server/service/admission.h"
#include "server/state/crawler_item.h"
#include "server/state/entry_content.h"
#include "server/state/subject.h"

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
        runners_check_numbers(call, parts->name, parts->task);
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
        chosen = crawler_item_choose_match(state_of(call), service_view_tenant(call), url);
        if (!crawler_item_read_outcome(&outcome, chosen, url, call->arena, call->diag))
            return false;
    }
    if (!runner_write(runner, chosen ? &outcome : NULL))
        return FAIL_NO_MEMORY(call->diag);
    *match = chosen ? entry_hold(chosen) : NULL;
    return true;
}

void runners_report(const struct call *call, enum rule rule, const char *message) {
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    struct tenant *tenant = admission_get_any_tenant(call);
    if (tenant)
        subject_log(state, tenant, &(struct finding){.rule = rule, .message = message});
    lock_release(&state->lock);
}

void runners_check_numbers(const struct call *call, const char *name, const json_t *task) {
    char why[DIAGNOSTIC_SIZE];
    if (batch_is_misnumbered(why, task, name))
        runners_report(call, RULE_MISNUMBERED_BATCH, why);
}
