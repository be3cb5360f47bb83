/* Every fixture and the plans of its steps, when a file is opened. */
#include "db/store_internal.h"

#include "contract/states.h"

/* Reused from row to row. */
struct step_buffers {
    struct buffer steps, keys;
};

static struct step_plan read_plan(struct cursor *row) {
    struct step_plan plan = {0};
    const char *state = cursor_text(row, NULL);
    int32_t http_code = cursor_count(row);
    int drop = strings_index(fixture_drop_names, DROP_COUNT, cursor_text(row, NULL));
    if (state && state_parse(&plan.state, span_of(state)))
        plan.kind = STEP_STATUS;
    else if (http_code >= 200 && http_code <= 599)
        plan = (struct step_plan){.kind = STEP_HTTP, .http_code = http_code};
    else if (drop != NOT_SET)
        plan = (struct step_plan){.kind = STEP_DROP, .drop = (enum drop_kind)drop};
    else
        cursor_fail_damaged(row, "a step has no valid state, http_code or drop_kind");
    plan.polls = cursor_count(row);
    plan.seconds = cursor_real(row);
    plan.delay_ms = (int32_t)cursor_int(row);
    plan.cut_after_bytes = cursor_count(row);
    return plan;
}

static bool read_plans(struct fixture_row *out, struct cursor *rows, struct step_buffers *buffers) {
    buffers->steps.size = 0;
    buffers->keys.size = 0;
    while (cursor_next(rows)) {
        struct step_keys keys;
        keys.first = cursor_int(rows);
        keys.last = cursor_int(rows);
        if (keys.first < 0 || keys.last < keys.first || keys.last - keys.first > INT32_MAX)
            cursor_fail_damaged(rows, "a key is out of range");
        struct step step = {.plan = read_plan(rows)};
        size_t reply_size = (size_t)cursor_int(rows);
        if (reply_size > out->largest_reply)
            out->largest_reply = reply_size;
        buffer_append(&buffers->steps, &step, sizeof step);
        buffer_append(&buffers->keys, &keys, sizeof keys);
        out->fixture.step_count++;
    }
    if (buffers->steps.failed || buffers->keys.failed)
        cursor_fail_no_memory(rows);
    out->fixture.steps = (void *)buffers->steps.data;
    out->step_keys = (void *)buffers->keys.data;
    return cursor_close(rows);
}

static void check_row(struct cursor *row, const struct fixture_row *read, int kind) {
    const struct fixture *fixture = &read->fixture;
    bool needs_steps = kind == KIND_TASK && !fixture->removed && !read->source_key;
    if (kind == NOT_SET || !read->tenant || !fixture->id || (needs_steps && !fixture->step_count))
        cursor_fail_damaged(row, "a task has no kind, id or steps");
    else if (kind != KIND_TASK && kind != KIND_PAGE && !fixture->removed && !fixture->document)
        cursor_fail_damaged(row, "a match, crawler, page, job or route has no document");
    else if (read->source_key && (kind != KIND_TASK || !fixture->url))
        cursor_fail_damaged(row, "a started task has no url");
}

static bool read_row(struct fixture_row *out, struct cursor *row, struct step_buffers *buffers) {
    struct fixture *fixture = &out->fixture;
    *out = (struct fixture_row){.key = cursor_int(row)};
    int64_t last_key = cursor_int(row);
    out->tenant = cursor_text(row, NULL);
    int kind = strings_index(fixture_kind_names, KIND_COUNT, cursor_text(row, NULL));
    fixture->kind = (enum fixture_kind)kind;
    fixture->id = cursor_text(row, NULL);
    fixture->removed = cursor_int(row) != 0;
    out->is_retired = cursor_int(row) != 0;
    fixture->scripted = cursor_int(row) != 0;
    fixture->expect.min_polls = cursor_count(row);
    fixture->expect.max_polls = cursor_count(row);
    fixture->expect.allowed = rules_named(span_of(cursor_text(row, NULL)));
    out->source_key = cursor_int(row);
    out->page_response = cursor_count(row);
    fixture->lineage.job = cursor_text(row, NULL);
    fixture->lineage.parent = cursor_text(row, NULL);
    fixture->url = cursor_text(row, NULL);
    out->match_url = cursor_text(row, NULL);
    fixture->document = cursor_text(row, NULL);
    out->is_source = cursor_int(row) != 0;

    struct cursor plans = cursor_over(row->db, QUERY_SELECT_PLANS, out->key, last_key, row->diag);
    if (!read_plans(out, &plans, buffers))
        return false;
    check_row(row, out, kind);
    return !row->failed;
}

bool store_each_fixture(struct store *store, fixture_row_visitor *visit, void *context,
                        struct diagnostics *diag) {
    struct db_connection *db = readers_borrow(&store->readers, READ_LONG, diag);
    if (!db)
        return false;
    struct step_buffers buffers = {0};
    struct cursor rows = cursor_open(db, QUERY_SELECT_FIXTURES, diag);
    bool ok = true;
    while (ok && cursor_next(&rows)) {
        struct fixture_row row;
        ok = read_row(&row, &rows, &buffers) && visit(context, &row);
    }
    if (!cursor_close(&rows))
        ok = false;
    readers_return(&store->readers, db);
    buffer_free(&buffers.steps);
    buffer_free(&buffers.keys);
    return ok;
}

bool store_read_texts(struct store *store, int64_t key, struct fixture *fixture,
                      struct arena *arena, struct diagnostics *diag) {
    struct db_connection *db = readers_borrow(&store->readers, READ_LONG, diag);
    if (!db)
        return false;
    struct cursor row = cursor_at(db, QUERY_SELECT_FIXTURE_TEXTS, key, diag);
    if (cursor_next(&row)) {
        fixture->description = cursor_text(&row, arena);
        fixture->document = cursor_text(&row, arena);
    }
    if (fixture->kind != KIND_TASK && !fixture->document)
        cursor_fail_damaged(&row, "a match, crawler, page, job or route has no document");
    bool ok = cursor_close(&row);
    readers_return(&store->readers, db);
    return ok;
}
