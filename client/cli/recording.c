#include "client/cli/recording.h"

#include "client/cli/recorded_step.h"
#include "client/library/calls.h"
#include "client/library/routes.h"
#include "contract/errors.h"
#include "contract/records.h"
#include "contract/traffic.h"
#include "util/masking/masking.h"

#include <math.h>
#include <stdlib.h>

#define FIRST_PAUSE_SEC 0.02
#define LONGEST_PAUSE_SEC 0.5

/* An error that is not worth retrying ends the recording once it has come this often in a row. */
enum { REFUSALS_TRIED = 5 };

struct recording recording_begin(const char *id) {
    return (struct recording){.id = id, .steps = json_array(), .polls = json_array()};
}

void recording_free(struct recording *task) {
    free(task->url);
    free(task->next_url);
    json_decref(task->steps);
    json_decref(task->polls);
    buffer_free(&task->warnings);
}

/* A field such as the server's time differs in every reply, though the task has not moved. */
static bool differ_only_in_extra(json_t *step, json_t *earlier) {
    json_t *copies[] = {json_copy(step), json_copy(earlier)};
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        json_object_del(copies[i], "Extra");
    bool are_equal = json_equal(copies[0], copies[1]);
    json_decref(copies[0]);
    json_decref(copies[1]);
    return are_equal;
}

/* Takes over `step`. The pause grows while the answer stays the same. */
static bool add_step(struct recording *task, json_t *step) {
    size_t count = json_array_size(task->steps);
    json_t *last = json_array_get(task->steps, count - 1);
    if (differ_only_in_extra(step, last))
        task->pause = fmin(task->pause * 1.5, LONGEST_PAUSE_SEC);
    else
        task->pause = FIRST_PAUSE_SEC;
    if (json_equal(step, last)) {
        json_t *polls = json_array_get(task->polls, count - 1);
        json_decref(step);
        return json_integer_set(polls, json_integer_value(polls) + 1) == 0;
    }
    return json_array_append_new(task->steps, step) == 0 &&
           json_array_append_new(task->polls, json_integer(1)) == 0;
}

static void keep_warning(void *context, bool is_warning, const char *line) {
    (void)is_warning;
    buffer_append(context, line, strlen(line) + 1);
}

/* A status repeats the history so far, so its warnings replace the earlier ones. */
static void mask_secrets(struct recording *task, wds_status *status) {
    struct traffic traffic = {.arena = arena_of_owner(status)};
    struct diagnostics diag = {
        .listener = keep_warning, .context = &task->warnings, .task = task->id};
    size_t count = record_attempt_count(status);
    if (count > 0)
        task->warnings.size = 0;
    for (size_t i = 0; i < count; i++)
        traffic_remember(&traffic, record_attempt_at(status, i));
    status->url = traffic_mask_url(&traffic, status->url, &diag);
    status->extra = masking_copy(traffic.arena, status->extra, masking_add_document);
    diagnostics_enter(&diag, "Attempts");
    for (size_t i = 0; i < count; i++) {
        diagnostics_enter_index(&diag, i);
        traffic_mask(&traffic, (wds_download_info *)record_attempt_at(status, i), &diag);
        diagnostics_leave(&diag);
    }
    traffic_free(&traffic);
}

/* Records the reply, or how it failed to come, as a step. False without memory. */
static bool record_reply(struct recording *task, wds_client *client, wds_status *status,
                         bool keep_secrets) {
    if (status && !keep_secrets)
        mask_secrets(task, status);
    json_t *step = recorded_step_of_reply(&client->reply, task->error.kind, status, keep_secrets);
    if (!add_step(task, step))
        return false;
    if (task->url || !status || !status->url)
        return true;
    task->url = strdup(status->url);
    return task->url != NULL;
}

/* Sends one request; after a 202, to its Location. If the result is NULL, task->error says why. */
static wds_status *request_status(struct recording *task, wds_client *client) {
    struct http_request request = route_status(client, &client->server, task->id);
    const struct http_reply *reply = &client->reply;
    wds_status *status = NULL;
    if (task->next_url)
        request.url = arena_text(&client->scratch, task->next_url);
    free(task->next_url);
    task->next_url = NULL;
    if (transport_send(client, &request, &task->error) != WDS_OK)
        return NULL;
    if (reply->code == 200)
        call_read_status(&status, client, &task->error);
    else
        transport_http_error(client, "", &task->error);
    if (reply->code == 202 && reply->location)
        task->next_url = strdup(reply->location);
    return status;
}

void recording_poll(struct recording *task, wds_client *client, bool keep_secrets) {
    wds_status *status = request_status(task, client);
    wds_error_kind kind = task->error.kind;
    if (!status && *client->is_cancelled)
        return;
    bool reached_server =
        kind != WDS_ERROR_CONNECT && kind != WDS_ERROR_TLS && kind != WDS_ERROR_MEMORY;
    bool is_refusal = !status && !wait_is_worth_retrying(kind, task->error.http_code);
    task->refusals = is_refusal ? task->refusals + 1 : 0;
    bool is_about_request = is_refusal && task->error.http_code / 100 == 4;
    if (reached_server && !is_about_request)
        task->is_worth_keeping = true;
    if (status)
        task->has_ended = wds_state_is_terminal(status->state);
    else if (!reached_server && !task->is_worth_keeping)
        task->has_ended = true;
    else
        task->has_ended = task->refusals == REFUSALS_TRIED;
    if (reached_server && !record_reply(task, client, status, keep_secrets)) {
        error_no_memory(&task->error);
        task->has_ended = true;
    }
    task->due = stopwatch_seconds() + fmax(task->pause, client->reply.retry_after_sec);
    wds_status_free(status);
}

void recording_write(struct emitter *json, const struct recording *task) {
    emit_open(json, '{');
    emit_text(emit_key(json, "Id"), task->id);
    if (task->url)
        emit_text(emit_key(json, "Url"), task->url);
    /* The last step repeats for ever, so it needs no Polls. */
    for (size_t i = 0; i + 1 < json_array_size(task->steps); i++) {
        json_t *polls = json_array_get(task->polls, i);
        if (json_integer_value(polls) <= 1)
            continue;
        if (json_object_set(json_array_get(task->steps, i), "Polls", polls) != 0)
            json->out->failed = true;
    }
    emit_tree(emit_key(json, "Steps"), task->steps);
    emit_close(json, '}');
}
