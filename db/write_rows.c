/* A fixture into rows. */
#include "db/store_internal.h"

#include "contract/packed.h"
#include "contract/records.h"

struct writer {
    struct store_change *change;
    int64_t fixture_key, step_key; /* of the rows being written */
    int64_t last_used_key;
    bool (*yield)(struct store_change *change);
};

static struct cursor insert(struct writer *writer, enum query query, int64_t key) {
    return cursor_at(&writer->change->store->writer, query, key, writer->change->diag);
}

static int64_t new_key(struct writer *writer) { return ++writer->last_used_key; }

static bool make_way(const struct writer *writer) {
    return !writer->yield || writer->yield(writer->change);
}

/* A row for each value, or one with a NULL value if there is none. */
static bool write_header(struct writer *writer, int64_t owner, const char *side,
                         const wds_http_header *header) {
    wds_string_list values = header->values;
    for (size_t position = 0; position == 0 || position < values.count; position++) {
        struct cursor row = insert(writer, QUERY_INSERT_HEADER, new_key(writer));
        cursor_bind_int(&row, owner);
        cursor_bind_text(&row, side);
        cursor_bind_int(&row, (int64_t)position);
        cursor_bind_text(&row, header->name);
        cursor_bind_text(&row, values.count ? values.items[position] : NULL);
        cursor_bind_fields(&row, &fields_of_header, header);
        if (!cursor_run(&row))
            return false;
    }
    return true;
}

static bool write_headers(struct writer *writer, int64_t owner, const char *side,
                          wds_header_list headers) {
    for (size_t i = 0; i < headers.count; i++)
        if (!write_header(writer, owner, side, headers.items[i]) || !make_way(writer))
            return false;
    return true;
}

static bool write_cookies(struct writer *writer, int64_t owner, const char *side,
                          wds_cookie_list cookies) {
    for (size_t i = 0; i < cookies.count; i++) {
        struct cursor row = insert(writer, QUERY_INSERT_COOKIE, new_key(writer));
        cursor_bind_int(&row, owner);
        cursor_bind_text(&row, side);
        cursor_bind_fields(&row, &fields_of_cookie, cookies.items[i]);
        if (!cursor_run(&row) || !make_way(writer))
            return false;
    }
    return true;
}

static bool write_attempt(struct writer *writer, const wds_status *status, size_t position) {
    const wds_download_info *attempt = record_attempt_at(status, position);
    bool is_result = position == status->intermed_results.count;
    int64_t key = new_key(writer);
    struct cursor row = insert(writer, QUERY_INSERT_ATTEMPT, key);
    cursor_bind_int(&row, writer->fixture_key);
    cursor_bind_int(&row, writer->step_key);
    cursor_bind_int(&row, (int64_t)position);
    cursor_bind_int(&row, is_result);
    cursor_bind_fields(&row, &fields_of_attempt, attempt);
    return cursor_run(&row) && write_headers(writer, key, "request", attempt->request_headers) &&
           write_headers(writer, key, "response", attempt->response_headers) &&
           write_cookies(writer, key, "request", attempt->request_cookies) &&
           write_cookies(writer, key, "response", attempt->response_cookies);
}

static bool write_attempts(struct writer *writer, const wds_status *status) {
    size_t count = record_attempt_count(status);
    if (count == 0)
        return true;
    for (size_t i = 0; i < count; i++)
        if (!write_attempt(writer, status, i) || !make_way(writer))
            return false;
    struct buffer packed = {0};
    packed_write_status(&packed, status);
    struct cursor row = insert(writer, QUERY_INSERT_PACKED, writer->step_key);
    cursor_bind_bytes(&row, &packed);
    bool ok = cursor_run(&row);
    buffer_free(&packed);
    return ok;
}

static void bind_plan(struct cursor *row, const struct step_plan *plan) {
    cursor_bind_text(row, plan->kind == STEP_STATUS ? wds_state_name(plan->state) : NULL);
    cursor_bind_count(row, plan->kind == STEP_HTTP ? plan->http_code : NOT_SET);
    cursor_bind_text(row, plan->kind == STEP_DROP ? fixture_drop_names[plan->drop] : NULL);
    cursor_bind_count(row, plan->polls);
    if (plan->polls == NOT_SET)
        cursor_bind_real(row, plan->seconds);
    else
        cursor_bind_null(row);
    cursor_bind_int(row, plan->delay_ms);
    cursor_bind_count(row, plan->cut_after_bytes);
}

