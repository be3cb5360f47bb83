#include "server/smoothcrawler/batch_runner.h"

#include "contract/records.h"
#include "server/smoothcrawler/task_document.h"

#include <inttypes.h>

static bool last_detail_is_of(const json_t *task, int64_t number) {
    const json_t *details = json_object_get(task, RESULT_DETAIL);
    const json_t *last = json_array_get(details, json_array_size(details) - 1);
    int64_t its_number;
    return task_document_item_number(&its_number, json_object_get(last, "task_id")) &&
           its_number == number;
}

static struct batch_position find_start(const struct batch *batch, const json_t *task,
                                        int64_t number, bool is_stopped) {
    size_t at = 0;
    while (at < batch->count && batch->items[at].number != number)
        at++;
    if (at == batch->count)
        return (struct batch_position){0};
    if (!task_document_has_status(task, "processing"))
        return (struct batch_position){.at = at, .first_run = at};
    bool died_after_item = is_stopped && last_detail_is_of(task, number);
    return (struct batch_position){.at = at,
                                   .phase = died_after_item ? ITEM_FINISHED : ITEM_RUNNING};
}

struct batch *batch_new(const json_t *task, bool is_stopped) {
    const json_t *items = json_object_get(task, RUNNING_CONTENT);
    size_t count = json_array_size(items);
    struct batch *batch = arena_owner_new(sizeof *batch + count * sizeof(struct batch_item));
    if (!batch)
        return NULL;
    struct arena *arena = arena_of_owner(batch);
    batch->count = count;
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(items, i);
        task_document_item_number(&batch->items[i].number, json_object_get(item, "task_id"));
        batch->items[i].url = arena_text(arena, json_string_value(json_object_get(item, "url")));
    }
    if (arena->failed) {
        batch_free(batch);
        return NULL;
    }
    int64_t number;
    task_document_item_number(&number, json_object_get(task, IN_PROGRESSING_ID));
    batch->start = find_start(batch, task, number, is_stopped);
    int64_t index = number < 0 ? (int64_t)count + number : number;
    batch->real_start = index < 0 ? 0 : (size_t)index < count ? (size_t)index : count;
    return batch;
}

void batch_free(struct batch *batch) { arena_owner_free(batch); }

enum item_phase batch_item_phase(const struct batch_position *position, size_t index) {
    if (index == position->at)
        return position->phase;
    return index >= position->first_run && index < position->at ? ITEM_FINISHED : ITEM_WAITING;
}

bool batch_is_misnumbered(char why[DIAGNOSTIC_SIZE], const json_t *task, const char *crawler) {
    const json_t *items = json_object_get(task, RUNNING_CONTENT);
    for (size_t i = 0; i < json_array_size(items); i++) {
        int64_t number;
        task_document_item_number(&number, json_object_get(json_array_get(items, i), "task_id"));
        if (number == (int64_t)i)
            continue;
        snprintf(why, DIAGNOSTIC_SIZE,
                 "in the batch of \"%.80s\", running_content[%zu] has the task_id %" PRId64
                 "; number the items from 0 in order, since a real Backup uses task_id as a list "
                 "index, and would skip or repeat items",
                 crawler, i, number);
        return true;
    }
    return false;
}

/* Takes over `changes`. They only replace members, which needs no memory. */
static bool apply(json_t *task, json_t *changes) {
    return json_object_update_new(task, changes) == 0;
}

static json_t *error_message(const wds_status *status) {
    if (status->state != WDS_STATE_HANDLED)
        return json_sprintf("the download ended as %s", wds_state_name(status->state));
    if (!status->result || status->result->http_status_code <= 0)
        return json_string("the download gave no response");
    return json_sprintf("the download gave HTTP %d", status->result->http_status_code);
}

static bool begin_item(struct runner *runner) {
    json_t *number = json_sprintf("%" PRId64, runner->batch->items[runner->position.at].number);
    if (!apply(runner->task,
               json_pack("{so ss}", IN_PROGRESSING_ID, number, RUNNING_STATUS, "processing")))
        return false;
    runner->position.phase = ITEM_RUNNING;
    runner->is_in_mid_run = true;
    runner->has_begun_item = true;
    runner->writes++;
    return true;
}

