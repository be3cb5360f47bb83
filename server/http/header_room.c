#include "server/http/header_room.h"

#include "server/stated_limits.h"

#include <microhttpd.h>

enum {
    FIELD_OVERHEAD = 64, /* libmicrohttpd's record of a header, a cookie or a query parameter */
    /* The status line, the headers that libmicrohttpd adds, and those of any ordinary reply. */
    USUAL_REPLY_BYTES = 1024
};

size_t header_room_left_by(const struct request *request) {
    enum MHD_ValueKind kinds = MHD_HEADER_KIND | MHD_COOKIE_KIND | MHD_GET_ARGUMENT_KIND;
    struct MHD_Connection *http = request->connection;
    size_t used =
        MHD_get_connection_info(http, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size;
    used += span_of(request_header(request, "Cookie")).length; /* it parses a copy */
    used += (size_t)MHD_get_connection_values(http, kinds, NULL, NULL) * FIELD_OVERHEAD;
    return used < MAX_HEADER_BYTES ? MAX_HEADER_BYTES - used : 0;
}

/* CORS may repeat the names of a step's headers. */
bool header_room_is_short(const struct request *request) {
    return request->header_room < 2 * MAX_REPLY_HEADER_BYTES + 2 * USUAL_REPLY_BYTES;
}

static size_t size_of_line(const char *name, const char *value) {
    return strlen(name) + strlen(value) + strlen(": \r\n");
}

static size_t size_of_headers(const struct reply *reply) {
    size_t size = USUAL_REPLY_BYTES;
    for (size_t i = 0; i < reply->header_count; i++)
        size += size_of_line(reply->headers[i].name, reply->headers[i].value);
    for (size_t i = 0; i < reply->scripted_headers.count; i++) {
        const wds_http_header *header = reply->scripted_headers.items[i];
        for (size_t v = 0; v < header->values.count; v++)
            size += size_of_line(header->name, header->values.items[v]);
    }
    return size;
}

bool header_room_check(const struct request *request, struct reply *reply) {
    if (size_of_headers(reply) <= request->header_room)
        return true;
    reply->outcome.code = MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE;
    return FAIL(request->call.diag,
                "the headers of the request and its reply are over the limit of %d KiB, in which "
                "cookies count twice",
                MAX_HEADER_BYTES / 1024);
}
