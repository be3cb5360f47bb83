/* wdsclient fetch: starts a job for one URL, and follows its task to the end. */
#include "client/cli/commands.h"

#include "client/library/calls.h"
#include "contract/errors.h"

#include <math.h>
#include <stdio.h>

#define DEFAULT_TIMEOUT_SEC 20
#define FIRST_PAUSE_SEC 0.1
#define LONGEST_PAUSE_SEC 2

/* A start that is repeated has the same name, so it cannot make a second job. If the time runs out,
 * the error is one that is worth retrying. */
static wds_task_list *start(wds_client *client, const char *url, double deadline,
                            wds_error *error) {
    char job[JOB_NAME_SIZE];
    wds_task_list *tasks;
    command_new_job_name(job, "fetch");
    double pause = FIRST_PAUSE_SEC;
    while (wds_job_start(&tasks, client, job, &url, 1, error) != WDS_OK) {
        double wait = fmax(pause, error->retry_after_sec);
        double left = deadline - stopwatch_seconds() - wait;
        if (!wait_is_worth_retrying(error->kind, error->http_code) || left < FIRST_PAUSE_SEC)
            break;
        transport_sleep(wait);
        client->timeout_sec = fmin(client->timeout_sec, left);
        pause = fmin(pause * 2, LONGEST_PAUSE_SEC);
    }
    return tasks;
}

/* NULL after an error. */
static wds_status *fetch(wds_client *client, const char *url, double timeout_sec,
                         wds_error *error) {
    double deadline = stopwatch_seconds() + timeout_sec;
    wds_task_list *tasks = start(client, url, deadline, error);
    wds_status *status = NULL;
    wds_wait_options wait = {.version = WDS_WAIT_OPTIONS_VERSION,
                             .timeout_sec = fmax(deadline - stopwatch_seconds(), FIRST_PAUSE_SEC),
                             .first_pause_sec = FIRST_PAUSE_SEC,
                             .max_pause_sec = LONGEST_PAUSE_SEC};
    if (tasks && tasks->count == 0)
        error_set(error, WDS_ERROR_REPLY, "the start gave no task");
    else if (tasks)
        wds_task_wait(&status, client, tasks->items[0], &wait, error);
    wds_task_list_free(tasks);
    return status;
}

static bool was_downloaded(const wds_status *status, wds_error *error) {
    if (status->state != WDS_STATE_HANDLED)
        error_set(error, WDS_ERROR_TASK, "the task is %s", wds_state_name(status->state));
    else if (!status->result)
        error_set(error, WDS_ERROR_TASK, "the task is Handled, but has no Result");
    else if (!status->result->is_success)
        error_set(error, WDS_ERROR_TASK, "the task is Handled, but with %d",
                  status->result->http_status_code);
    return error->kind == WDS_OK;
}

int command_fetch(void *context, struct strings operands) {
    struct settings *settings = context;
    double timeout_sec = settings->timeout_sec > 0 ? settings->timeout_sec : DEFAULT_TIMEOUT_SEC;
    wds_client *client;
    wds_error error;
    settings->timeout_sec = timeout_sec / 3; /* one call that hangs must leave time for another */
    if (command_open_client(&client, settings, operands.items[0], &error) != WDS_OK)
        return command_exit_code(&error);
    wds_status *status = fetch(client, operands.items[1], timeout_sec, &error);
    const char *end = "failed";
    if (status && was_downloaded(status, &error))
        end = "downloaded";
    else if (wait_is_worth_retrying(error.kind, error.http_code))
        end = "gave-up";
    int code = command_exit_code(&error);
    puts(end);
    wds_status_free(status);
    wds_client_free(client);
    return code;
}
