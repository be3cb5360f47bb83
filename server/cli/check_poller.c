/* wdsmock check-poller: runs the user's command for all cases side by side, each against a server
 * of its own. */
#include "server/cli/commands.h"

#include "server/cli/trial.h"
#include "server/grading/poller_cases.h"
#include "server/grading/timeline.h"
#include "server/library/instance.h"
#include "server/service/tasks.h"
#include "util/program/checks.h"

#include <math.h>
#include <stdio.h>

enum { DEFAULT_TIMEOUT_SEC = 30 };

struct stage {
    wdsmock *mock;
    struct timeline timeline;
};

struct grader {
    struct strings command;
    double timeout_sec;
    bool is_pascal;
    struct poller_cases cases;
    struct stage *stages; /* one of each of these two for each case */
    struct trial *trials;
    struct checks checks;
    struct arena arena;
    struct diagnostics diag; /* errors that end the grading, not just one case */
};

static bool has_case(struct poller_cases cases, const char *name) {
    for (size_t i = 0; i < cases.count; i++)
        if (strcmp(cases.items[i].name, name) == 0)
            return true;
    return false;
}

static int refuse_case(struct poller_cases cases, const char *name) {
    struct buffer choices = {0};
    for (size_t i = 0; i < cases.count; i++)
        buffer_format(&choices, "%s%s", i ? ", " : "", cases.items[i].name);
    return program_bad_choice("--skip", name, "case", &choices);
}

/* Returns the exit code so far. */
static int choose_cases(struct grader *grader, struct strings skipped) {
    struct poller_cases all;
    if (!poller_cases_read(&all, &grader->arena, &grader->diag))
        return EXIT_BAD_INPUT;
    for (size_t i = 0; i < skipped.count; i++)
        if (!has_case(all, skipped.items[i]))
            return refuse_case(all, skipped.items[i]);
    grader->cases.items = all.items;
    for (size_t i = 0; i < all.count; i++)
        if (strings_index(skipped.items, skipped.count, all.items[i].name) < 0)
            grader->cases.items[grader->cases.count++] = all.items[i];
    return EXIT_GOOD;
}

static void keep_request(void *timeline, wdsmock_log_level level, const char *line) {
    if (level == WDSMOCK_LOG_REQUEST)
        timeline_add(timeline, line);
}

static bool start_case(struct grader *grader, size_t index, int wait_sec) {
    const struct poller_case *played = &grader->cases.items[index];
    struct stage *stage = &grader->stages[index];
    const char *fixtures =
        poller_case_fixtures(played, grader->is_pascal, wait_sec, &grader->arena);
    char server[128];
    *stage = (struct stage){.timeline = TIMELINE_INIT};
    wdsmock_options options = {.auth = played->auth,
                               .pascal_case = grader->is_pascal,
                               .log = keep_request,
                               .log_context = &stage->timeline};
    if (!fixtures)
        return FAIL_NO_MEMORY(&grader->diag);
    if (!serve_cases(&stage->mock, options, fixtures, &grader->diag))
        return false;
    snprintf(server, sizeof server, "wds://%s%s127.0.0.1:%d", played->auth ? played->auth : "",
             played->auth ? "@" : "", wdsmock_port(stage->mock));
    return trial_start(&grader->trials[index], grader->command, server, POLLER_CASE_URL,
                       grader->timeout_sec, &grader->diag);
}

static void end_case(struct grader *grader, size_t index) {
    trial_free(&grader->trials[index]);
    wdsmock_stop(grader->stages[index].mock);
    grader->trials[index] = (struct trial){0};
    grader->stages[index].mock = NULL;
}

/* A Retry-After proves nothing if the poller pauses that long anyway. So such a case is first
 * played with 1 s, to measure the pause, and then with more. A date may be up to 1 s short. */
static bool play_with_longer_wait(struct grader *grader, size_t index) {
    if (!strstr(grader->cases.items[index].fixtures, POLLER_CASE_WAIT) ||
        grader->trials[index].state != TRIAL_EXITED)
        return true;
    double pause_sec = timeline_longest_gap(&grader->stages[index].timeline);
    double margin_sec = strstr(grader->cases.items[index].fixtures, "{now+") ? 1.5 : 0.5;
    end_case(grader, index);
    return start_case(grader, index, (int)ceil(pause_sec + margin_sec)) &&
           trial_await_first(&grader->trials[index], grader->cases.count - index, &grader->diag);
}

static void check_conduct(wdsmock *mock, struct diagnostics *diag) {
    wdsmock_findings *findings;
    wdsmock_error error;
    if (instance_final_report(&findings, mock, &error) != 0) {
        FAIL(diag, "%s", error.message);
        return;
    }
    for (size_t i = 0; i < findings->count; i++)
        FAIL(diag, "%s: %s", findings->items[i]->rule, findings->items[i]->message);
    wdsmock_findings_free(findings);
    if (!service_base_task_was_used(mock->service, POLLER_CASE_TASK))
        FAIL(diag, "no job was started with " POLLER_CASE_URL " in its StartUrls");
}

static void check_case(struct grader *grader, size_t index) {
    const struct poller_case *played = &grader->cases.items[index];
    struct stage *stage = &grader->stages[index];
    struct trial *trial = &grader->trials[index];
    struct diagnostics *diag = check_begin(&grader->checks);
    grader->checks.started -= trial->seconds; /* so that JUnit gets the time of the command */
    if (trial_check_end(trial, diag))
        poller_case_check_end(played, trial_output(trial), child_exit_code(&trial->child), diag);
    check_conduct(stage->mock, diag);
    diagnostics_warn(diag, "case: %s", played->about);
    timeline_show(&stage->timeline, diag);
    trial_show_stderr(trial, diag);
    check_end(&grader->checks, "%s", played->name);
}

static bool grade(struct grader *grader) {
    size_t count = grader->cases.count;
    grader->stages = arena_array(&grader->arena, count, sizeof *grader->stages);
    grader->trials = arena_array(&grader->arena, count, sizeof *grader->trials);
    if (!grader->stages || !grader->trials)
        return FAIL_NO_MEMORY(&grader->diag);
    child_prepare();
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = start_case(grader, i, 1);
    for (size_t i = 0; ok && i < count; i++) {
        ok = trial_await_first(&grader->trials[i], count - i, &grader->diag) &&
             play_with_longer_wait(grader, i);
        if (ok)
            check_case(grader, i);
    }
    if (ok && grader->checks.failed > grader->checks.passed)
        serve_hint_at_json_case(grader->stages[0].mock);
    for (size_t i = 0; i < count; i++)
        end_case(grader, i);
    return ok;
}

int command_check_poller(void *context, struct strings command) {
    const struct settings *settings = context;
    struct grader grader = {
        .command = command,
        .timeout_sec = settings->timeout_sec > 0 ? settings->timeout_sec : DEFAULT_TIMEOUT_SEC,
        .is_pascal = settings_want_pascal(settings),
        .checks = {.suite = "wdsmock.check-poller", .junit_path = settings->junit},
        .diag = program_diagnostics()};
    int code = choose_cases(&grader, settings->skipped);
    if (code == EXIT_GOOD) {
        bool ok = grade(&grader);
        if (!checks_finish(&grader.checks) || !ok || grader.checks.failed)
            code = EXIT_BAD_INPUT;
    }
    arena_free(&grader.arena);
    return code;
}
