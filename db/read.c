/* Fixtures and steps out of their rows, and the connections that read them. */
#include "db/store_internal.h"

#include "contract/packed.h"
#include "contract/records.h"

/* The readers */

/* One connection is kept for short reads, so that a poll never waits for a long one. */
enum read_length { READ_SHORT, READ_LONG };

bool store_connect_reader(struct store *store, struct store_reader *reader, const char *path,
                          struct diagnostics *diag) {
    struct db_connection *db = &reader->db;
    bool ok = db_open(db, path, store->writer.name, false, diag);
    /* SQLite opens the write-ahead log only at the first read. */
    if (ok && sqlite3_exec(db->sqlite, "PRAGMA user_version", NULL, NULL, NULL) != SQLITE_OK)
        ok = db_fail(db, diag);
    if (!ok)
        db_close(db);
    return ok;
}

void store_set_writing(struct store *store, bool is_writing) {
    pthread_mutex_lock(&store->mutex);
    store->is_writing = is_writing;
    for (size_t i = 0; is_writing && i < MAX_READERS; i++) {
        if (store->readers[i].is_lent)
            store->readers[i].is_outdated = true;
        else
            db_roll_back(&store->readers[i].db);
    }
    pthread_mutex_unlock(&store->mutex);
}

/* With the mutex. STORE_READ has one reader, so that it sees the file as of one moment. */
static struct store_reader *wait_for_reader(struct store *store, enum read_length length) {
    size_t first = length == READ_LONG && store->mode != STORE_READ ? 1 : 0;
    for (;;) {
        for (size_t i = first; i < MAX_READERS; i++)
            if (!store->readers[i].is_lent)
                return &store->readers[i];
        pthread_cond_wait(&store->reader_returned, &store->mutex);
    }
}

static void give_back(struct store *store, struct db_connection *db) {
    struct store_reader *reader = CONTAINER_OF(db, struct store_reader, db);
    pthread_mutex_lock(&store->mutex);
    if (reader->is_outdated)
        db_roll_back(db);
    reader->is_lent = false;
    pthread_cond_broadcast(&store->reader_returned);
    pthread_mutex_unlock(&store->mutex);
}

/* A connection that sees every commit so far; NULL after an error. */
static struct db_connection *borrow(struct store *store, enum read_length length,
                                    struct diagnostics *diag) {
    assert(!store->forbidden_lock || !lock_is_held(store->forbidden_lock));
    pthread_mutex_lock(&store->mutex);
    struct store_reader *reader = wait_for_reader(store, length);
    reader->is_lent = true;
    reader->is_outdated = store->is_writing;
    pthread_mutex_unlock(&store->mutex);
    struct db_connection *db = &reader->db;
    bool ok = db->sqlite ||
              store_connect_reader(store, reader, private_files_uri(store->private_files), diag);
    if (ok && (db_in_transaction(db) || db_begin(db, QUERY_BEGIN_READ, diag)))
        return db;
    give_back(store, db);
    return NULL;
}

/* Fixtures */

struct row_keys store_read_keys(struct cursor *row) {
    struct row_keys keys;
    keys.first = cursor_int(row);
    keys.last = cursor_int(row);
    if (keys.first <= 0 || keys.last < keys.first || keys.last - keys.first > INT32_MAX)
        cursor_fail_damaged(row, "a key is out of range");
    return keys;
}

/* Reused from row to row. */
struct step_buffers {
    struct buffer steps, keys;
};

static struct step_plan read_plan(struct cursor *row) {
    struct step_plan plan = {0};
    const char *state = cursor_text(row, NULL);
    int32_t http_code = cursor_count(row);
    int drop = text_list_index(fixture_drop_names, DROP_COUNT, cursor_text(row, NULL));
    if (state && record_parse_state(&plan.state, span_of(state)))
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
        struct row_keys keys = store_read_keys(rows);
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
        cursor_fail_damaged(row, "a task is missing its kind, id or steps");
    else if (kind != KIND_TASK && kind != KIND_PAGE && !fixture->removed && !fixture->document)
        cursor_fail_damaged(row, "a match, crawler, page, job or route has no document");
    else if (read->source_key && (kind != KIND_TASK || !fixture->url))
        cursor_fail_damaged(row, "a started task has no url");
}

