#include "server/service/start.h"

#include "server/fixtures/job_reader.h"
#include "server/service/starter.h"
#include "server/state/progress.h"
#include "server/state/subject.h"
#include "server/stated_limits.h"
#include "server/web/address.h"
#include "util/text/unicode.h"

struct start {
    const struct call *call;
    const char *name;
    wds_string_list urls;
    struct diagnostics problems; /* of the JobConfig, which become warnings */
    struct buffer problem_lines; /* each with its NUL */
    /* Each is held, or NULL: a task that it removes too soon, and an ended one that it keeps. */
    struct entry *interrupted, *stale;
    bool earlier_start_used_cookies;
    struct starter starter;
};

static void keep_problem(void *context, bool is_warning, const char *line) {
    (void)is_warning;
    struct start *start = context;
    if (start->problems.count <= MAX_TENANT_FINDINGS)
        buffer_append(&start->problem_lines, line, strlen(line) + 1);
}

static bool is_under_way(const struct start *start, const struct entry *task) {
    static const struct polling never_polled;
    struct state *state = state_of(start->call);
    lock_acquire(&state->lock);
    const struct progress *progress = progress_find(tenant_view(state, start->call->tenant), task);
    bool result =
        conduct_is_under_way(progress ? &progress->polling : &never_polled, &task->script);
    lock_release(&state->lock);
    return result;
}

static bool waives(const struct entry *task, enum rule rule) {
    return task->script.expect.allowed & RULE_BIT(rule);
}

static void log_warnings(const struct start *start) {
    struct state *state = state_of(start->call);
    const struct buffer *lines = &start->problem_lines;
    struct request_mark request = start->call->request;
    char name[100];
    unicode_copy_printable(name, sizeof name, start->name);
    lock_acquire(&state->lock);
    struct tenant *tenant = map_find(&state->tenants, start->call->tenant);
    struct subject job = subject_for_log(state, tenant, NULL);
    struct subject task = subject_for_log(state, tenant, start->interrupted);
    struct subject stale = subject_for_log(state, tenant, start->stale);
    BUFFER_EACH_TEXT (line, lines)
        finding_report(finding_at(subject_sink(&job), request), RULE_BAD_JOB_CONFIG,
                       "job \"%s\": %s", name, line);
    if (start->interrupted)
        finding_report(finding_at(subject_sink(&task), request), RULE_RESTARTED_JOB,
                       "the job was started again before this task was seen to end, which threw "
                       "its work away; after a failed poll, repeat only the poll");
    if (start->stale)
        finding_report(finding_at(subject_sink(&stale), request), RULE_CONTINUED_JOB,
                       "the job was started again with no Restart, which means Continue, so this "
                       "page was not downloaded again; set Restart.RestartMode to FromScratch, or "
                       "to Continue if that is meant");
    lock_release(&state->lock);
}

/* The job as it will be after this start; NULL after an error. */
static struct entry *new_job(struct start *start, struct span body) {
    const struct call *call = start->call;
    json_t *sent = job_config_parse(body, call->diag);
    if (!sent)
        return NULL;
    const struct entry *earlier =
        tenant_find(state_of(call), service_view_tenant(call), KIND_JOB, start->name);
    int32_t starts = earlier ? earlier->as_job->starts : 0;
    start->earlier_start_used_cookies = earlier && earlier->as_job->settings->uses_cookies;
    struct job_parts parts = {.name = start->name,
                              .starts = starts < INT32_MAX ? starts + 1 : starts,
                              .config = job_config_tidy(sent, KEEP_BAD_SETTINGS, &start->problems)};
    json_decref(sent);
    struct fixture fixture;
    struct entry *job = NULL;
    if (!parts.config ||
        (!call->service->keeps_secrets && !job_config_redact_passwords(parts.config)))
        FAIL_NO_MEMORY(call->diag);
    else if (job_reader_make_fixture(&fixture, &parts, call->arena, call->diag))
        job = entry_new(&fixture, call->diag);
    json_decref(parts.config);
    return job;
}

static bool remove_if_of_job(void *context, struct entry *entry) {
    struct start *start = context;
    struct starter *starter = &start->starter;
    if (!entry_is_task_of(entry, starter->lineage.job))
        return true;
    if (!start->interrupted && entry->was_announced && !waives(entry, RULE_RESTARTED_JOB) &&
        is_under_way(start, entry))
        start->interrupted = entry_hold(entry);
    return change_add(&starter->change, entry_new_removal(entry, starter->change.call->diag));
}

