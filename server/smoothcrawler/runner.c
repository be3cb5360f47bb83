#include "server/smoothcrawler/runner.h"

#include "contract/records.h"
#include "server/smoothcrawler/task_document.h"

#include <inttypes.h>
#include <string.h>

static json_t *item_member(const struct runner *runner, size_t index, const char *key) {
    return json_object_get(json_array_get(runner->items, index), key);
}

int64_t runner_item_number(const struct runner *runner, size_t index) {
    int64_t number;
    task_document_item_number(&number, item_member(runner, index, "task_id"));
    return number;
}

const char *runner_item_url(const struct runner *runner, size_t index) {
    return json_string_value(item_member(runner, index, "url"));
}

static bool has_status(const struct runner *runner, const char *status) {
    return strcmp(json_string_value(json_object_get(runner->task, RUNNING_STATUS)), status) == 0;
}

static bool last_detail_is_of(const struct runner *runner, int64_t number) {
    const json_t *details = json_object_get(runner->task, RESULT_DETAIL);
    const json_t *last = json_array_get(details, json_array_size(details) - 1);
    int64_t its_number;
    return task_document_item_number(&its_number, json_object_get(last, "task_id")) &&
           its_number == number;
}

struct runner runner_of(json_t *task, bool is_stopped) {
    struct runner runner = {json_incref(task), json_incref(json_object_get(task, RUNNING_CONTENT)),
                            .is_stopped = is_stopped};
    int64_t number;
    task_document_item_number(&number, json_object_get(task, IN_PROGRESSING_ID));
    for (size_t i = 0; i < json_array_size(runner.items); i++) {
        if (runner_item_number(&runner, i) != number)
            continue;
        runner.at = i;
        if (!has_status(&runner, "processing"))
            runner.first_run = i;
        else
            runner.phase =
                is_stopped && last_detail_is_of(&runner, number) ? ITEM_FINISHED : ITEM_RUNNING;
    }
    return runner;
}

void runner_free(struct runner *runner) {
    json_decref(runner->task);
    json_decref(runner->items);
}

enum item_phase runner_item_phase(const struct runner *runner, size_t index) {
    if (index == runner->at)
        return runner->phase;
    return index >= runner->first_run && index < runner->at ? ITEM_FINISHED : ITEM_WAITING;
}

/* Takes over `changes`. They only replace members, which needs no memory. */
static bool apply(json_t *task, json_t *changes) {
    return json_object_update_new(task, changes) == 0;
}

/* The Result's code, else the last attempt's, else the library's 500. */
static int32_t code_of(const wds_status *status) {
    size_t count = record_attempt_count(status);
    int32_t code = count ? record_attempt_at(status, count - 1)->http_status_code : 0;
    return code > 0 ? code : 500;
}

static json_t *error_message(const wds_status *status) {
    if (status->state != WDS_STATE_HANDLED)
        return json_sprintf("the download ended as %s", wds_state_name(status->state));
    if (!status->result || status->result->http_status_code <= 0)
        return json_string("the download gave no response");
    return json_sprintf("the download gave HTTP %d", status->result->http_status_code);
}

static bool finish_item(struct runner *runner, const struct step *outcome) {
    const wds_status *status = &outcome->status;
    bool is_done = status->state == WDS_STATE_HANDLED && status->result &&
                   is_success_code(status->result->http_status_code);
    json_t *message = is_done ? json_null() : error_message(status);
    json_t *detail =
        json_pack("{sO ss si ss? so}", "task_id", item_member(runner, runner->at, "task_id"),
                  "state", is_done ? "done" : "error", "status_code", code_of(status), "response",
                  outcome->content || !is_done ? outcome->content : "", "error_msg", message);
    if (json_array_append_new(json_object_get(runner->task, RESULT_DETAIL), detail) != 0)
        return false;
    json_t *count = json_object_get(json_object_get(runner->task, RUNNING_RESULT),
                                    is_done ? SUCCESS_COUNT : FAIL_COUNT);
    json_integer_set(count, json_integer_value(count) + 1);
    runner->at++;
    runner->phase = ITEM_WAITING;
    runner->has_begun_item = false;
    return true;
}

static json_t *number_as_text(const struct runner *runner, size_t index) {
    return json_sprintf("%" PRId64, runner_item_number(runner, index));
}

bool runner_write(struct runner *runner, const struct step *outcome) {
    if (runner->is_stopped || json_array_size(json_object_get(runner->task, RUNNING_CONTENT)) == 0)
        return true;
    if (runner->has_begun_item)
        return finish_item(runner, outcome);
    if (runner->at == json_array_size(runner->items))
        return apply(runner->task, json_pack("{s[] ss ss}", RUNNING_CONTENT, IN_PROGRESSING_ID,
                                             "-1", RUNNING_STATUS, "done"));
    if (!apply(runner->task,
               json_pack("{so ss}", IN_PROGRESSING_ID, number_as_text(runner, runner->at),
                         RUNNING_STATUS, "processing")))
        return false;
    runner->phase = ITEM_RUNNING;
    runner->has_begun_item = true;
    return true;
}

bool runner_backup_takes_over(const struct runner *dead) {
    return has_status(dead, "processing") || has_status(dead, "error");
}

json_t *runner_backup_document(const struct runner *dead) {
    json_t *task = json_copy(dead->task);
    /* Jansson's copy leaves out what it has no memory for. */
    bool ok = json_object_size(task) == json_object_size(dead->task);
    /* The library's "0" is an index; ours names the first item. */
    if (ok && has_status(dead, "error"))
        ok = apply(task, json_pack("{so s{si si} s[]}", IN_PROGRESSING_ID, number_as_text(dead, 0),
                                   RUNNING_RESULT, SUCCESS_COUNT, 0, FAIL_COUNT, 0, RESULT_DETAIL));
    if (ok)
        return task;
    json_decref(task);
    return NULL;
}
