/* Rows into statuses, steps and whole fixtures. */
#include "db/connection.h"

#include "db/packed.h"
#include "util/buffer.h"

/* The attempts of one step, in key order, while their headers and cookies are read. */
struct step_reader {
    struct store *store;
    struct diagnostics *diag;
    struct arena *arena;
    const struct outline_step *step;
    size_t row_count; /* no list can be longer */
    struct keyed_attempt {
        wds_download_info info;
        int64_t key;
        struct keyed_attempt *next;
    } * first;
    size_t attempt_count;
    bool has_result;
};

static struct cursor rows_of(struct step_reader *reader, enum query query) {
    return cursor_over(reader->store, query, reader->step->key, reader->step->last_key,
                       reader->diag);
}

static void *allocate(struct cursor *rows, struct arena *arena, size_t count, size_t size) {
    void *memory = arena_array(arena, count, size);
    if (!memory)
        cursor_no_memory(rows);
    return memory;
}

/* Adds to a list that take_fields made room in. */
static void append(struct cursor *rows, void *member, const void *item) {
    struct list list = list_at(member);
    if (!list.items || list.items[list.count]) {
        cursor_damaged(rows, "an attempt has more headers or cookies than it counts");
        return;
    }
    list.items[list.count++] = item;
    memcpy(member, &list, sizeof list);
}

static bool load_attempts(struct step_reader *reader) {
    struct cursor rows = rows_of(reader, QUERY_SELECT_ATTEMPTS);
    struct keyed_attempt **end = &reader->first;
    while (cursor_next(&rows) && (*end = allocate(&rows, reader->arena, 1, sizeof **end))) {
        (*end)->key = take_int(&rows);
        reader->has_result = take_int(&rows) != 0;
        take_fields(&rows, &fields_of_attempt, &(*end)->info, reader->arena, reader->row_count);
        end = &(*end)->next;
        reader->attempt_count++;
    }
    return cursor_close(&rows);
}

/* Moves `attempt` on to the one that owns this row. */
static bool take_owner(struct cursor *rows, struct keyed_attempt **attempt) {
    int64_t owner = take_int(rows);
    while (*attempt && (*attempt)->key != owner)
        *attempt = (*attempt)->next;
    if (!*attempt)
        cursor_damaged(rows, "a header or cookie has no attempt");
    return *attempt != NULL;
}

static bool load_headers(struct step_reader *reader) {
    struct cursor rows = rows_of(reader, QUERY_SELECT_HEADERS);
    struct keyed_attempt *attempt = reader->first;
    /* The values of all headers lie in one array, of which each header has a slice. */
    const char **values = allocate(&rows, reader->arena, reader->row_count + 1, sizeof *values);
    wds_http_header *header = NULL;
    while (values && cursor_next(&rows) && take_owner(&rows, &attempt)) {
        bool is_request = take_int(&rows) != 0;
        if (take_int(&rows) == 0 || !header) {
            if (!(header = allocate(&rows, reader->arena, 1, sizeof *header)))
                break;
            *header = (wds_http_header){take_text(&rows, reader->arena), {values, 0}};
            if (!header->name)
                cursor_damaged(&rows, "a header has no name");
            append(&rows,
                   is_request ? &attempt->info.request_headers : &attempt->info.response_headers,
                   header);
        } else {
            rows.next++;
        }
        if ((*values = take_text(&rows, reader->arena))) {
            values++;
            header->values.count++;
        }
    }
    return cursor_close(&rows);
}

static bool has_cookies(const struct step_reader *reader) {
    for (const struct keyed_attempt *attempt = reader->first; attempt; attempt = attempt->next) {
        wds_cookie_list sent = attempt->info.request_cookies, set = attempt->info.response_cookies;
        if ((sent.items && !sent.items[0]) || (set.items && !set.items[0]))
            return true;
    }
    return false;
}

static bool load_cookies(struct step_reader *reader) {
    if (!has_cookies(reader))
        return true;
    struct cursor rows = rows_of(reader, QUERY_SELECT_COOKIES);
    struct keyed_attempt *attempt = reader->first;
    wds_cookie *cookie;
    while (cursor_next(&rows) && take_owner(&rows, &attempt) &&
           (cookie = allocate(&rows, reader->arena, 1, sizeof *cookie))) {
        bool is_request = take_int(&rows) != 0;
        take_fields(&rows, &fields_of_cookie, cookie, reader->arena, 0);
        append(&rows, is_request ? &attempt->info.request_cookies : &attempt->info.response_cookies,
               cookie);
    }
    return cursor_close(&rows);
}

