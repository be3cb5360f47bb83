/* Rows into outlines, when a database file is opened. */
#include "db/connection.h"

#include "contract/states.h"
#include "util/buffer.h"

#include <stdlib.h>

static struct outline_step take_step(struct cursor *row) {
    struct outline_step step = {0};
    struct step_plan *plan = &step.plan;
    step.key = take_int(row);
    step.last_key = take_int(row);
    const char *state = take_text(row, NULL);
    int32_t http_code = take_count(row);
    int drop = strings_index(fixture_drop_names, DROP_COUNT, take_text(row, NULL));
    if (state && state_parse(&plan->state, span_of(state)))
        plan->kind = STEP_STATUS;
    else if (http_code >= 200 && http_code <= 599)
        *plan = (struct step_plan){.kind = STEP_HTTP, .http_code = http_code};
    else if (drop != NOT_SET)
        *plan = (struct step_plan){.kind = STEP_DROP, .drop = (enum drop_kind)drop};
    else
        cursor_damaged(row, "a step has no valid state, http_code or drop_kind");
    plan->polls = take_count(row);
    plan->seconds = take_real(row);
    plan->delay_ms = (int32_t)take_int(row);
    plan->cut_after_bytes = take_count(row);
    step.has_history = take_count(row) != NOT_SET;
    if (step.key < 0 || step.last_key < step.key || step.last_key - step.key > INT32_MAX)
        cursor_damaged(row, "a key is out of range");
    return step;
}

/* `steps` is scratch space. */
static struct outline *take_outline(struct cursor *row, const char **tenant, struct buffer *steps) {
    struct fixture task = {0};
    int64_t key = take_int(row), last_key = take_int(row);
    *tenant = take_text(row, NULL);
    int kind = strings_index(fixture_kind_names, KIND_COUNT, take_text(row, NULL));
    task.kind = (enum fixture_kind)kind;
    task.id = take_text(row, NULL);
    task.removed = take_int(row) != 0;
    task.url = take_text(row, NULL);
    task.expect.min_polls = take_count(row);
    task.expect.max_polls = take_count(row);
    task.scripted = take_int(row) != 0;

    steps->size = 0;
    struct cursor rows = cursor_over(row->store, QUERY_SELECT_STEPS, key, last_key, row->diag);
    for (; cursor_next(&rows); task.step_count++) {
        struct outline_step step = take_step(&rows);
        buffer_append(steps, &step, sizeof step);
    }
    row->failed |= !cursor_close(&rows);
    if (kind == NOT_SET || !*tenant || !task.id ||
        (task.kind == KIND_TASK && !task.removed && !task.step_count))
        cursor_damaged(row, "a task has no kind, id or steps");
    struct outline *outline =
        row->failed || steps->failed ? NULL : outline_new(&task, row->store, key);
    if (!outline)
        cursor_no_memory(row);
    else if (steps->size)
        memcpy(outline->steps, steps->data, steps->size);
    return outline;
}

bool store_each_outline(struct store *store, outline_taker *take, void *context,
                        struct diagnostics *diag) {
    struct buffer steps = {0};
    bool ok = keep_reading(store, diag);
    struct cursor rows = cursor_open(store, QUERY_SELECT_TASKS, diag);
    while (ok && cursor_next(&rows)) {
        const char *tenant;
        struct outline *outline = take_outline(&rows, &tenant, &steps);
        ok = outline && take(context, tenant, outline);
    }
    buffer_free(&steps);
    return cursor_close(&rows) && ok;
}
