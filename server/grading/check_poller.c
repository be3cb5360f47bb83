/* check-poller: runs the user's command for all cases side by side, each against a server of its
 * own. The cases are in poller_cases.json. */
#include "server/grading/trials.h"

#include "server/fixtures/readers.h"
#include "server/service/tasks.h"
#include "util/json/emit.h"
#include "util/json/parse.h"
#include "util/program/program.h"

#include <math.h>

EMBED(cases_text, "server/grading/poller_cases.json");

/* Each case has one task, which a job for this URL copies. */
#define CASE_TASK "page"
#define CASE_URL FIXTURE_URL_PREFIX CASE_TASK
/* In a case's fixtures, the seconds of a Retry-After. */
#define CASE_WAIT "WAIT"

enum { FIRST_REQUESTS_SHOWN = 12, LAST_REQUESTS_SHOWN = 3 };

struct poller_case {
    const char *name, *about;
    const char *auth; /* "user:password", or NULL */
    const char *fixtures;
    struct strings ends; /* the words that a right poller may print */
    wdsmock *mock;
    bool has_measured_pause;
};

struct poller_grader {
    struct grader grader;
    struct poller_case *cases;
};

static struct poller_case *case_of(struct grader *grader, const struct trial *trial) {
    return &CONTAINER_OF(grader, struct poller_grader, grader)->cases[trial->index];
}

static const char *text_of(const json_t *object, const char *key, struct arena *arena) {
    return arena_text(arena, json_string_value(json_object_get(object, key)));
}

/* A case has PascalFixtures if a Body spells out JSON keys. */
static struct poller_case read_case(const json_t *object, bool is_pascal, struct arena *arena) {
    const json_t *pascal = is_pascal ? json_object_get(object, "PascalFixtures") : NULL;
    const json_t *fixtures = pascal ? pascal : json_object_get(object, "Fixtures");
    struct poller_case read = {.name = text_of(object, "Name", arena),
                               .about = text_of(object, "About", arena),
                               .auth = text_of(object, "Auth", arena),
                               .fixtures = emit_tree_as_text(arena, fixtures)};
    const json_t *ends = json_object_get(object, "Ends");
    for (size_t i = 0; i < json_array_size(ends); i++)
        field_list_append(arena, &read.ends,
                          arena_text(arena, json_string_value(json_array_get(ends, i))));
    return read;
}

/* Reads those that are not skipped, and gives the names of all. */
static bool read_cases(struct poller_grader *poller, struct strings *names) {
    struct grader *grader = &poller->grader;
    struct strings skipped = grader->options->skipped;
    json_t *all = parse_json(span_of(cases_text), 0, &grader->diag);
    poller->cases = arena_array(&grader->arena, json_array_size(all), sizeof *poller->cases);
    for (size_t i = 0; i < json_array_size(all) && !grader->arena.failed; i++) {
        struct poller_case read =
            read_case(json_array_get(all, i), grader->options->is_pascal, &grader->arena);
        field_list_append(&grader->arena, names, read.name);
        if (read.name && text_list_index(skipped.items, skipped.count, read.name) < 0)
            poller->cases[grader->count++] = read;
    }
    json_decref(all);
    if (grader->arena.failed)
        return FAIL_NO_MEMORY(&grader->diag);
    return all != NULL;
}

static bool start_with_wait(struct grader *grader, struct trial *trial, int wait_sec) {
    struct poller_case *tried = case_of(grader, trial);
    const char *fixtures = tried->fixtures;
    const char *wait = strstr(fixtures, CASE_WAIT);
    if (wait)
        fixtures = arena_format(&grader->arena, "%.*s%d%s", (int)(wait - fixtures), fixtures,
                                wait_sec, wait + strlen(CASE_WAIT));
    if (!fixtures)
        return FAIL_NO_MEMORY(&grader->diag);
    wdsmock_stop(tried->mock);
    tried->mock = trials_serve(grader, fixtures, tried->auth);
    trial->mock = tried->mock;
    return trial->mock && trial_start(grader, trial, tried->auth, CASE_URL);
}

static bool start_case(struct grader *grader, struct trial *trial) {
    return start_with_wait(grader, trial, 1);
}

