#include "server/http/exchange.h"

#include "server/http/render.h"
#include "server/stated_limits.h"
#include "util/text/numbers.h"

#define LONGEST_DRAINED (1024 * MIB)
#define ALWAYS_ACCEPTED (MIB / 16)

static const struct refusal too_large = {413, "the request body is over the limit of 64 MiB"};
static const struct refusal too_busy = {
    503, "the bodies now being uploaded are over the limit of 256 MiB in all; try again"};
static const struct refusal no_memory = {500, "out of memory"};

static void drop_body(struct exchanges *all, struct connection *connection) {
    all->uploading_bytes -= connection->body.size;
    buffer_free(&connection->body);
}

/* A reply cannot be queued in the middle of an upload, so a refused body is read and thrown away.
 */
static void take_upload(struct exchanges *all, struct connection *connection, const char *bytes,
                        size_t size) {
    size_t total = connection->body.size + size;
    if (connection->refusal.code)
        return;
    if (total > MAX_BODY_BYTES)
        connection->refusal = too_large;
    else if (total > ALWAYS_ACCEPTED && all->uploading_bytes + size > MAX_UPLOADING_BYTES)
        connection->refusal = too_busy;
    else if (!buffer_reserve(&connection->body, size))
        connection->refusal = no_memory;
    if (connection->refusal.code) {
        drop_body(all, connection);
        return;
    }
    buffer_append(&connection->body, bytes, size);
    all->uploading_bytes += size;
}

/* SO_LINGER would give a FIN, as libmicrohttpd shuts the socket down first. This gives a reset. */
static void reset_socket(int socket) {
    struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    (void)connect(socket, &nowhere, sizeof nowhere);
}

/* MHD_NO closes the connection. */
static enum MHD_Result deliver(struct exchanges *all, struct connection *connection) {
    if (connection->was_left)
        return MHD_NO;
    if (connection->plan.kind != STEP_DROP)
        return connection->response
                   ? MHD_queue_response(connection->http, (unsigned)connection->code,
                                        connection->response)
                   : MHD_NO;
    if (connection->plan.drop == DROP_HANG) {
        connection_hold(&all->connections, connection, NEVER);
        return MHD_YES;
    }
    if (connection->plan.drop == DROP_RESET)
        reset_socket(connection->socket);
    return MHD_NO;
}

static void clear_scratch(struct buffer *buffer) {
    if (buffer->capacity > MIB || buffer->failed)
        buffer_free(buffer);
    buffer->size = 0;
}

static enum MHD_Result answer(struct exchanges *all, struct connection *connection,
                              const char *method, const char *path) {
    struct diagnostics diag = {0};
    struct request request = {connection->http,
                              &all->settings,
                              {all->world, NULL, &all->arena, &diag},
                              .method = method,
                              .path = path,
                              .body = {buffer_text(&connection->body), connection->body.size}};
    struct reply reply = {.body = &all->body, .warnings = &all->warnings};
    enum MHD_Result result = MHD_YES;
    bool is_cached = false;
    if (connection->is_surplus)
        reply_header(&reply, "Connection", "close");

    pthread_mutex_lock(all->state_lock);
    dispatch(&request, connection->refusal, &reply);
    struct MHD_Response *response =
        reply.plan.kind == STEP_DROP ? NULL : render_reply(&reply, &all->world->cache, &is_cached);
    /* Queued under the lock, since another thread's change may evict it. */
    if (is_cached)
        result = MHD_queue_response(connection->http, (unsigned)reply.outcome.code, response);
    pthread_mutex_unlock(all->state_lock);

    drop_body(all, connection);
    arena_clear(&all->arena);
    clear_scratch(&all->body);
    clear_scratch(&all->warnings);
    connection->is_answered = true;
    if (is_cached)
        return result;
    connection->response = response;
    connection->code = reply.outcome.code;
    connection->plan = reply.plan;
    if (reply.plan.delay_ms <= 0)
        return deliver(all, connection);
    all->connections.now_ms = monotonic_ms();
    connection_hold(&all->connections, connection, reply.plan.delay_ms);
    return MHD_YES;
}

/* Whether to answer before the body comes. That closes the connection, so it is for refusals only;
 * and a client that is already sending might never see the answer, so its body is drained first. */
static bool refuses_at_once(struct exchanges *all, struct connection *connection) {
    if (connection->is_surplus) {
        connection->refusal = (struct refusal){503, all->surplus_reason};
        return true;
    }
    const char *declared =
        MHD_lookup_connection_value(connection->http, MHD_HEADER_KIND, "Content-Length");
    int64_t length = 0;
    if (!declared ||
        (number_parse_whole(&length, span_of(declared)) && length <= (int64_t)MAX_BODY_BYTES))
        return false;
    connection->refusal = too_large;
    return length == 0 || length > (int64_t)LONGEST_DRAINED ||
           MHD_lookup_connection_value(connection->http, MHD_HEADER_KIND, "Expect");
}

enum MHD_Result on_request(void *context, struct MHD_Connection *http, const char *path,
                           const char *method, const char *version, const char *upload,
                           size_t *upload_size, void **state) {
    (void)version;
    struct exchanges *all = context;
    struct connection *connection = *state;
    if (!connection) {
        *state = connection =
            MHD_get_connection_info(http, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
        if (!connection)
            return MHD_NO;
        return refuses_at_once(all, connection) ? answer(all, connection, method, path) : MHD_YES;
    }
    if (*upload_size) {
        take_upload(all, connection, upload, *upload_size);
        *upload_size = 0;
        return MHD_YES;
    }
    return connection->is_answered ? deliver(all, connection)
                                   : answer(all, connection, method, path);
}

static void end_request(struct exchanges *all, struct connection *connection) {
    drop_body(all, connection);
    if (connection->response)
        MHD_destroy_response(connection->response);
    connection->response = NULL;
    connection->refusal = (struct refusal){0};
    connection->is_answered = false;
}

void on_request_end(void *context, struct MHD_Connection *http, void **state,
                    enum MHD_RequestTerminationCode why) {
    (void)http, (void)why;
    struct exchanges *all = context;
    if (!*state)
        return;
    end_request(all, *state);
    connection_touch(&all->connections, *state);
    *state = NULL;
}

void on_connection(void *context, struct MHD_Connection *http, void **state,
                   enum MHD_ConnectionNotificationCode what) {
    struct exchanges *all = context;
    if (what == MHD_CONNECTION_NOTIFY_STARTED) {
        *state = connection_open(&all->connections, http);
    } else if (*state) {
        end_request(all, *state);
        connection_close(&all->connections, *state);
    }
}
