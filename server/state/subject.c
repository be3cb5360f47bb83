#include "server/state/subject.h"

#include "contract/masking.h"
#include "server/state/tenants.h"
#include "server/stated_limits.h"
#include "util/text/unicode.h"

#include <stdio.h>

enum { JOB_SHOWN = 100, URL_SHOWN = 300 };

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

/* A started task's id is a hash, which tells its author nothing. */
static void add_origin(char message[DIAGNOSTIC_SIZE], const struct entry *task) {
    char job[JOB_SHOWN], url[URL_SHOWN];
    struct buffer masked = {0};
    masking_add_urls(&masked, span_of(task->url));
    unicode_copy_printable(job, sizeof job, task->lineage.job);
    unicode_copy_printable(url, sizeof url, buffer_text(&masked));
    size_t length = strlen(message);
    snprintf(message + length, DIAGNOSTIC_SIZE - length, " (job \"%s\", %s)", job, url);
    buffer_free(&masked);
}

static void pass_on(void *context, const struct finding *given) {
    const struct subject *subject = context;
    const struct entry *task = subject->task;
    char message[DIAGNOSTIC_SIZE];
    struct finding finding = {given->rule, subject->tenant, subject->id, message};
    if (task && (task->script.expect.allowed & RULE_BIT(finding.rule)))
        return;
    unicode_copy_printable(message, sizeof message, given->message);
    if (task && task->lineage.job)
        add_origin(message, task);
    if (subject->state)
        add_to_log(subject->state, &subject->owner->findings, MAX_TENANT_FINDINGS, &finding);
    else
        subject->next.take(subject->next.context, &finding);
}

struct finding_sink subject_sink(struct subject *subject) {
    return (struct finding_sink){pass_on, subject, subject->next.is_final};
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
