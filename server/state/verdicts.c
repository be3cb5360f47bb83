#include "server/state/verdicts.h"

#include "server/state/progress.h"
#include "server/state/subject.h"
#include "server/state/tenants.h"
#include "server/state/watch.h"

static void report_if_unused(const char *tenant, const struct entry *task,
                             struct finding_sink sink) {
    static const struct polling never_polled;
    if (task->script.expect.min_polls <= 0 || task->was_used)
        return;
    struct subject subject = subject_for_sink(tenant, task, sink);
    conduct_check_shortfall(&never_polled, &task->script, subject_sink(&subject));
}

/* A task that a job has restarted has progress before it is used, and report_if_unused sees to it.
 * What was left undone of a task that has been replaced since is forgiven. */
static void report_polled(const struct state *state, const struct tenant *tenant,
                          const struct progress *progress, struct finding_sink sink) {
    const struct entry *task = progress->task;
    struct subject subject = subject_for_sink(tenant->link.key, task, sink);
    conduct_check_excess(&progress->polling, &task->script, subject_sink(&subject));
    if (task->was_used && tenant_find(state, tenant, KIND_TASK, task->link.key) == task)
        conduct_check_shortfall(&progress->polling, &task->script, subject_sink(&subject));
}

struct started_job {
    struct map_link link;
    const struct entry *announced; /* its first such task, or NULL */
    bool was_asked_about;
};

static void count_toward_job(struct map *jobs, const struct entry *task, struct arena *arena) {
    struct started_job *job = map_find_or_add(jobs, task->lineage.job, sizeof *job, arena);
    if (!job)
        return;
    if (task->was_announced && !job->announced)
        job->announced = task;
    if (task->was_used || task->was_asked_about)
        job->was_asked_about = true;
}

static void report_if_never_polled(const char *tenant, const struct started_job *job,
                                   struct finding_sink sink) {
    if (!job->announced || job->was_asked_about)
        return;
    struct subject subject = subject_for_sink(tenant, job->announced, sink);
    finding_report(finding_undone(subject_sink(&subject)), RULE_NEVER_POLLED,
                   "the job was started, but none of its tasks %s",
                   sink.is_final ? "was ever asked about" : "has been asked about so far");
}

static void report_own_tasks(struct state *state, const struct tenant *tenant,
                             struct finding_sink sink) {
    struct arena arena = {0};
    struct map jobs = {0};
    size_t done = 0;
    MAP_EACH (struct entry, task, &tenant->changes.of[KIND_TASK]) {
        report_if_unused(tenant->link.key, task, sink);
        count_toward_job(&jobs, task, &arena);
        state_yield(state, ++done);
    }
    MAP_EACH (struct started_job, job, &jobs) {
        if (!arena.failed)
            report_if_never_polled(tenant->link.key, job, sink);
        state_yield(state, ++done);
    }
    map_free(&jobs, NULL);
    arena_free(&arena);
}

void verdicts_report_unchanged(const struct state *state, const struct tenant *tenant,
                               struct finding_sink sink) {
    finding_log_read(&tenant->findings, tenant->link.key, sink);
    watch_report(state, tenant, sink);
    MAP_EACH (struct progress, progress, &tenant->progress) {
        report_polled(state, tenant, progress, sink);
    }
}

void verdicts_report(struct state *state, const struct tenant *tenant, struct finding_sink sink) {
    size_t done = 0;
    finding_log_read(&tenant->findings, tenant->link.key, sink);
    watch_report(state, tenant, sink);
    MAP_EACH (struct progress, progress, &tenant->progress) {
        report_polled(state, tenant, progress, sink);
        state_yield(state, ++done);
    }
    report_own_tasks(state, tenant, sink);
}

void verdicts_report_base_set(struct state *state, const struct tenant *tenant, const char *name,
                              struct finding_sink sink) {
    size_t done = 0;
    for (size_t level = 0; level < BASE_LEVELS; level++) {
        MAP_EACH (struct entry, task, &state->base.levels[level].of[KIND_TASK]) {
            bool expects_polls = task->script.expect.min_polls > 0;
            if (expects_polls && tenant_find(state, tenant, KIND_TASK, task->link.key) == task)
                report_if_unused(name, task, sink);
            state_yield(state, ++done);
        }
    }
}
