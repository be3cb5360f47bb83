/* The control routes that give reports in short. */
#include "server/service/survey.h"

#include "server/http/handlers.h"

static const char *const gravity_keys[GRAVITY_COUNT] = {"Findings", "Warnings", "Pending"};

static void emit_sample(struct emitter *json, const struct finding_sample *sample) {
    emit_open(json, '{');
    emit_text(emit_key(json, "Task"), sample->task);
    emit_text(emit_key(json, "Message"), sample->message);
    if (sample->request)
        emit_int(emit_key(json, "Request"), (int64_t)sample->request);
    else
        emit_null(emit_key(json, "Request"));
    emit_close(json, '}');
}

static void emit_group(struct emitter *json, enum rule rule, const struct finding_group *group) {
    emit_open(json, '{');
    emit_text(emit_key(json, "Rule"), rule_names[rule]);
    emit_int(emit_key(json, "Count"), (int64_t)group->count);
    emit_open(emit_key(json, "Samples"), '[');
    for (size_t i = 0; i < group->samples.count; i++)
        emit_sample(json, group->samples.items[i]);
    emit_close(json, ']');
    emit_close(json, '}');
}

bool handler_inspect_report(const struct request *request, struct reply *reply) {
    struct tenant_survey survey;
    if (!survey_tenant(&survey, &request->call))
        return false;
    struct emitter json = reply_json(reply);
    emit_bool(emit_key(&json, "IsKnown"), survey.is_known);
    emit_int(emit_key(&json, "Requests"), (int64_t)survey.requests);
    for (enum gravity gravity = 0; gravity < GRAVITY_COUNT; gravity++) {
        emit_open(emit_key(&json, gravity_keys[gravity]), '[');
        for (enum rule rule = 0; rule < RULE_COUNT; rule++)
            if (survey.groups[gravity][rule].count)
                emit_group(&json, rule, &survey.groups[gravity][rule]);
        emit_close(&json, ']');
    }
    emit_close(&json, '}');
    return true;
}

bool handler_inspect_tenants(const struct request *request, struct reply *reply) {
    struct list tallies;
    if (!survey_all_tenants(&tallies, &request->call))
        return false;
    struct emitter json = reply_json(reply);
    emit_open(emit_key(&json, "Tenants"), '[');
    for (size_t i = 0; i < tallies.count; i++) {
        const struct tenant_tally *tally = tallies.items[i];
        emit_open(&json, '{');
        emit_text(emit_key(&json, "Name"), tally->name);
        for (enum gravity gravity = 0; gravity < GRAVITY_COUNT; gravity++)
            emit_int(emit_key(&json, gravity_keys[gravity]), (int64_t)tally->counts[gravity]);
        emit_close(&json, '}');
    }
    emit_close(&json, ']');
    emit_close(&json, '}');
    return true;
}