/* A Retry-After proves nothing if the poller pauses that long anyway. So such a case is first run
 * with 1 s, to measure the pause, and then with more. A date may be up to 1 s short. */
static bool run_again_with_longer_wait(struct grader *grader, struct trial *trial) {
    struct poller_case *tried = case_of(grader, trial);
    if (!trial_read_requests(grader, trial))
        return false;
    if (!strstr(tried->fixtures, CASE_WAIT) || tried->has_measured_pause ||
        trial->state != TRIAL_EXITED)
        return true;
    tried->has_measured_pause = true;
    double pause_sec = 0;
    for (size_t i = 0; i < trial->requests.count; i++)
        pause_sec =
            fmax(pause_sec, ((const struct trial_request *)trial->requests.items[i])->gap_sec);
    double margin_sec = strstr(tried->fixtures, "{now+") ? 1.5 : 0.5;
    return start_with_wait(grader, trial, (int)ceil(pause_sec + margin_sec));
}

static struct span last_line_of(struct span output) {
    const char *newline = memrchr(output.start, '\n', output.length);
    return span_trim(
        span_skip_bom(newline ? span_from(output, (size_t)(newline - output.start)) : output));
}

/* The last line of `output` must be one of the case's ends. */
static void check_end_word(const struct poller_case *expected, struct span output, int exit_code,
                           struct diagnostics *diag) {
    struct strings ends = expected->ends;
    struct span line = last_line_of(output);
    for (size_t i = 0; i < ends.count; i++)
        if (span_is_exactly(line, ends.items[i]))
            return;
    const char *or_word = ends.count > 1 ? " or " : "";
    const char *other_end = ends.count > 1 ? ends.items[1] : "";
    if (line.length == 0)
        FAIL(diag, "expected %s%s%s, but the command printed nothing and exited with %d",
             ends.items[0], or_word, other_end, exit_code);
    else
        FAIL(diag, "expected %s%s%s, but its last line is: %.*s", ends.items[0], or_word, other_end,
             SPAN_ARGS(span_first(line, 200)));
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
    if (!service_base_task_was_used(mock->service, CASE_TASK))
        FAIL(diag, "no job was started with " CASE_URL " in its StartUrls");
}

static void show_requests(struct list requests, struct diagnostics *diag) {
    if (requests.count == 0)
        diagnostics_warn(diag, "the command sent no request");
    for (size_t i = 0; i < requests.count; i++) {
        size_t left = requests.count - i;
        if (i == FIRST_REQUESTS_SHOWN && left > LAST_REQUESTS_SHOWN) {
            diagnostics_warn(diag, "(requests not shown: %zu)", left - LAST_REQUESTS_SHOWN);
            i = requests.count - LAST_REQUESTS_SHOWN;
        }
        const struct trial_request *request = requests.items[i];
        diagnostics_warn(diag, "+%.3f s %.480s", request->gap_sec, request->line);
    }
}

static const char *judge_case(struct grader *grader, struct trial *trial) {
    const struct poller_case *tried = case_of(grader, trial);
    struct diagnostics *diag = &grader->checks.diag;
    if (trial_check_end(grader, trial))
        check_end_word(tried, trial_output(trial), child_exit_code(&trial->child), diag);
    check_conduct(trial->mock, diag);
    diagnostics_warn(diag, "case: %s", tried->about);
    show_requests(trial->requests, diag);
    return tried->name;
}

int grading_check_poller(const struct grading_options *options) {
    struct poller_grader poller = {
        .grader = {options,
                   .checks = {.suite = "wdsmock.check-poller", .junit_path = options->junit},
                   .diag = program_diagnostics(), .default_timeout_sec = 30, .at_once = SIZE_MAX,
                   .start = start_case, .end = run_again_with_longer_wait, .judge = judge_case}};
    struct grader *grader = &poller.grader;
    struct strings names = {0};
    bool has_cases = read_cases(&poller, &names);
    if (has_cases && !trials_check_skipped(options->skipped, names, "case")) {
        arena_free(&grader->arena);
        return EXIT_BAD_USAGE;
    }
    if (has_cases)
        trials_run(grader);
    for (size_t i = 0; i < grader->count; i++)
        wdsmock_stop(poller.cases[i].mock);
    return trials_finish(grader);
}
