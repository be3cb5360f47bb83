/* How jobs are started: bad-job-config, restarted-job, continued-job, blocked-by-setting and
 * never-polled. */
#include "server/conduct/rules.h"

/* One start may do the same to thousands of tasks. */
static void warn_once(struct observation *seen, const struct task_view *task, enum rule rule,
                      const char *message) {
    if (!(seen->warned & RULE_BIT(rule)) &&
        finding_report(sink_about(seen, task), rule, "%s", message))
        seen->warned |= RULE_BIT(rule);
}

static bool has_ended(const struct task_view *task) {
    return task->is_from_earlier_run || (task->was_used && !polls_is_under_way(task));
}

void starts_observe_effect(struct observation *seen, const struct effect *effect) {
    const struct task_view *task = &effect->task;
    bool is_given_again =
        effect->kind == EFFECT_TASK_GIVEN_AGAIN || effect->kind == EFFECT_TASK_CONTINUED;
    if (is_given_again && task->was_used && task->history)
        task->history->times_given_again++;

    if (effect->kind == EFFECT_CONFIG_IGNORED)
        finding_report(sink_about(seen, NULL), RULE_BAD_JOB_CONFIG, "job \"%.100s\": %s",
                       effect->name, effect->text);
    if (effect->kind == EFFECT_DOWNLOAD_BLOCKED)
        finding_report(sink_about(seen, task), RULE_BLOCKED_BY_SETTING, "%s", effect->text);
    if (effect->kind == EFFECT_TASK_REMOVED && task->was_announced && polls_is_under_way(task))
        warn_once(
            seen, task, RULE_RESTARTED_JOB,
            "the job was started again before the client saw this task end, so the task's work was "
            "discarded; after a failed poll, retry the poll and do not restart the job");
    if (effect->kind == EFFECT_TASK_CONTINUED && has_ended(task))
        warn_once(seen, task, RULE_CONTINUED_JOB,
                  "the job was started again with no Restart, which means Continue, so this page "
                  "was not downloaded again; set Restart.RestartMode to FromScratch, or to "
                  "Continue if you want to keep the earlier download");
}

struct started_job {
    struct map_link link;
    struct task_view first_announced; /* zeroed if it has no such task */
    bool was_asked_about;
};

void conduct_count_toward_job(struct map *jobs, const struct task_view *task, struct arena *arena) {
    struct started_job *job = map_find_or_add(jobs, task->job, sizeof *job, arena);
    if (!job)
        return;
    if (task->was_announced && !job->first_announced.id)
        job->first_announced = *task;
    if (task->was_used || (task->history && task->history->was_asked_about))
        job->was_asked_about = true;
}

void conduct_report_jobs(const struct map *jobs, struct finding_sink sink) {
    sink.is_undone = true;
    MAP_EACH (struct started_job, job, jobs) {
        sink.task = &job->first_announced;
        if (job->first_announced.id && !job->was_asked_about)
            finding_report(sink, RULE_NEVER_POLLED, "the job was started, but none of its tasks %s",
                           sink.is_final ? "was ever polled, crawled or scraped"
                                         : "has been polled, crawled or scraped so far");
    }
}
