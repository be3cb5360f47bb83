/* The operations of the mocked service: parsing a request into one, and rendering its result. */
#include "contract/message.h"
#include "server/http/routes.h"
#include "server/stated_limits.h"
#include "util/text/numbers.h"
#include "util/text/url.h"

#include <microhttpd.h>

enum selection_form {
    SELECT_LINKS,  /* a crawl */
    SELECT_VALUES, /* a scrape of v1 or v2 */
    SELECT_NAMED   /* a scrape-multiple, or a scrape of v3 */
};

static enum selection_form form_of(const struct route *route) {
    if (route->operation == OPERATION_CRAWL)
        return SELECT_LINKS;
    return route->traits & NAMED ? SELECT_NAMED : SELECT_VALUES;
}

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
                    "\"%.60s\" must have the form " NAMED_PREFIX "0].Name, with an index below %d",
                    key, MAX_SCRAPE_NAMES);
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
            FAIL(diag, "the selector is empty; the vendor's v1 and v2 clients cut a selector off "
                       "at #, so write "
                       "[id=\"price\"] for #price");
        else if (form == SELECT_NAMED)
            check_name(selections, i, diag);
        if (form == SELECT_NAMED)
            diagnostics_leave(diag);
    }
    return diag->count == 0;
}

/* Lists them as struct selection; there is at least one. */
static bool read_selections(struct list *out, const struct request *request) {
    enum selection_form form = form_of(request->route);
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

/* The URL of a GET that asks the same; NULL if it is too long for a header, or without memory. */
static const char *url_of_selections(const struct request *request, struct list selections) {
    struct buffer query = {0};
    for (size_t i = 0; i < selections.count && query.size <= LONGEST_LOCATION; i++)
        add_selection(&query, selections.items[i], i, form_of(request->route));
    const char *url = query.failed ? NULL : request_url_with(request, buffer_text(&query));
    buffer_free(&query);
    return url && strlen(url) <= LONGEST_LOCATION ? url : NULL;
}

static bool parse_crawl_or_scrape(const struct request *request, struct reply *reply) {
    struct operation_input *input = &request->operation->input;
    struct list selections;
    if (!read_selections(&selections, request))
        return false;
    for (size_t i = 0; i < selections.count; i++) {
        const struct selection *selection = selections.items[i];
        if (selection->convert && *selection->convert) {
            reply->error_code = MHD_HTTP_NOT_IMPLEMENTED;
            return FAIL_AS(request->call.diag, CAUSE_UNPROCESSABLE,
                           "wdsmock does not implement Convert (got \"%.60s\")",
                           selection->convert);
        }
    }
    input->selections = selections;
    input->may_defer = request->route->traits & DEFERS && url_of_selections(request, selections);
    return true;
}

static bool parse_start(const struct request *request) {
    const struct call *call = &request->call;
    struct reader reader = {call->arena, call->diag, READ_MESSAGE};
    if (request->body.length > MAX_JOB_BYTES)
        return FAIL_AS(call->diag, CAUSE_TOO_LARGE, "a JobConfig is over the limit of %zu MiB",
                       MAX_JOB_BYTES / MIB);
    struct job_config *job = arena_alloc(call->arena, sizeof *job);
    if (!job)
        return FAIL_NO_MEMORY(call->diag);
    if (!message_read(&reader, request->body, &fields_of_job_config, false, job))
        return false;
    if (request->parameter)
        job->job_name = request->parameter;
    request->operation->input = (struct operation_input){.job = job, .body = request->body};
    return true;
}

/* A request that cannot be parsed has an error, but still takes a Route's step. */
static void parse(const struct request *request, enum wire_format format, struct reply *reply) {
    struct operation *op = request->operation;
    if (op->event.operation == OPERATION_STATUS) {
        op->input.variant = (unsigned)format * 2 + op->event.is_v3;
        op->input.is_uncached = request->trusted_origin != NULL;
    } else if (op->event.operation == OPERATION_START) {
        parse_start(request);
    } else if (op->event.operation != OPERATION_READY) {
        parse_crawl_or_scrape(request, reply);
    }
}

/* Where a client that gets 202 can ask again, or NULL. */
static const char *location_for(const struct request *request) {
    const struct operation *op = request->operation;
    if (op->input.selections.count && op->event.fault == FAULT_NONE)
        return url_of_selections(request, op->input.selections);
    return strcmp(request->method, "POST") != 0 ? request_url(request) : NULL;
}

static void write_ids(const struct request *request, enum wire_format format, struct reply *reply) {
    struct list tasks = request->operation->found;
    struct strings ids = {arena_array(request->call.arena, tasks.count, sizeof(char *)), 0};
    for (; ids.items && ids.count < tasks.count; ids.count++)
        ids.items[ids.count] = ((const wds_download_task *)tasks.items[ids.count])->id;
    message_write_list(reply->body, format, NULL, &ids);
    if (!ids.items)
        reply->body->failed = true;
}

static void write_result(const struct request *request, enum wire_format format,
                         struct reply *reply) {
    const struct operation *op = request->operation;
    enum operation_kind kind = op->event.operation;
    reply->content_type = message_content_type(format);
    if (format == WIRE_JSON_CAMEL)
        *request->settings->has_served_camel_case = true;
    if (kind != OPERATION_START)
        reply_header(reply, "Vary", "Accept");
    if (kind == OPERATION_STATUS)
        message_write_record(reply->body, format, &fields_of_status, &op->step.status,
                             op->event.is_v3 ? ALL_FIELDS : ~STATUS_FIELD(url));
    else if (kind == OPERATION_START && op->event.is_v3)
        write_ids(request, format, reply);
    else if (kind != OPERATION_SCRAPE)
        message_write_list(reply->body, format, &fields_of_task, &op->found);
    else if (request->route->traits & NAMED)
        message_write_list(reply->body, format, &fields_of_scrape_result, &op->found);
    else
        message_write_list(reply->body, format, NULL,
                           &((const struct scrape_result *)op->found.items[0])->values);
}

bool handler_get_health(const struct request *request, struct reply *reply) {
    (void)request;
    reply->content_type = PLAIN_TEXT;
    buffer_add(reply->body, "Healthy");
    return true;
}

static bool render(const struct request *request, enum wire_format format, struct reply *reply) {
    const struct operation *op = request->operation;
    if (op->scripted) {
        bool is_accepted = op->scripted->plan.http_code == MHD_HTTP_ACCEPTED;
        reply->error_code = 0;
        reply_as_scripted(reply, op->scripted, format, is_accepted ? location_for(request) : NULL);
        return true;
    }
    if (request->call.diag->count)
        return false;
    if (op->event.operation == OPERATION_READY)
        return handler_get_health(request, reply);
    if (op->event.outcome == OUTCOME_UNFINISHED) {
        const char *location = location_for(request);
        reply->code = MHD_HTTP_ACCEPTED;
        if (location)
            reply_header(reply, "Location", location);
    } else if (!op->cached_reply) {
        write_result(request, format, reply);
    }
    return true;
}

bool handler_perform(const struct request *request, struct reply *reply) {
    enum wire_format format = request_reply_format(request);
    if (!request->operation->has_begun)
        parse(request, format, reply);
    service_perform(&request->call);
    if (request->operation->state != OPERATION_PERFORMED)
        return true;
    return render(request, format, reply);
}
