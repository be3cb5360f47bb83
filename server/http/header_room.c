#include "server/http/header_room.h"

#include "server/stated_limits.h"

#include <microhttpd.h>
#include <stdio.h>
#include <sys/socket.h>

enum {
    FIELD_OVERHEAD = 64, /* libmicrohttpd's record of a header or a query parameter */
    /* The status line, the headers that libmicrohttpd adds, and those of any ordinary reply. */
    USUAL_REPLY_BYTES = 1024
};

static const char no_cookies[] = "";

/* libmicrohttpd copies the first Cookie header and takes it apart, which we have no use for. If
 * that does not fit, version 0.9 sends a garbled 431. So an empty one comes first. */
void *header_room_on_target(void *context, const char *target, struct MHD_Connection *http) {
    (void)context, (void)target;
    MHD_set_connection_value(http, MHD_HEADER_KIND, "Cookie", no_cookies);
    return NULL;
}

bool header_room_added(const char *value) { return value == no_cookies; }

/* If a query's parameters do not fit, version 0.9 queues an error that it never sends. So ours goes
 * straight to the socket; under TLS, the connection can only be closed. */
void header_room_check_query(struct MHD_Connection *http) {
    static const char cause[] =
        "the query is over the limit of 24 KiB, counting 64 extra bytes for each parameter\n";
    if (!MHD_get_connection_info(http, MHD_CONNECTION_INFO_HTTP_STATUS))
        return;
    char reply[256];
    int size =
        snprintf(reply, sizeof reply,
                 "HTTP/1.1 414 URI Too Long\r\nConnection: close\r\nContent-Type: " PLAIN_TEXT
                 "\r\nContent-Length: %zu\r\n\r\n%s",
                 strlen(cause), cause);
    int socket = MHD_get_connection_info(http, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    if (!MHD_get_connection_info(http, MHD_CONNECTION_INFO_GNUTLS_SESSION))
        send(socket, reply, (size_t)size, MSG_NOSIGNAL);
    shutdown(socket, SHUT_RDWR);
}

size_t header_room_left_by(const struct request *request) {
    enum MHD_ValueKind kinds = MHD_HEADER_KIND | MHD_GET_ARGUMENT_KIND;
    struct MHD_Connection *http = request->connection;
    size_t used =
        MHD_get_connection_info(http, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size;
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
    reply->error_code = MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE;
    return FAIL_AS(request->call.diag, CAUSE_CAPACITY,
                   "the headers of the request and its reply are over the limit of %d KiB",
                   MAX_HEADER_BYTES / 1024);
}
