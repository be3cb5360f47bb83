/* check-client: runs the user's command for one case after another, against one server. */
#include "server/grading/trials.h"

#include "contract/records.h"
#include "server/fixtures/loader.h"
#include "server/service/tasks.h"
#include "util/json/parse.h"
#include "util/program/program.h"

EMBED(client_cases, "server/grading/cases.json");

struct client_grader {
    struct grader grader;
    struct strings cases, left_out; /* the ids of their tasks */
    wdsmock *mock;
};

static struct client_grader *client_grader_of(struct grader *grader) {
    return CONTAINER_OF(grader, struct client_grader, grader);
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

static void judge_result(struct diagnostics *diag, const struct fixture *task, struct trial *trial,
                         bool used_v3) {
    int status = trial->child.status;
    struct span output = trial_output(trial);
    const struct step *step = task->steps;
    bool must_fail = step->plan.kind != STEP_STATUS || step->plan.cut_after_bytes != NOT_SET;
    if (!service_base_task_was_used(trial->mock->service, task->id))
        FAIL(diag, "the command never requested the status of \"%s\"", task->id);
    else if (must_fail && status == 0)
        FAIL(diag, "expected an error and a non-zero exit, got exit 0 and: %.*s",
             SPAN_ARGS(span_first(output, 200)));
    else if (!must_fail && status != 0)
        FAIL(diag, "expected a status, but the command failed");
    else if (!must_fail)
        judge_output(diag, &step->status, output, used_v3);
}

static bool has_extras(const wds_status *status) {
    for (size_t i = 0; i < record_attempt_count(status); i++)
        if (record_attempt_at(status, i)->extra)
            return true;
    return status->extra != NULL;
}

static bool read_task(const struct call *call, void *context) {
    struct fixture *task = context;
    struct task_summary summary;
    if (!service_look_at_task(&summary, task, call, task->id))
        return false;
    task->steps->status.url = task->url;
    return true;
}

static const char *judge_case(struct grader *grader, struct trial *trial) {
    const char *id = client_grader_of(grader)->cases.items[trial->index];
    struct diagnostics *diag = &grader->checks.diag;
    struct fixture task = {.id = id};
    struct call call = {trial->mock->service, DEFAULT_TENANT, &grader->arena, .diag = diag};
    if (!service_run_in_turn(&call, read_task, &task))
        return id;
    struct list requests = trial->requests;
    const struct trial_request *last = requests.count ? requests.items[requests.count - 1] : NULL;
    grader->checks.only_warns =
        has_extras(&task.steps->status) && !grader->options->denies_warnings;
    if (trial_check_end(grader, trial))
        judge_result(diag, &task, trial, last && last->is_v3);
    diagnostics_warn(diag, "case: %s", task.description);
    diagnostics_warn(diag, "last request: %s", last ? last->line : "none");
    return id;
}

static bool start_case(struct grader *grader, struct trial *trial) {
    const struct client_grader *client = client_grader_of(grader);
    trial->mock = client->mock;
    return trial_start(grader, trial, NULL, client->cases.items[trial->index]);
}

static bool list_case(void *context, const struct fixture *task) {
    struct client_grader *client = context;
    struct arena *arena = &client->grader.arena;
    struct strings skipped = client->grader.options->skipped;
    bool is_skipped = text_list_index(skipped.items, skipped.count, task->id) >= 0;
    field_list_append(arena, is_skipped ? &client->left_out : &client->cases,
                      arena_text(arena, task->id));
    if (arena->failed)
        return FAIL_NO_MEMORY(&client->grader.diag);
    return true;
}

static void warn_of_unknown_skips(struct client_grader *client) {
    struct strings skipped = client->grader.options->skipped;
    for (size_t i = 0; i < skipped.count; i++)
        if (text_list_index(client->left_out.items, client->left_out.count, skipped.items[i]) < 0)
            diagnostics_warn(&client->grader.diag, "--skip: there is no case \"%.60s\"",
                             skipped.items[i]);
}

int grading_check_client(const struct grading_options *options) {
    struct client_grader client = {
        .grader = {options,
                   .checks = {.suite = "wdsmock.check-client", .junit_path = options->junit},
                   .diag = program_diagnostics(), .default_timeout_sec = 10, .at_once = 1,
                   .start = start_case, .end = trial_read_requests, .judge = judge_case}};
    struct grader *grader = &client.grader;
    struct loader_options loader = {.take = list_case, .context = &client, .diag = &grader->diag};
    if (loader_read_text(&loader, span_of(client_cases), "cases"))
        client.mock = trials_serve(grader, client_cases, NULL);
    grader->count = client.cases.count;
    if (client.mock && trials_run(grader))
        warn_of_unknown_skips(&client);
    wdsmock_stop(client.mock);
    return trials_finish(grader);
}