static bool finish_item(struct runner *runner, const struct step *outcome) {
    const wds_status *status = &outcome->status;
    bool is_done = status->state == WDS_STATE_HANDLED && status->result &&
                   is_success_code(status->result->http_status_code);
    const json_t *item =
        json_array_get(json_object_get(runner->task, RUNNING_CONTENT), runner->position.at);
    bool has_page = outcome->content && strcmp(outcome->content, PAGE_OF_NO_SITE) != 0;
    const char *no_response = is_done ? "" : NULL;
    const char *response = has_page ? outcome->content : no_response;
    json_t *message = is_done ? json_null() : error_message(status);
    json_t *detail = json_pack("{sO ss si ss? so}", "task_id", json_object_get(item, "task_id"),
                               "state", is_done ? "done" : "error", "status_code",
                               is_done ? 200 : 500, "response", response, "error_msg", message);
    if (json_array_append_new(json_object_get(runner->task, RESULT_DETAIL), detail) != 0)
        return false;
    json_t *count = json_object_get(json_object_get(runner->task, RUNNING_RESULT),
                                    is_done ? SUCCESS_COUNT : FAIL_COUNT);
    json_integer_set(count, json_integer_value(count) + 1);
    runner->position.at++;
    runner->position.phase = ITEM_WAITING;
    runner->has_begun_item = false;
    runner->writes++;
    return true;
}

static bool end_batch(struct runner *runner, const char *status) {
    if (!apply(runner->task, json_pack("{s[] ss ss}", RUNNING_CONTENT, IN_PROGRESSING_ID, "-1",
                                       RUNNING_STATUS, status)))
        return false;
    runner->position.phase = ITEM_WAITING;
    runner->is_in_mid_run = false;
    runner->has_begun_item = false;
    runner->writes++;
    return true;
}

bool runner_is_dead(const struct runner *runner) {
    return runner->is_stopped || runner->writes >= runner->last_write;
}

bool runner_has_work(const struct runner *runner) {
    return !runner_is_dead(runner) &&
           json_array_size(json_object_get(runner->task, RUNNING_CONTENT)) > 0;
}

void runner_resume(struct runner *runner, bool has_finished_item) {
    struct batch_position start = runner->batch->start;
    if (start.phase != ITEM_RUNNING)
        return;
    runner->position = has_finished_item ? (struct batch_position){.at = start.at + 1} : start;
    runner->is_in_mid_run = true;
    runner->has_begun_item = !has_finished_item;
}

bool runner_write(struct runner *runner, const struct step *outcome) {
    if (runner->has_begun_item)
        return finish_item(runner, outcome);
    if (runner->position.at == runner->batch->count)
        return end_batch(runner, "done");
    return begin_item(runner);
}

bool runner_drop_response(struct runner *runner) {
    const json_t *details = json_object_get(runner->task, RESULT_DETAIL);
    return apply(json_array_get(details, json_array_size(details) - 1),
                 json_pack("{sn ss}", "response", "error_msg",
                           "the response was left out: it is too large for the ZooKeeper node"));
}

bool runner_give_up(struct runner *runner) { return end_batch(runner, "error"); }

bool runner_backup_takes_over(const struct runner *dead) {
    return task_document_has_status(dead->task, "processing") ||
           task_document_has_status(dead->task, "error");
}

json_t *runner_backup_document(const struct runner *dead) {
    json_t *task = json_copy(dead->task);
    /* Jansson's copy leaves out what it has no memory for. */
    bool ok = json_object_size(task) == json_object_size(dead->task);
    if (ok && task_document_has_status(dead->task, "error"))
        ok = apply(task, json_pack("{ss s{si si} s[]}", IN_PROGRESSING_ID, "0", RUNNING_RESULT,
                                   SUCCESS_COUNT, 0, FAIL_COUNT, 0, RESULT_DETAIL));
    if (ok)
        return task;
    json_decref(task);
    return NULL;
}
