/* GET /_mock/requests. */
#include "server/http/handlers.h"

#include "server/service/journal.h"

#include <inttypes.h>
#include <stdio.h>

enum { DEFAULT_LIMIT = 1000 };

struct listing {
    const char *task; /* or NULL */
    int64_t limit, after;
    bool newest_first;

    struct emitter json;
    int64_t listed;
    uint64_t last_listed;
    bool has_more;
};

static bool read_query(struct listing *listing, const struct request *request) {
    const char *order;
    if (!request_query(&listing->task, request, "task") ||
        !request_query(&order, request, "order") ||
        !request_query_number(&listing->limit, request, "limit", 1) ||
        !request_query_number(&listing->after, request, "after", 0))
        return false;
    if (!order || ascii_same_word(order, "oldest"))
        return true;
    if (!ascii_same_word(order, "newest"))
        return FAIL(request->call.diag, "order must be oldest or newest, not \"%.60s\"", order);
    listing->newest_first = true;
    return true;
}

static void emit_request(struct emitter *json, const struct logged_request *request) {
    char text[OUTCOME_TEXT_SIZE];
    emit_open(json, '{');
    emit_int(emit_key(json, "Number"), (int64_t)request->number);
    write_json_date(emit_key(json, "Time"), request->time);
    emit_text(emit_key(json, "Method"), request->method);
    emit_text(emit_key(json, "Path"), request->path);
    emit_text(emit_key(json, "Task"), request->task);
    if (request->outcome.step == NOT_SET)
        emit_null(emit_key(json, "Step"));
    else
        emit_int(emit_key(json, "Step"), request->outcome.step);
    emit_text(emit_key(json, "Reply"), outcome_text(text, &request->outcome));
    emit_int(emit_key(json, "Code"), request->outcome.code);
    snprintf(text, sizeof text, "%016" PRIx64, request->number);
    emit_text(emit_key(json, "TraceId"), text);
    emit_close(json, '}');
}

static void list_if_wanted(void *context, const struct logged_request *request) {
    struct listing *listing = context;
    if (request->number <= (uint64_t)listing->after)
        return;
    if (listing->task && (!request->task || strcmp(request->task, listing->task) != 0))
        return;
    if (listing->listed == listing->limit) {
        listing->has_more = true;
        return;
    }
    emit_request(&listing->json, request);
    listing->listed++;
    listing->last_listed = request->number;
}

bool handler_get_requests(const struct request *request, struct reply *reply) {
    struct listing listing = {.limit = DEFAULT_LIMIT};
    struct emitter *json = &listing.json;
    if (!read_query(&listing, request))
        return false;
    *json = reply_json(reply);
    emit_open(emit_key(json, "Requests"), '[');
    uint64_t dropped =
        service_each_request(&request->call, listing.newest_first, list_if_wanted, &listing);
    emit_close(json, ']');
    emit_int(emit_key(json, "Dropped"), (int64_t)dropped);
    if (listing.has_more && !listing.newest_first)
        emit_int(emit_key(json, "Next"), (int64_t)listing.last_listed);
    else
        emit_null(emit_key(json, "Next"));
    emit_close(json, '}');
    return true;
}