static bool read_row(struct fixture_row *out, struct cursor *row, struct step_buffers *buffers) {
    struct fixture *fixture = &out->fixture;
    *out = (struct fixture_row){.keys = store_read_keys(row)};
    out->tenant = cursor_text(row, NULL);
    int kind = text_list_index(fixture_kind_names, KIND_COUNT, cursor_text(row, NULL));
    fixture->kind = (enum fixture_kind)kind;
    fixture->id = cursor_text(row, NULL);
    fixture->removed = cursor_int(row) != 0;
    out->is_retired = cursor_int(row) != 0;
    fixture->scripted = cursor_int(row) != 0;
    fixture->expect.min_polls = cursor_count(row);
    fixture->expect.max_polls = cursor_count(row);
    fixture->expect.allowed = fixture_rules_named(span_of(cursor_text(row, NULL)));
    out->source_key = cursor_int(row);
    out->page_response = cursor_count(row);
    fixture->lineage.job = cursor_text(row, NULL);
    fixture->lineage.parent = cursor_text(row, NULL);
    fixture->url = cursor_text(row, NULL);
    out->match_url = cursor_text(row, NULL);
    fixture->document = cursor_text(row, NULL);
    out->is_source = cursor_int(row) != 0;

    struct cursor plans =
        cursor_over(row->db, QUERY_SELECT_PLANS, out->keys.first, out->keys.last, row->diag);
    if (!read_plans(out, &plans, buffers))
        return false;
    check_row(row, out, kind);
    return !row->failed;
}

bool store_each_fixture(struct store *store, fixture_row_visitor *visit, void *context,
                        struct diagnostics *diag) {
    struct db_connection *db = borrow(store, READ_LONG, diag);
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
    give_back(store, db);
    buffer_free(&buffers.steps);
    buffer_free(&buffers.keys);
    return ok;
}

static bool read_fixture_texts(struct db_connection *db, int64_t key, struct fixture *fixture,
                               struct arena *arena, struct diagnostics *diag) {
    bool is_page = fixture->kind == KIND_PAGE;
    struct cursor row =
        cursor_at(db, is_page ? QUERY_SELECT_PAGE : QUERY_SELECT_FIXTURE_TEXTS, key, diag);
    if (cursor_next(&row)) {
        fixture->description = cursor_text(&row, arena);
        fixture->document = cursor_text(&row, arena);
        fixture->content = is_page ? cursor_text(&row, arena) : NULL;
    }
    if (fixture->kind != KIND_TASK && !fixture->document)
        cursor_fail_damaged(&row, "a match, crawler, page, job or route has no document");
    return cursor_close(&row);
}

bool store_read_texts(struct store *store, int64_t key, struct fixture *fixture,
                      struct arena *arena, struct diagnostics *diag) {
    struct db_connection *db = borrow(store, READ_LONG, diag);
    if (!db)
        return false;
    bool ok = read_fixture_texts(db, key, fixture, arena, diag);
    give_back(store, db);
    return ok;
}

bool store_change_read_texts(struct store_change *change, int64_t key, struct fixture *fixture,
                             struct arena *arena) {
    assert(change->has_lock);
    return read_fixture_texts(&change->store->writer, key, fixture, arena, change->diag);
}

/* Steps */

/* An attempt or an Http step, which the rows of headers and cookies name by its key. */
struct owner {
    wds_download_info attempt;
    int64_t key;
    struct owner *next;
};

struct step_reader {
    struct db_connection *db;
    struct diagnostics *diag;
    struct arena *arena;
    struct row_keys keys;
    struct owner *owners; /* in key order */
    size_t attempt_count;
    bool has_result, has_history;
};

