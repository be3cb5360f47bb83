#include "server/state/subject.h"

#include "server/state/tenants.h"
#include "server/stated_limits.h"
#include "util/masking/masking.h"
#include "util/text/unicode.h"

struct subject subject_for_sink(const char *tenant, const struct entry *task,
                                struct finding_sink next) {
    return (struct subject){
        .tenant = tenant, .id = task ? task->link.key : NULL, .task = task, .next = next};
}

struct subject subject_for_log(struct state *state, struct tenant *tenant,
                               const struct entry *task) {
    struct subject subject = subject_for_sink(tenant->link.key, task, (struct finding_sink){0});
    subject.state = state;
    subject.owner = tenant;
    return subject;
}

void subject_name_task(struct subject *subject, const struct state *state,
                       const struct tenant *tenant, const char *id) {
    subject->id = id;
    subject->task = id ? tenant_find(state, tenant, KIND_TASK, id) : NULL;
}

/* Past `limit` in this log, or past the server's limit, it is only counted. */
static void add_to_log(struct state *state, struct finding_log *log, size_t limit,
                       const struct finding *finding) {
    size_t kind = rule_is_warning(finding->rule);
    size_t before = log->kept[kind];
    finding_log_add(log, finding,
                    before < limit && state->logged_findings[kind] < MAX_NOTED_FINDINGS);
    state->logged_findings[kind] += log->kept[kind] - before;
}

static void write_message(char out[DIAGNOSTIC_SIZE], const struct finding *finding,
                          const struct entry *task) {
    struct buffer message = {0};
    const rule_set quote_input = RULE_BIT(RULE_BAD_REQUEST) | RULE_BIT(RULE_BAD_JOB_CONFIG) |
                                 RULE_BIT(RULE_BAD_TASK_DOCUMENT);
    if (quote_input & RULE_BIT(finding->rule))
        masking_add_error(&message, span_of(finding->message));
    else
        buffer_add(&message, finding->message);
    /* A started task's id is a hash, which tells its author nothing. */
    if (task && task->lineage.job)
        buffer_format(&message, " (job \"%.100s\", %.1000s)", task->lineage.job, task->url);
    unicode_copy_printable(out, DIAGNOSTIC_SIZE,
                           message.failed ? "(no memory for its message)" : buffer_text(&message));
    buffer_free(&message);
}

static void pass_on(void *context, const struct finding *given) {
    const struct subject *subject = context;
    const struct entry *task = subject->task;
    char message[DIAGNOSTIC_SIZE];
    struct finding finding = *given;
    finding.tenant = subject->tenant;
    finding.task = subject->id;
    finding.message = message;
    if (task && (task->script.expect.allowed & RULE_BIT(finding.rule)))
        return;
    write_message(message, given, task);
    if (subject->next.take)
        subject->next.take(subject->next.context, &finding);
    else
        add_to_log(subject->state, &subject->owner->findings, MAX_TENANT_FINDINGS, &finding);
}

struct finding_sink subject_sink(struct subject *subject) {
    return (struct finding_sink){pass_on, subject, .is_final = subject->next.is_final};
}

void subject_log(struct state *state, struct tenant *tenant, const struct finding *finding) {
    struct subject subject = subject_for_log(state, tenant, NULL);
    subject_name_task(&subject, state, tenant, finding->task);
    pass_on(&subject, finding);
}

static void keep_finding(void *context, const struct finding *finding) {
    struct state *state = context;
    add_to_log(state, &state->findings_of_reset_tenants, MAX_NOTED_FINDINGS, finding);
}

struct finding_sink subject_keeper(struct state *state) {
    return (struct finding_sink){keep_finding, state, .is_final = true};
}
