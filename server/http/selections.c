#include "server/http/selections.h"

#include "contract/message.h"
#include "server/http/request_url.h"
#include "server/http/routes.h"
#include "server/stated_limits.h"
#include "util/text/numbers.h"
#include "util/text/url.h"

#define NAMED_PREFIX "scrapeParams["

/* It must fit beside its request, and come back in another, within MAX_HEADER_BYTES. */
enum { LONGEST_LOCATION = 4096 };

static const char **member_of(const struct selection *selection, const struct field *field) {
    return (const char **)field_in(selection, field);
}

/* Does nothing for a key that is no field. */
static void set_field(struct selection *selection, struct span key, const char *value) {
    const struct record_type *type = &fields_of_scrape_params;
    for (size_t i = 0; i < type->count; i++)
        if (span_is(key, type->fields[i].name))
            *member_of(selection, &type->fields[i]) = value;
}

struct query_reader {
    const struct call *call;
    struct selection *plain; /* from selector= and attributeName= */
    struct list named;       /* from scrapeParams[0].Name= and so on */
};

static bool read_argument(void *context, const char *key, const char *value) {
    struct query_reader *reader = context;
    const struct call *call = reader->call;
    if (!span_starts_with(span_of(key), NAMED_PREFIX)) {
        set_field(reader->plain, span_of(key), value);
        return true;
    }
    struct span field = span_of(key + strlen(NAMED_PREFIX));
    struct span digits;
    int64_t index;
    span_split(&field, ']', &digits);
    if (!span_starts_with(field, ".") || !number_parse_whole(&index, digits) || index < 0 ||
        index >= MAX_SCRAPE_NAMES)
        return FAIL(call->diag,
                    "\"%.60s\" must be as " NAMED_PREFIX "0].Name, with an index below %d", key,
                    MAX_SCRAPE_NAMES);
    while (reader->named.count <= (size_t)index && !call->arena->failed)
        field_list_append(call->arena, &reader->named,
                          arena_alloc(call->arena, sizeof(struct selection)));
    if (call->arena->failed)
        return FAIL_NO_MEMORY(call->diag);
    set_field((struct selection *)reader->named.items[index], span_from(field, 1), value);
    return true;
}

static bool read_query(struct list *out, const struct request *request, enum selection_form form) {
    const struct call *call = &request->call;
    struct query_reader reader = {call, arena_alloc(call->arena, sizeof *reader.plain), {0}};
    if (!reader.plain)
        return FAIL_NO_MEMORY(call->diag);
    if (!request_each_argument(request, read_argument, &reader))
        return false;
    reader.plain->name = form == SELECT_NAMED ? SOLE_SCRAPE_NAME : NULL;
    if (form == SELECT_NAMED && (reader.named.count || !reader.plain->selector))
        *out = reader.named;
    else
        field_list_append(call->arena, out, reader.plain);
    return true;
}

static bool read_body(struct list *out, const struct request *request, enum selection_form form) {
    const struct call *call = &request->call;
    struct reader reader = {call->arena, call->diag, READ_MESSAGE};
    if (request->body.length > MAX_SELECTION_BYTES)
        return FAIL_AS(call->diag, CAUSE_TOO_LARGE, "the selectors are over the limit of %zu MiB",
                       MAX_SELECTION_BYTES / MIB);
    if (form == SELECT_NAMED)
        return message_read(&reader, request->body, &fields_of_scrape_params, true, out);
    struct selection *selection = arena_alloc(call->arena, sizeof *selection);
    field_list_append(call->arena, out, selection);
    return selection &&
           message_read(&reader, request->body, &fields_of_crawl_params, false, selection);
}

static bool is_blank(const char *selector) {
    struct span rest = span_trim(span_of(selector));
    return rest.length == 0 || span_is(rest, "css:") || span_is(rest, "xpath:");
}

static bool check_name(struct list selections, size_t index, struct diagnostics *diag) {
    const char *name = ((const struct selection *)selections.items[index])->name;
    if (!name || !*name)
        return FAIL_AT(diag, "Name", "is required, but missing");
    for (size_t i = 0; i < index; i++)
        if (strcmp(((const struct selection *)selections.items[i])->name, name) == 0)
            return FAIL_AT(diag, "Name", "\"%.80s\" is used twice", name);
    return true;
}

static bool check_selections(struct list selections, enum selection_form form,
                             struct diagnostics *diag) {
    if (selections.count == 0)
        return FAIL(diag, "there is nothing to scrape; give at least one Name and Selector");
    if (selections.count > MAX_SCRAPE_NAMES)
        return FAIL_AS(diag, CAUSE_TOO_LARGE, "%zu selectors are over the limit of %d",
                       selections.count, MAX_SCRAPE_NAMES);
    for (size_t i = 0; i < selections.count && !diag->count; i++) {
        const struct selection *selection = selections.items[i];
        if (form == SELECT_NAMED)
            diagnostics_enter_index(diag, i);
        if (is_blank(selection->selector))
            FAIL(diag,
                 "the selector is empty; the vendor's v1 and v2 clients cut it at #, so write "
                 "[id=\"price\"] for #price");
        else if (form == SELECT_NAMED)
            check_name(selections, i, diag);
        if (form == SELECT_NAMED)
            diagnostics_leave(diag);
    }
    return diag->count == 0;
}

bool selections_read(struct list *out, const struct request *request, enum selection_form form) {
    const struct call *call = &request->call;
    bool has_body = strcmp(request->route->method, "POST") == 0;
    *out = (struct list){0};
    bool ok = has_body ? read_body(out, request, form) : read_query(out, request, form);
    if (call->arena->failed)
        return FAIL_NO_MEMORY(call->diag);
    return ok && check_selections(*out, form, call->diag);
}

static void add_selection(struct buffer *query, const struct selection *selection, size_t index,
                          enum selection_form form) {
    const struct record_type *type = &fields_of_scrape_params;
    for (const struct field *field = type->fields; field < type->fields + type->count; field++) {
        const char *value = *member_of(selection, field);
        if (!value)
            continue;
        buffer_put(query, query->size ? '&' : '?');
        if (form == SELECT_NAMED)
            buffer_format(query, "scrapeParams%%5B%zu%%5D.%s=", index, field->name);
        else
            buffer_format(query, "%c%s=", ascii_lower(field->name[0]), field->name + 1);
        url_encode(query, span_of(value));
    }
}

const char *selections_as_url(const struct request *request, struct list selections,
                              enum selection_form form) {
    struct buffer query = {0};
    for (size_t i = 0; i < selections.count && query.size <= LONGEST_LOCATION; i++)
        add_selection(&query, selections.items[i], i, form);
    const char *url = query.failed ? NULL : request_url_with(request, buffer_text(&query));
    buffer_free(&query);
    return url && strlen(url) <= LONGEST_LOCATION ? url : NULL;
}
