#include "server/service/survey.h"

#include "server/service/report.h"
#include "server/service/service_internal.h"
#include "server/service/tenants.h"

enum { MOST_SAMPLES = 200 };

static enum gravity gravity_of(const struct finding *finding) {
    if (finding->is_pending)
        return GRAVITY_PENDING;
    return rule_is_warning(finding->rule) ? GRAVITY_WARNING : GRAVITY_FINDING;
}

struct sampling {
    struct tenant_survey *survey;
    struct arena *arena;
};

static void sample_finding(void *context, const struct finding *finding) {
    const struct sampling *sampling = context;
    struct arena *arena = sampling->arena;
    struct finding_group *group = &sampling->survey->groups[gravity_of(finding)][finding->rule];
    group->count++;
    if (group->count > MOST_SAMPLES)
        return;
    struct finding_sample *sample = arena_alloc(arena, sizeof *sample);
    if (sample)
        *sample = (struct finding_sample){.task = arena_text(arena, finding->task),
                                          .message = arena_text(arena, finding->message),
                                          .mark = finding->request};
    field_list_append(arena, &group->samples, sample);
}

static void find_requests(const struct finding_group *group, struct state *state,
                          const struct tenant *tenant) {
    for (size_t i = 0; i < group->samples.count; i++) {
        struct finding_sample *sample = (struct finding_sample *)group->samples.items[i];
        lock_acquire(&state->lock);
        sample->request = journal_number_of(&tenant->journal, sample->mark);
        lock_release(&state->lock);
    }
}

bool survey_tenant(struct tenant_survey *out, const struct call *call) {
    struct state *state = state_of(call);
    *out = (struct tenant_survey){0};
    struct sampling sampling = {out, call->arena};
    service_report(call, (struct finding_sink){.take = sample_finding, .context = &sampling});

    lock_acquire(&state->lock);
    const struct tenant *tenant = tenant_view(state, call->tenant);
    out->is_known = tenant->serial != 0;
    out->requests = tenant->journal.end + tenant->journal.lost;
    lock_release(&state->lock);
    for (enum gravity gravity = 0; gravity < GRAVITY_COUNT; gravity++)
        for (enum rule rule = 0; rule < RULE_COUNT; rule++)
            find_requests(&out->groups[gravity][rule], state, tenant);
    if (call->arena->failed)
        return FAIL_NO_MEMORY(call->diag);
    return true;
}

struct counting {
    struct call call;
    struct tenant_tally *tally;
};

static void count_finding(void *context, const struct finding *finding) {
    struct tenant_tally *tally = context;
    tally->counts[gravity_of(finding)]++;
}

static void count_findings(void *context) {
    const struct counting *counting = context;
    service_report(&counting->call,
                   (struct finding_sink){.take = count_finding, .context = counting->tally});
}

bool survey_all_tenants(struct list *out, const struct call *call) {
    struct strings names;
    *out = (struct list){0};
    if (!service_list_tenants(&names, call, PROVISIONAL_TENANTS_TOO))
        return false;
    struct tenant_tally *tallies = arena_array(call->arena, names.count, sizeof *tallies);
    for (size_t i = 0; tallies && i < names.count; i++) {
        struct counting counting = {*call, &tallies[i]};
        counting.call.tenant = names.items[i];
        tallies[i].name = names.items[i];
        if (call->service->is_stopping)
            return FAIL_STOPPING(call->diag);
        if (!workers_run_here(call->service->workers, names.items[i], count_findings, &counting,
                              call->diag))
            return false;
        field_list_append(call->arena, out, &tallies[i]);
    }
    if (call->arena->failed)
        return FAIL_NO_MEMORY(call->diag);
    return true;
}