/* No list of the step can be longer. */
static size_t row_count(const struct step_reader *reader) {
    return (size_t)(reader->keys.last - reader->keys.first);
}

static struct cursor rows_of(struct step_reader *reader, enum query query) {
    return cursor_over(reader->db, query, reader->keys.first, reader->keys.last, reader->diag);
}

static void *allocate(struct cursor *rows, struct arena *arena, size_t count, size_t size) {
    void *memory = arena_array(arena, count, size);
    if (!memory)
        cursor_fail_no_memory(rows);
    return memory;
}

/* Adds to a list that cursor_fields made room in. Its free slots are NULL; the one after is not. */
static void append(struct cursor *rows, void *member, const void *item) {
    struct list *list = member;
    if (!list->items || list->items[list->count])
        cursor_fail_damaged(rows, "an attempt has more headers or cookies than its stored count");
    else
        list->items[list->count++] = item;
}

static bool read_attempts(struct step_reader *reader) {
    struct cursor rows = rows_of(reader, QUERY_SELECT_ATTEMPTS);
    struct owner **end = &reader->owners;
    while (cursor_next(&rows)) {
        struct owner *owner = allocate(&rows, reader->arena, 1, sizeof *owner);
        if (!owner)
            break;
        owner->key = cursor_int(&rows);
        reader->has_result = cursor_int(&rows) != 0;
        cursor_fields(&rows, &fields_of_attempt, &owner->attempt, reader->arena, row_count(reader));
        *end = owner;
        end = &owner->next;
        reader->attempt_count++;
    }
    return cursor_close(&rows);
}

/* Moves *owner on to the one that this row names. */
static bool read_owner(struct cursor *rows, struct owner **owner) {
    int64_t key = cursor_int(rows);
    while (*owner && (*owner)->key != key)
        *owner = (*owner)->next;
    if (!*owner)
        cursor_fail_damaged(rows, "a header or cookie has no attempt");
    return *owner != NULL;
}

static bool read_headers(struct step_reader *reader) {
    struct cursor rows = rows_of(reader, QUERY_SELECT_HEADERS);
    struct owner *owner = reader->owners;
    /* The values of all headers lie in one array, of which each header has a slice. */
    const char **values = allocate(&rows, reader->arena, row_count(reader) + 1, sizeof *values);
    wds_http_header *header = NULL;
    while (values && cursor_next(&rows) && read_owner(&rows, &owner)) {
        bool is_request = cursor_int(&rows) != 0;
        bool starts_header = cursor_int(&rows) == 0 || !header;
        const char *name = cursor_text(&rows, starts_header ? reader->arena : NULL);
        const char *value = cursor_text(&rows, reader->arena);
        if (!name)
            cursor_fail_damaged(&rows, "a header has no name");
        if (starts_header) {
            header = allocate(&rows, reader->arena, 1, sizeof *header);
            if (!header)
                break;
            *header = (wds_http_header){.name = name, .values.items = values};
            cursor_fields(&rows, &fields_of_header, header, reader->arena, 0);
            wds_download_info *attempt = &owner->attempt;
            append(&rows, is_request ? &attempt->request_headers : &attempt->response_headers,
                   header);
        }
        if (value) {
            *values++ = value;
            header->values.count++;
        }
    }
    return cursor_close(&rows);
}

static bool read_cookies(struct step_reader *reader) {
    struct cursor rows = rows_of(reader, QUERY_SELECT_COOKIES);
    struct owner *owner = reader->owners;
    while (cursor_next(&rows) && read_owner(&rows, &owner)) {
        wds_cookie *cookie = allocate(&rows, reader->arena, 1, sizeof *cookie);
        if (!cookie)
            break;
        bool is_request = cursor_int(&rows) != 0;
        cursor_fields(&rows, &fields_of_cookie, cookie, reader->arena, 0);
        wds_download_info *attempt = &owner->attempt;
        append(&rows, is_request ? &attempt->request_cookies : &attempt->response_cookies, cookie);
    }
    return cursor_close(&rows);
}

