/* Polling a task to its end. */
#include "client/library/calls.h"

#include "contract/errors.h"

#include <math.h>

/* A poll with less time than this would only time out, and hide the last real answer. */
#define SHORTEST_POLL_SEC 0.02

bool wait_is_worth_retrying(wds_error_kind kind, int http_code) {
    static const int codes[] = {202, 408, 429, 500, 502, 503, 504};
    for (size_t i = 0; kind == WDS_ERROR_HTTP && i < COUNT_OF(codes); i++)
        if (codes[i] == http_code)
            return true;
    return kind == WDS_ERROR_CONNECT || kind == WDS_ERROR_TIMEOUT || kind == WDS_ERROR_TRANSPORT;
}

static double or_default(double value, double by_default) { return value > 0 ? value : by_default; }

static wds_error_kind time_out(const wds_client *client, const wds_error *last, const char *state,
                               wds_error *error) {
    if (last->kind == WDS_OK)
        return error_set(error, WDS_ERROR_TIMEOUT, "timed out; the task is still %s", state);
    error_set(error, WDS_ERROR_TIMEOUT, "timed out%s%s; the last poll failed: %s",
              state ? " with the task " : "", state ? state : "", last->message);
    return transport_describe_reply(client, WDS_ERROR_TIMEOUT, error);
}

wds_error_kind wds_task_wait(wds_status **out, wds_client *client, const wds_download_task *task,
                             const wds_wait_options *options, wds_error *error) {
    static const wds_wait_options defaults = WDS_WAIT_OPTIONS_INIT;
    *out = NULL;
    if (!options)
        options = &defaults;
    if (options->version != WDS_WAIT_OPTIONS_VERSION)
        return error_set(error, WDS_ERROR_ARGUMENT,
                         "the options have version %u; start them from WDS_WAIT_OPTIONS_INIT",
                         options->version);
    double deadline = stopwatch_seconds() + or_default(options->timeout_sec, DEFAULT_WAIT_SEC);
    double first_pause = or_default(options->first_pause_sec, 0.05);
    double max_pause = or_default(options->max_pause_sec, 2);
    double pause = first_pause;
    const char *state = NULL; /* the name of the last state seen */
    for (;;) {
        wds_status *status;
        wds_error last;
        wds_error_kind kind = call_task_status(&status, client, task, deadline, &last);
        if (status && wds_state_name(status->state) != state) {
            state = wds_state_name(status->state);
            pause = first_pause;
            if (options->on_change)
                options->on_change(options->context, status);
        }
        bool is_final = status ? wds_state_is_terminal(status->state)
                               : !wait_is_worth_retrying(kind, last.http_code);
        if (is_final) {
            *out = status;
            if (error)
                *error = last;
            return kind;
        }
        wds_status_free(status);
        double left = deadline - stopwatch_seconds() - SHORTEST_POLL_SEC;
        if (left <= 0 || client->reply.retry_after_sec > left)
            return time_out(client, &last, state, error);
        pause = fmin(pause, max_pause);
        transport_sleep(fmax(fmin(pause, left), client->reply.retry_after_sec));
        pause *= 1.5;
    }
}
