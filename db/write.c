/* Fixtures into rows, and rows out of the tables. */
#include "db/connection.h"

#include "contract/records.h"
#include "db/packed.h"

#include <stdlib.h>

struct writer {
    struct store *store;
    struct diagnostics *diag;
    int64_t task, step;
};

static struct cursor insert(struct writer *writer, enum query query, int64_t key) {
    struct cursor row = cursor_open(writer->store, query, writer->diag);
    bind_int(&row, key);
    return row;
}

static int64_t new_key(struct writer *writer) { return ++writer->store->last_key; }

static bool put_headers(struct writer *writer, int64_t owner, const char *side,
                        wds_header_list headers) {
    for (size_t i = 0; i < headers.count; i++) {
        wds_string_list values = headers.items[i]->values;
        for (size_t position = 0; position == 0 || position < values.count; position++) {
            struct cursor row = insert(writer, QUERY_INSERT_HEADER, new_key(writer));
            bind_int(&row, owner);
            bind_text(&row, side);
            bind_int(&row, (int64_t)position);
            bind_text(&row, headers.items[i]->name);
            bind_text(&row, values.count ? values.items[position] : NULL);
            if (!cursor_run(&row))
                return false;
        }
    }
    return true;
}

static bool put_cookies(struct writer *writer, int64_t owner, const char *side,
                        wds_cookie_list cookies) {
    for (size_t i = 0; i < cookies.count; i++) {
        struct cursor row = insert(writer, QUERY_INSERT_COOKIE, new_key(writer));
        bind_int(&row, owner);
        bind_text(&row, side);
        bind_fields(&row, &fields_of_cookie, cookies.items[i]);
        if (!cursor_run(&row))
            return false;
    }
    return true;
}

static bool put_attempt(struct writer *writer, const wds_status *status, size_t position) {
    const wds_download_info *attempt = record_attempt_at(status, position);
    int64_t key = new_key(writer);
    struct cursor row = insert(writer, QUERY_INSERT_ATTEMPT, key);
    bind_int(&row, writer->task);
    bind_int(&row, writer->step);
    bind_int(&row, (int64_t)position);
    bind_int(&row, position == status->intermed_results.count);
    bind_fields(&row, &fields_of_attempt, attempt);
    return cursor_run(&row) && put_headers(writer, key, "request", attempt->request_headers) &&
           put_headers(writer, key, "response", attempt->response_headers) &&
           put_cookies(writer, key, "request", attempt->request_cookies) &&
           put_cookies(writer, key, "response", attempt->response_cookies);
}

static bool put_packed(struct writer *writer, const wds_status *status) {
    struct buffer packed = {0};
    pack_attempts(&packed, status);
    struct cursor row = insert(writer, QUERY_INSERT_PACKED, writer->step);
    bind_bytes(&row, &packed);
    bool ok = cursor_run(&row);
    buffer_free(&packed);
    return ok;
}

static bool put_step(struct writer *writer, const struct step *step, size_t position) {
    const struct step_plan *plan = &step->plan;
    wds_download_info_list history = step->status.intermed_results;
    writer->step = new_key(writer);
    for (size_t i = 0; i < record_attempt_count(&step->status); i++)
        if (!put_attempt(writer, &step->status, i))
            return false;
    if ((record_attempt_count(&step->status) && !put_packed(writer, &step->status)) ||
        !put_headers(writer, writer->step, "response", step->headers))
        return false;
    struct cursor row = insert(writer, QUERY_INSERT_STEP, writer->step);
    bind_int(&row, writer->store->last_key);
    bind_int(&row, writer->task);
    bind_int(&row, (int64_t)position);
    bind_text(&row, plan->kind == STEP_STATUS ? wds_state_name(plan->state) : NULL);
    bind_count(&row, plan->kind == STEP_HTTP ? plan->http_code : NOT_SET);
    bind_text(&row, plan->kind == STEP_DROP ? fixture_drop_names[plan->drop] : NULL);
    bind_count(&row, plan->polls);
    if (plan->polls == NOT_SET)
        bind_real(&row, plan->seconds);
    else
        bind_null(&row);
    bind_int(&row, plan->delay_ms);
    bind_count(&row, plan->cut_after_bytes);
    bind_count(&row, history.items ? (int64_t)history.count : NOT_SET);
    bind_text(&row, step->body);
    bind_text(&row, step->content);
    bind_text(&row, step->description);
    return cursor_run(&row);
}

static bool put_task(struct writer *writer, const char *tenant, const struct fixture *fixture) {
    struct cursor row = insert(writer, QUERY_INSERT_TASK, writer->task);
    bind_int(&row, writer->store->last_key);
    bind_text(&row, tenant);
    bind_text(&row, fixture_kind_names[fixture->kind]);
    bind_text(&row, fixture->id);
    bind_int(&row, fixture->removed);
    bind_text(&row, fixture->url);
    bind_text(&row, fixture->description);
    bind_count(&row, fixture->expect.min_polls);
    bind_count(&row, fixture->expect.max_polls);
    bind_int(&row, fixture->scripted);
    bind_text(&row, fixture->document);
    return cursor_run(&row);
}

bool store_put(struct store *store, const char *tenant, const struct fixture *fixture,
               struct outline **outline, struct diagnostics *diag) {
    if (!store_delete(store, tenant, fixture->kind, fixture->id, diag))
        return false;
    struct writer writer = {.store = store, .diag = diag};
    writer.task = new_key(&writer);
    struct outline *made = outline ? outline_new(fixture, store, writer.task) : NULL;
    bool ok = made || !outline || FAIL_NO_MEMORY(diag);
    for (size_t i = 0; ok && i < fixture->step_count; i++) {
        const struct step *step = &fixture->steps[i];
        ok = put_step(&writer, step, i);
        if (made)
            made->steps[i] =
                (struct outline_step){step->plan, writer.step, store->last_key,
                                      .has_history = step->status.intermed_results.items != NULL};
    }
    if (!ok || !put_task(&writer, tenant, fixture)) {
        free(made);
        return false;
    }
    if (outline)
        *outline = made;
    return true;
}

/* Deletes the task that `found` selects, if there is one, with all its rows. */
static bool delete_found(struct cursor *found, bool *any) {
    *any = cursor_next(found);
    int64_t first = *any ? take_int(found) : 0, last = *any ? take_int(found) : 0;
    if (last < first)
        cursor_damaged(found, "a key is out of range");
    bool ok = cursor_close(found);
    for (enum query query = QUERY_DELETE_TASKS; ok && *any && query <= QUERY_DELETE_COOKIES;
         query++) {
        struct cursor rows = cursor_over(found->store, query, first, last, found->diag);
        ok = cursor_run(&rows);
    }
    return ok;
}

bool store_delete(struct store *store, const char *tenant, enum fixture_kind kind, const char *id,
                  struct diagnostics *diag) {
    struct cursor found = cursor_open(store, QUERY_FIND_TASK, diag);
    bind_text(&found, tenant);
    bind_text(&found, fixture_kind_names[kind]);
    bind_text(&found, id);
    bool any;
    return delete_found(&found, &any);
}

bool store_delete_tenant(struct store *store, const char *tenant, struct diagnostics *diag) {
    for (bool any = true; any;) {
        struct cursor found = cursor_open(store, QUERY_FIND_ANY_TASK, diag);
        bind_text(&found, tenant);
        if (!delete_found(&found, &any))
            return false;
    }
    return true;
}
