#include "server/smoothcrawler/batch.h"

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
                                        bool is_stopped) {
    int64_t number;
    task_document_item_number(&number, json_object_get(task, IN_PROGRESSING_ID));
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

static size_t find_real_start(const struct batch *batch, const json_t *task) {
    int64_t number;
    task_document_item_number(&number, json_object_get(task, IN_PROGRESSING_ID));
    int64_t count = (int64_t)batch->count;
    int64_t from_start = number < 0 ? count + number : number;
    return from_start < 0 ? 0 : (size_t)(from_start < count ? from_start : count);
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
    batch->start = find_start(batch, task, is_stopped);
    batch->real_start = find_real_start(batch, task);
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
                 "; number the items from 0 in order, since a real Backup takes a task_id for a "
                 "list index, and would skip or repeat items",
                 crawler, i, number);
        return true;
    }
    return false;
}