static void check_is_absolute(struct start *start, size_t index) {
    struct arena scratch = {0};
    const char *url = start->urls.items[index];
    if (!address_normalise(&scratch, url) && !scratch.failed)
        FAIL(&start->problems, "$.StartUrls[%zu]: \"%.200s\" is not an absolute http or https URL",
             index, url);
    arena_free(&scratch);
}

static bool start_url(struct list *tasks, struct start *start, size_t index) {
    struct starter *starter = &start->starter;
    const struct call *call = start->call;
    const char *url = start->urls.items[index];
    int32_t offender;
    if (!*url || !unicode_text_fits_xml(url, strlen(url), &offender))
        return FAIL(call->diag, "a start URL must be text that XML can carry, and not empty");
    check_is_absolute(start, index);
    const wds_download_task *task = starter_name_task(starter, url);
    if (!task)
        return false;
    tasks->items[tasks->count++] = task;
    enum restart_mode restart = starter->downloader.settings->restart;
    struct entry *earlier =
        restart == RESTART_FROM_SCRATCH ? NULL : starter_give_again(starter, task);
    if (!earlier)
        return starter_add(starter, task);
    if (restart == RESTART_NOT_GIVEN && !start->stale && !waives(earlier, RULE_CONTINUED_JOB) &&
        (earlier->is_from_earlier_run || (earlier->was_used && !is_under_way(start, earlier))))
        start->stale = entry_hold(earlier);
    return true;
}

static bool start_urls(struct list *tasks, struct start *start) {
    struct diagnostics *diag = start->call->diag;
    *tasks = (struct list){arena_array(start->call->arena, start->urls.count, sizeof(void *)), 0};
    if (!tasks->items)
        return FAIL_NO_MEMORY(diag);
    bool ok = true;
    diagnostics_enter(diag, "StartUrls");
    for (size_t i = 0; ok && i < start->urls.count; i++) {
        diagnostics_enter_index(diag, i);
        ok = start_url(tasks, start, i);
        diagnostics_leave(diag);
    }
    diagnostics_leave(diag);
    return ok;
}

/* Takes over the hold on `job`. */
static bool start_job(struct list *tasks, struct start *start, struct entry *job) {
    const struct call *call = start->call;
    const struct job_settings *settings = job->as_job->settings;
    struct starter *starter = &start->starter;
    bool keeps_cookies =
        start->earlier_start_used_cookies && settings->restart != RESTART_FROM_SCRATCH;
    bool ok =
        starter_begin(starter, call, (struct lineage){.job = start->name}, settings, keeps_cookies);
    ok = change_add(&starter->change, job) && ok;
    if (ok && settings->restart == RESTART_FROM_SCRATCH)
        ok = tenant_each_entry(state_of(call), service_view_tenant(call), remove_if_of_job, start);
    if (ok)
        ok = start_urls(tasks, start);
    return starter_end(starter, ok);
}

bool service_start_job(struct list *tasks, const struct call *call, const struct job_config *config,
                       struct span body) {
    size_t count = config->start_urls.count;
    if (count == 0)
        return FAIL_AT(call->diag, "StartUrls", "needs at least one URL");
    if (count > MAX_START_URLS)
        return FAIL_AS(call->diag, CAUSE_TOO_LARGE, "%zu StartUrls are over the limit of %d", count,
                       MAX_START_URLS);

    struct start start = {.call = call,
                          .name = config->job_name ? config->job_name : "",
                          .urls = config->start_urls,
                          .problems = {.listener = keep_problem, .context = &start}};
    struct entry *job = new_job(&start, body);
    bool ok = job && start_job(tasks, &start, job);
    if (ok)
        log_warnings(&start);
    entry_release(start.interrupted);
    entry_release(start.stale);
    buffer_free(&start.problem_lines);
    return ok;
}

void service_announce_tasks(const struct call *call, struct strings ids) {
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    const struct tenant *tenant = tenant_view(state, call->tenant);
    for (size_t i = 0; i < ids.count; i++) {
        struct entry *task = tenant_find(state, tenant, KIND_TASK, ids.items[i]);
        if (task)
            task->was_announced = true;
    }
    lock_release(&state->lock);
}