static struct step_reader reader_of(const struct outline *outline, size_t index,
                                    struct arena *arena, struct diagnostics *diag) {
    const struct outline_step *step = &outline->steps[index];
    return (struct step_reader){outline->store, diag, arena, step,
                                .row_count = (size_t)(step->last_key - step->key)};
}

static bool load_status_rows(wds_status *out, const struct outline *outline, size_t step,
                             struct arena *arena, struct diagnostics *diag) {
    struct step_reader reader = reader_of(outline, step, arena, diag);
    *out = (wds_status){.url = outline->url, .state = reader.step->plan.state};
    if (reader.row_count && !(keep_reading(reader.store, diag) && load_attempts(&reader) &&
                              load_headers(&reader) && load_cookies(&reader)))
        return false;
    wds_download_info_list history = {arena_array(arena, reader.attempt_count, sizeof(void *)), 0};
    if (!history.items)
        return FAIL_NO_MEMORY(diag);
    for (const struct keyed_attempt *attempt = reader.first; attempt; attempt = attempt->next) {
        if (!attempt->next && reader.has_result)
            out->result = &attempt->info;
        else
            history.items[history.count++] = &attempt->info;
    }
    if (reader.step->has_history || history.count)
        out->intermed_results = history;
    return true;
}

bool store_load_status(wds_status *out, const struct outline *outline, size_t step,
                       struct arena *arena, struct diagnostics *diag) {
    const struct outline_step *stored = &outline->steps[step];
    if (stored->last_key == stored->key) /* no attempts, so nothing was packed */
        return load_status_rows(out, outline, step, arena, diag);
    *out = (wds_status){.url = outline->url, .state = stored->plan.state};
    if (!keep_reading(outline->store, diag))
        return false;
    struct cursor row = cursor_open(outline->store, QUERY_SELECT_PACKED, diag);
    bind_int(&row, stored->key);
    bool is_unpacked = cursor_next(&row) && unpack_attempts(out, take_bytes(&row, arena), arena);
    return cursor_close(&row) && (is_unpacked || load_status_rows(out, outline, step, arena, diag));
}

/* An Http step owns its headers as an attempt does. */
static bool load_reply_headers(wds_header_list *out, struct step_reader reader) {
    struct keyed_attempt owner = {.key = reader.step->key};
    owner.info.response_headers.items =
        arena_array(reader.arena, reader.row_count + 1, sizeof(void *));
    if (!owner.info.response_headers.items)
        return FAIL_NO_MEMORY(reader.diag);
    reader.first = &owner;
    bool ok = load_headers(&reader);
    *out = owner.info.response_headers;
    return ok;
}

bool store_load_step(struct step *out, const struct outline *outline, size_t step,
                     struct arena *arena, struct diagnostics *diag) {
    *out = (struct step){.plan = outline->steps[step].plan};
    if (!keep_reading(outline->store, diag))
        return false;
    struct cursor row = cursor_open(outline->store, QUERY_SELECT_STEP_TEXTS, diag);
    bind_int(&row, outline->steps[step].key);
    if (cursor_next(&row)) {
        out->body = take_text(&row, arena);
        out->content = take_text(&row, arena);
        out->description = take_text(&row, arena);
    }
    if (!cursor_close(&row))
        return false;
    if (out->plan.kind == STEP_HTTP)
        return load_reply_headers(&out->headers, reader_of(outline, step, arena, diag));
    return out->plan.kind == STEP_DROP ||
           load_status_rows(&out->status, outline, step, arena, diag);
}

bool store_load_fixture(struct fixture *out, const struct outline *outline, struct arena *arena,
                        struct diagnostics *diag) {
    *out = (struct fixture){.kind = outline->kind,
                            .scripted = outline->scripted,
                            .id = outline->link.key,
                            .url = outline->url,
                            .expect = outline->expect,
                            .steps = arena_array(arena, outline->step_count, sizeof(struct step)),
                            .step_count = outline->step_count};
    if (!out->steps)
        return FAIL_NO_MEMORY(diag);
    if (!keep_reading(outline->store, diag))
        return false;
    struct cursor row = cursor_open(outline->store, QUERY_SELECT_TASK_TEXTS, diag);
    bind_int(&row, outline->key);
    if (cursor_next(&row)) {
        out->description = take_text(&row, arena);
        out->document = take_text(&row, arena);
    }
    if (outline->kind != KIND_TASK && !out->document)
        cursor_damaged(&row, "a match or a crawler has no document");
    bool ok = cursor_close(&row);
    for (size_t i = 0; ok && i < outline->step_count; i++)
        ok = store_load_step(&out->steps[i], outline, i, arena, diag);
    return ok;
}
