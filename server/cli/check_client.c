/* wdsmock check-client: runs the user's command once for each case. */
#include "server/cli/commands.h"

#include "contract/records.h"
#include "server/cli/trial.h"
#include "server/fixtures/loader.h"
#include "server/grading/compare.h"
#include "server/library/instance.h"
#include "server/service/tasks.h"
#include "util/json/parse.h"
#include "util/program/checks.h"

#include <pthread.h>
#include <stdio.h>

EMBED(client_cases, "server/grading/cases.json");

enum { DEFAULT_TIMEOUT_SEC = 10 };

struct grader {
    struct arena arena;
    struct strings left_out; /* the cases that --skip has named */
    wdsmock *mock;
    char server[32];
    struct strings command;
    const struct settings *settings;
    struct checks checks;
    struct diagnostics diag; /* errors that end the grading, not just one case */

    pthread_mutex_t lock;               /* guards last_request, which the server's thread writes */
    char last_request[DIAGNOSTIC_SIZE]; /* as --verbose logs it */
};

static void keep_request(void *context, wdsmock_log_level level, const char *line) {
    struct grader *grader = context;
    (void)level;
    pthread_mutex_lock(&grader->lock);
    snprintf(grader->last_request, sizeof grader->last_request, "%s", line);
    pthread_mutex_unlock(&grader->lock);
}

static void judge_output(struct diagnostics *diag, const wds_status *expected, struct span output,
                         bool used_v3) {
    struct diagnostics syntax = {.file = "stdout"};
    json_t *printed = parse_json(span_skip_bom(output), JSON_DECODE_INT_AS_REAL, &syntax);
    if (printed)
        compare_status(expected, printed, used_v3, diag);
    else
        FAIL(diag, "the command must print the status as JSON and nothing else; %s",
             output.length ? syntax.first : "it printed nothing");
    json_decref(printed);
}

static void judge(struct grader *grader, const struct fixture *task, int status, struct span output,
                  const char *request) {
    struct diagnostics *diag = &grader->checks.diag;
    const struct step *step = task->steps;
    bool must_fail = step->plan.kind != STEP_STATUS || step->plan.cut_after_bytes != NOT_SET;
    if (!service_base_task_was_used(grader->mock->service, task->id))
        FAIL(diag, "the command never asked for the status of \"%s\"", task->id);
    else if (must_fail && status == 0)
        FAIL(diag, "expected an error and a non-zero exit, got exit 0 and: %.*s",
             SPAN_ARGS(span_first(output, 200)));
    else if (!must_fail && status != 0)
        FAIL(diag, "expected a status, but the command failed");
    else if (!must_fail)
        judge_output(diag, &step->status, output, strcasestr(request, "/download-status"));
}

static bool has_extras(const wds_status *status) {
    for (size_t i = 0; i < record_attempt_count(status); i++)
        if (record_attempt_at(status, i)->extra)
            return true;
    return status->extra != NULL;
}

static void check_case(struct grader *grader, const struct fixture *task, struct trial *trial) {
    char request[sizeof grader->last_request];
    struct diagnostics *diag = check_begin(&grader->checks);
    grader->checks.only_warns = has_extras(&task->steps->status) && !grader->settings->denied.count;
    trial_await_first(trial, 1, &grader->diag);
    pthread_mutex_lock(&grader->lock);
    memcpy(request, grader->last_request, sizeof request);
    pthread_mutex_unlock(&grader->lock);
    if (trial_check_end(trial, diag))
        judge(grader, task, trial->child.status, trial_output(trial), request);
    diagnostics_warn(diag, "case: %s", task->description);
    diagnostics_warn(diag, "last request: %s", request);
    trial_show_stderr(trial, diag);
    check_end(&grader->checks, "%s", task->id);
}

static bool take_case(void *context, const struct fixture *task) {
    struct grader *grader = context;
    const struct settings *settings = grader->settings;
    double timeout_sec = settings->timeout_sec > 0 ? settings->timeout_sec : DEFAULT_TIMEOUT_SEC;
    if (grader->diag.count)
        return true;
    if (strings_index(settings->skipped.items, settings->skipped.count, task->id) >= 0) {
        field_list_append(&grader->arena, &grader->left_out, arena_text(&grader->arena, task->id));
        return true;
    }
    struct trial trial;
    keep_request(grader, WDSMOCK_LOG_REQUEST, "none");
    if (trial_start(&trial, grader->command, grader->server, task->id, timeout_sec, &grader->diag))
        check_case(grader, task, &trial);
    trial_free(&trial);
    return true;
}

static bool grade(struct grader *grader) {
    child_prepare();
    struct diagnostics loading = program_diagnostics();
    struct loader_options options = {.take = take_case, .context = grader, .diag = &loading};
    return loader_read_text(&options, span_of(client_cases), "cases") && !grader->diag.count;
}

static bool start_server(struct grader *grader) {
    int port = grader->settings->server.port;
    wdsmock_options options = {.port = port > 0 ? port : 0,
                               .pascal_case = settings_want_pascal(grader->settings),
                               .log = keep_request,
                               .log_context = grader};
    if (!serve_cases(&grader->mock, options, client_cases, &grader->diag))
        return false;
    snprintf(grader->server, sizeof grader->server, "wds://127.0.0.1:%d",
             wdsmock_port(grader->mock));
    return true;
}

static void warn_of_unknown_skips(struct grader *grader) {
    struct strings skipped = grader->settings->skipped;
    for (size_t i = 0; i < skipped.count; i++)
        if (strings_index(grader->left_out.items, grader->left_out.count, skipped.items[i]) < 0)
            diagnostics_warn(&grader->diag, "--skip: there is no case \"%.60s\"", skipped.items[i]);
}

int command_check_client(void *context, struct strings command) {
    const struct settings *settings = context;
    for (size_t i = 0; i < settings->denied.count; i++)
        if (strcmp(settings->denied.items[i], "warnings") != 0)
            return program_bad_usage("here --deny takes only the word warnings");
    struct grader grader = {
        .command = command,
        .settings = settings,
        .checks = {.suite = "wdsmock.check-client", .junit_path = settings->junit},
        .diag = program_diagnostics(),
        .lock = PTHREAD_MUTEX_INITIALIZER};
    bool ok = start_server(&grader) && grade(&grader);
    if (ok && grader.checks.failed > grader.checks.passed)
        serve_hint_at_json_case(grader.mock);
    wdsmock_stop(grader.mock);
    if (ok)
        warn_of_unknown_skips(&grader);
    arena_free(&grader.arena);
    if (!checks_finish(&grader.checks))
        return EXIT_BAD_INPUT;
    return ok && !grader.checks.failed ? EXIT_GOOD : EXIT_BAD_INPUT;
}
