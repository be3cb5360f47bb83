/* One step out of its rows. */
#include "db/store_internal.h"

#include "contract/packed.h"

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
    struct step_keys keys;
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
        cursor_fail_damaged(rows, "an attempt has more headers or cookies than it counts");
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
    reader.db = readers_borrow(&store->readers, is_short ? READ_SHORT : READ_LONG, diag);
    if (!reader.db)
        return false;
    bool ok = read_extent(&reader, step, request.extent);
    readers_return(&store->readers, reader.db);
    return ok;
}