static bool read_history(struct step_reader *reader, wds_status *status) {
    if (row_count(reader) > 0 &&
        !(read_attempts(reader) && read_headers(reader) && read_cookies(reader)))
        return false;
    wds_download_info_list history = {0};
    history.items = arena_array(reader->arena, reader->attempt_count, sizeof(void *));
    if (!history.items)
        return FAIL_NO_MEMORY(reader->diag);
    for (const struct owner *owner = reader->owners; owner; owner = owner->next) {
        if (!owner->next && reader->has_result)
            status->result = &owner->attempt;
        else
            history.items[history.count++] = &owner->attempt;
    }
    if (reader->has_history || history.count)
        status->intermed_results = history;
    return true;
}

static bool read_reply_headers(struct step_reader *reader, wds_header_list *out) {
    struct owner step = {.key = reader->keys.first};
    wds_header_list *headers = &step.attempt.response_headers;
    headers->items = arena_array(reader->arena, row_count(reader) + 1, sizeof(void *));
    if (!headers->items)
        return FAIL_NO_MEMORY(reader->diag);
    reader->owners = &step;
    bool ok = read_headers(reader);
    reader->owners = NULL;
    *out = *headers;
    return ok;
}

static bool read_reply_from_rows(struct step_reader *reader, struct step *step) {
    struct cursor row = cursor_at(reader->db, QUERY_SELECT_STEP, reader->keys.first, reader->diag);
    if (cursor_next(&row)) {
        reader->has_history = cursor_count(&row) != NOT_SET;
        step->body = cursor_text(&row, reader->arena);
        step->xml_body = cursor_text(&row, reader->arena);
        cursor_fields(&row, &fields_of_status, &step->status, reader->arena, 0);
    } else {
        cursor_fail_damaged(&row, "a step is missing");
    }
    if (!cursor_close(&row))
        return false;
    if (step->plan.kind == STEP_HTTP)
        return read_reply_headers(reader, &step->headers);
    return step->plan.kind == STEP_DROP || read_history(reader, &step->status);
}

/* One look-up, where the rows take dozens. The packed status is only a copy, so whatever cannot be
 * unpacked is read from the rows. */
static bool read_reply(struct step_reader *reader, struct step *step) {
    if (step->plan.kind != STEP_STATUS || row_count(reader) == 0)
        return read_reply_from_rows(reader, step);
    struct cursor row =
        cursor_at(reader->db, QUERY_SELECT_PACKED, reader->keys.first, reader->diag);
    struct span packed = cursor_next(&row) ? cursor_bytes(&row, reader->arena) : (struct span){0};
    if (!cursor_close(&row))
        return false;
    wds_status status = step->status;
    if (!packed_read_status(&status, packed, reader->arena))
        return read_reply_from_rows(reader, step);
    step->status = status;
    return true;
}

static bool read_texts(struct step_reader *reader, struct step *step) {
    struct cursor row =
        cursor_at(reader->db, QUERY_SELECT_STEP_TEXTS, reader->keys.first, reader->diag);
    if (cursor_next(&row)) {
        step->content = cursor_text(&row, reader->arena);
        step->description = cursor_text(&row, reader->arena);
    }
    return cursor_close(&row);
}

static bool read_extent(struct step_reader *reader, struct step *step, enum step_extent extent) {
    if (extent == STEP_REPLY)
        return read_reply(reader, step);
    if (extent == STEP_TEXTS)
        return read_texts(reader, step);
    return read_texts(reader, step) && read_reply_from_rows(reader, step);
}

bool store_read_step(struct store *store, struct step_request request, struct step *step,
                     struct arena *arena, struct diagnostics *diag) {
    struct step_reader reader = {.diag = diag, .arena = arena, .keys = request.keys};
    bool is_short = request.extent == STEP_REPLY && !request.is_large;
    reader.db = borrow(store, is_short ? READ_SHORT : READ_LONG, diag);
    if (!reader.db)
        return false;
    bool ok = read_extent(&reader, step, request.extent);
    give_back(store, reader.db);
    return ok;
}