static bool write_step(struct writer *writer, const struct step *step, size_t position) {
    writer->step_key = new_key(writer);
    if (!write_attempts(writer, &step->status) ||
        !write_headers(writer, writer->step_key, "response", step->headers))
        return false;
    wds_download_info_list history = step->status.intermed_results;
    struct cursor row = insert(writer, QUERY_INSERT_STEP, writer->step_key);
    cursor_bind_int(&row, writer->last_used_key);
    cursor_bind_int(&row, writer->fixture_key);
    cursor_bind_int(&row, (int64_t)position);
    bind_plan(&row, &step->plan);
    cursor_bind_count(&row, history.items ? (int64_t)history.count : NOT_SET);
    cursor_bind_text(&row, step->body);
    cursor_bind_text(&row, step->xml_body);
    cursor_bind_text(&row, step->content);
    cursor_bind_text(&row, step->description);
    cursor_bind_fields(&row, &fields_of_status, &step->status);
    return cursor_run(&row);
}

static bool write_fixture(struct writer *writer, const struct fixture_row *given) {
    const struct fixture *fixture = &given->fixture;
    struct buffer allowed = {0};
    fixture_add_rule_names(&allowed, fixture->expect.allowed);
    struct cursor row = insert(writer, QUERY_INSERT_FIXTURE, writer->fixture_key);
    if (allowed.failed)
        cursor_fail_no_memory(&row);
    cursor_bind_int(&row, given->keys.last);
    cursor_bind_text(&row, given->tenant);
    cursor_bind_text(&row, fixture_kind_names[fixture->kind]);
    cursor_bind_text(&row, fixture->id);
    cursor_bind_int(&row, fixture->removed);
    cursor_bind_int(&row, given->is_retired);
    cursor_bind_int(&row, fixture->scripted);
    cursor_bind_count(&row, fixture->expect.min_polls);
    cursor_bind_count(&row, fixture->expect.max_polls);
    cursor_bind_text(&row, allowed.size ? buffer_text(&allowed) : NULL);
    cursor_bind_count(&row, given->source_key ? given->source_key : NOT_SET);
    cursor_bind_count(&row,
                      given->source_key && fixture->step_count ? given->page_response : NOT_SET);
    cursor_bind_text(&row, fixture->lineage.job);
    cursor_bind_text(&row, fixture->lineage.parent);
    cursor_bind_text(&row, fixture->url);
    cursor_bind_text(&row, given->match_url);
    cursor_bind_text(&row, fixture->description);
    cursor_bind_text(&row, fixture->document);
    cursor_bind_text(&row, fixture->content);
    bool ok = cursor_run(&row);
    buffer_free(&allowed);
    return ok;
}

static size_t count_header_rows(wds_header_list headers) {
    size_t count = 0;
    for (size_t i = 0; i < headers.count; i++)
        count += headers.items[i]->values.count ? headers.items[i]->values.count : 1;
    return count;
}

/* How many keys write_step uses. */
static size_t count_step_rows(const struct step *step) {
    size_t count = 1 + count_header_rows(step->headers);
    for (size_t i = 0; i < record_attempt_count(&step->status); i++) {
        const wds_download_info *attempt = record_attempt_at(&step->status, i);
        count += 1 + count_header_rows(attempt->request_headers) +
                 count_header_rows(attempt->response_headers) + attempt->request_cookies.count +
                 attempt->response_cookies.count;
    }
    return count;
}

bool store_write_rows(struct store_change *change, struct fixture_row *row,
                      bool (*yield)(struct store_change *change)) {
    struct store *store = change->store;
    /* The steps of a Match, a Route or a page are in its document, and get no rows. */
    size_t step_count = row->fixture.document ? 0 : row->fixture.step_count;
    /* All of its keys are taken now, so that no other writer's come between them. */
    row->keys.first = ++store->last_key;
    for (size_t i = 0; i < step_count; i++)
        store->last_key += (int64_t)count_step_rows(&row->fixture.steps[i]);
    row->keys.last = store->last_key;

    struct writer writer = {.change = change,
                            .fixture_key = row->keys.first,
                            .last_used_key = row->keys.first,
                            .yield = yield};
    if (!write_fixture(&writer, row))
        return false;
    for (size_t i = 0; i < step_count; i++) {
        if (!write_step(&writer, &row->fixture.steps[i], i) || !make_way(&writer))
            return false;
        if (row->step_keys)
            row->step_keys[i] = (struct row_keys){writer.step_key, writer.last_used_key};
    }
    return true;
}
