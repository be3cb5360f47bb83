/* GET /_mock/requests. */
#include "server/http/handlers.h"

#include "server/service/journal.h"

#include <stdio.h>

enum { DEFAULT_LIMIT = 1000 };

struct listing {
    struct request_filter filter;
    int64_t limit;

    struct emitter json;
    int64_t listed;
    uint64_t last_listed;
    bool has_more;
};

static bool read_query(struct listing *listing, const struct request *request) {
    const char *order;
    int64_t after = 0;
    int64_t before = 0;
    if (!request_query(&listing->filter.task, request, "task") ||
        !request_query(&order, request, "order") ||
        !request_query_number(&listing->limit, request, "limit", 1) ||
        !request_query_number(&after, request, "after", 0) ||
        !request_query_number(&before, request, "before", 1))
        return false;
    listing->filter.after = (uint64_t)after;
    listing->filter.before = (uint64_t)before;
    if (!order || ascii_same_word(order, "oldest"))
        return true;
    if (!ascii_same_word(order, "newest"))
        return FAIL(request->call.diag, "order must be oldest or newest, not \"%.60s\"", order);
    listing->filter.newest_first = true;
    return true;
}

static void emit_step(struct emitter *json, int32_t step) {
    if (step == NOT_SET)
        emit_null(json);
    else
        emit_int(json, step);
}

static void emit_headers(struct emitter *json, struct span headers) {
    const char *name, *value;
    emit_open(json, '{');
    while (outcome_next_header(&headers, &name, &value))
        emit_text(emit_any_key(json, name), value);
    emit_close(json, '}');
}

static void emit_request(struct emitter *json, const struct logged_request *request) {
    const struct request_facts *facts = &request->facts;
    char text[OUTCOME_TEXT_SIZE];
    emit_open(json, '{');
    emit_int(emit_key(json, "Number"), (int64_t)facts->number);
    write_json_date(emit_key(json, "Time"), facts->time);
    emit_text(emit_key(json, "Method"), request->method);
    emit_text(emit_key(json, "Path"), request->path);
    emit_text(emit_key(json, "Task"), request->task);
    emit_step(emit_key(json, "Step"), facts->outcome.step);
    emit_text(emit_key(json, "Reply"), outcome_text(text, &facts->outcome));
    emit_int(emit_key(json, "Code"), facts->outcome.code);
    snprintf(text, sizeof text, TRACE_ID_FORMAT, facts->number);
    emit_text(emit_key(json, "TraceId"), text);
    emit_step(emit_key(json, "RouteStep"), facts->route_step);
    emit_int(emit_key(json, "Connection"), (int64_t)facts->connection);
    emit_text(emit_key(json, "Query"), request->query);
    emit_headers(emit_key(json, "Headers"), request->headers);
    emit_text(emit_key(json, "Body"), request->body);
    emit_int(emit_key(json, "BodyBytes"), facts->body_size);
    emit_close(json, '}');
}

static bool list_request(void *context, const struct logged_request *request) {
    struct listing *listing = context;
    listing->has_more = listing->listed == listing->limit;
    if (listing->has_more)
        return false;
    emit_request(&listing->json, request);
    listing->listed++;
    listing->last_listed = request->facts.number;
    return true;
}

bool handler_get_requests(const struct request *request, struct reply *reply) {
    struct listing listing = {.limit = DEFAULT_LIMIT};
    struct emitter *json = &listing.json;
    uint64_t dropped;
    if (!read_query(&listing, request))
        return false;
    *json = reply_json(reply);
    emit_open(emit_key(json, "Requests"), '[');
    if (!service_each_request(&dropped, &request->call, listing.filter, list_request, &listing))
        return false;
    emit_close(json, ']');
    emit_int(emit_key(json, "Dropped"), (int64_t)dropped);
    if (listing.has_more && !listing.filter.newest_first)
        emit_int(emit_key(json, "Next"), (int64_t)listing.last_listed);
    else
        emit_null(emit_key(json, "Next"));
    emit_close(json, '}');
    return true;
}
