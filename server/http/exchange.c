#include "server/http/exchange.h"

#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>

/* A request and its reply, with all the memory that they use, so that they can go to a worker and
 * come back. */
struct request_context {
    struct request request;
    struct reply reply;
    struct operation operation;
    struct diagnostics diag;
    struct arena arena;
    struct buffer body, warnings; /* of the reply */
    struct buffer texts;          /* of the request */

    struct work work;
    struct loop_call on_return;
};

static struct exchanges *exchanges_of(const struct connection *connection) {
    return CONTAINER_OF(connection->all, struct exchanges, connections);
}

/* SO_LINGER would give a FIN, as libmicrohttpd shuts the socket down first. This gives a reset. */
static void reset_socket(int socket) {
    struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    (void)connect(socket, &nowhere, sizeof nowhere);
}

/* Here and below, MHD_NO closes the connection. */
static enum MHD_Result drop(struct connection *connection, enum drop_kind kind) {
    if (kind == DROP_HANG) {
        connection_hold(connection, NEVER);
        return MHD_YES;
    }
    if (kind == DROP_RESET)
        reset_socket(connection->socket);
    return MHD_NO;
}

/* NULL without memory. */
static struct request_context *take_context(struct exchanges *all) {
    struct request_context *context = all->spare ? all->spare : calloc(1, sizeof *context);
    all->spare = NULL;
    if (!context)
        return NULL;
    memset(&context->diag, 0, offsetof(struct diagnostics, first) + 1);
    context->operation = (struct operation){0};
    context->reply = (struct reply){.body = &context->body, .warnings = &context->warnings};
    context->request =
        (struct request){.call = {all->service, .arena = &context->arena, .diag = &context->diag},
                         .operation = &context->operation,
                         .settings = &all->settings,
                         .texts = &context->texts};
    return context;
}

static void clear_buffer(struct buffer *buffer) {
    if (buffer->capacity > MIB || buffer->failed)
        buffer_free(buffer);
    buffer->size = 0;
}

void exchanges_free(struct exchanges *all) {
    struct request_context *context = all->spare;
    if (!context)
        return;
    arena_free(&context->arena);
    buffer_free(&context->body);
    buffer_free(&context->warnings);
    buffer_free(&context->texts);
    free(context);
}

static void give_back_context(struct connection *connection) {
    struct exchanges *all = exchanges_of(connection);
    struct request_context *context = connection->exchange.context;
    if (!context)
        return;
    connection->exchange.context = NULL;
    service_release(&context->operation);
    arena_clear(&context->arena);
    clear_buffer(&context->body);
    clear_buffer(&context->warnings);
    clear_buffer(&context->texts);
    exchanges_free(all);
    all->spare = context;
}

static enum MHD_Result send_or_drop(struct connection *connection) {
    const struct request_context *context = connection->exchange.context;
    struct MHD_Response *response = connection->exchange.response;
    if (context->operation.delivery.kind == STEP_DROP)
        return drop(connection, context->operation.delivery.drop);
    if (!response)
        return MHD_NO;
    return MHD_queue_response(connection->http, (unsigned)context->reply.code, response);
}

/* A client that has stopped sending may have left, so it is not held to what the reply says. */
static void note_delivery(struct connection *connection) {
    const struct call *call = &connection->exchange.context->request.call;
    if (!call->operation || call->operation->event.drop)
        return;
    if (!connection->is_half_closed)
        service_reply_sent(call, connection->request_count == 1 ? &connection->history : NULL,
                           connection->all->last_number);
    else if (call->operation->delivery.delay_ms > 0)
        service_client_disconnected(call, true);
}

static enum MHD_Result deliver(struct connection *connection) {
    struct exchange *exchange = &connection->exchange;
    if (connection->is_abandoned || !exchange->context)
        return MHD_NO;
    if (exchange->must_wait) {
        exchange->must_wait = false;
        connection_delay_reply(connection, exchange->context->operation.delivery.delay_ms);
        return MHD_YES;
    }
    note_delivery(connection);
    enum MHD_Result result = send_or_drop(connection);
    give_back_context(connection);
    return result;
}

/* For a reply that is finished, even if its client has left by now. */
static void render(struct connection *connection) {
    struct exchange *exchange = &connection->exchange;
    struct request_context *context = exchange->context;
    struct call call = context->request.call;
    call.operation = &context->operation;
    upload_end(connection);
    exchange->is_answered = true;
    exchange->must_wait = context->operation.delivery.delay_ms > 0;
    /* The reply may be delayed for long, and the start of the body is no longer needed. */
    if (exchange->must_wait)
        buffer_free(&context->texts);
    if (context->operation.delivery.kind != STEP_DROP)
        exchange->response = reply_render(&exchange->owns_response, &context->reply, &call);
}

/* These two run on a worker, while the connection is suspended. */
static void answer_in_turn(void *suspended) {
    struct connection *connection = suspended;
    struct request_context *context = connection->exchange.context;
    dispatch_in_turn(&context->request, &context->reply);
    context->request.body = (struct span){0};
    buffer_free(&connection->exchange.body); /* a large one takes milliseconds */
}

static void leave_worker(void *suspended) {
    struct connection *connection = suspended;
    loop_post(connection->all->loop, &connection->exchange.context->on_return);
}

static void return_from_worker(void *suspended) {
    struct connection *connection = suspended;
    struct exchange *exchange = &connection->exchange;
    exchange->must_wait = exchange->context->operation.state == OPERATION_WAITS;
    if (exchange->must_wait)
        upload_end(connection);
    else
        render(connection);
    connection_resume(connection);
}

static enum MHD_Result send_to_worker(struct connection *connection) {
    struct request_context *context = connection->exchange.context;
    const struct call *call = &context->request.call;
    context->on_return = (struct loop_call){.run = return_from_worker, .context = connection};
    context->work = (struct work){.link.key = context->request.turn,
                                  .run = answer_in_turn,
                                  .done = leave_worker,
                                  .context = connection};
    if (!service_submit(call->service, &context->work, call->diag)) {
        dispatch_give_up(&context->request, &context->reply);
        render(connection);
        return deliver(connection);
    }
    upload_hand_over(connection);
    connection_suspend(connection);
    return MHD_YES;
}

/* For a request that has no reply yet. */
static enum MHD_Result wait_or_run_again(struct connection *connection) {
    struct exchange *exchange = &connection->exchange;
    if (connection->is_abandoned)
        return MHD_NO;
    if (!exchange->must_wait)
        return send_to_worker(connection);
    exchange->must_wait = false;
    connection_hold(connection, OPERATION_WAIT_MS);
    return MHD_YES;
}

/* NULL on the server's main port. */
static const char *tenant_of_port(const struct connection *connection, struct arena *arena) {
    const struct exchanges *all = exchanges_of(connection);
    struct sockaddr_in6 own = {0}; /* an IPv4 address has its port in the same place */
    socklen_t size = sizeof own;
    if (!all->has_tenant_ports || getsockname(connection->socket, (struct sockaddr *)&own, &size))
        return NULL;
    int port = ntohs(own.sin6_port);
    return port == all->settings.port ? NULL : arena_format(arena, TENANT_OF_PORT, port);
}

static enum MHD_Result answer_request(struct connection *connection, const char *method,
                                      const char *path) {
    struct exchange *exchange = &connection->exchange;
    struct request_context *context = take_context(exchanges_of(connection));
    if (!context)
        return MHD_NO;
    exchange->context = context;
    struct request *request = &context->request;
    request->connection = connection->http;
    request->call.tenant = tenant_of_port(connection, &context->arena);
    request->method = method;
    request->is_http_1_0 = exchange->is_http_1_0;
    request->body = span_of_buffer(&exchange->body);
    request_read_target(request, path);
    context->operation.event.connection = connection->number;
    if (connection->is_surplus)
        reply_header(&context->reply, "Connection", "close");

    dispatch_begin(request, exchange->refusal, &context->reply);
    if (context->operation.state == OPERATION_PERFORMED)
        render(connection);
    /* Suspended within this call, the connection would be read again when it resumes, and closed if
     * its client has stopped sending. So wait for the next call, which comes at once. */
    if (!exchange->is_answered || exchange->must_wait)
        return MHD_YES;
    return deliver(connection);
}

/* Called when the headers have come. */
static enum MHD_Result begin_request(struct connection *connection, const char *method,
                                     const char *path, const char *version) {
    struct exchanges *all = exchanges_of(connection);
    connection_begin_request(connection);
    service_connection_moved_on(all->service, &connection->history, false);
    connection->exchange.is_http_1_0 = strcmp(version, MHD_HTTP_VERSION_1_0) == 0;
    if (connection->is_surplus) {
        snprintf(all->surplus_reason, sizeof all->surplus_reason,
                 "the limit of %zu connections is reached", all->connections.limit);
        connection->exchange.refusal = (struct refusal){503, all->surplus_reason};
        return answer_request(connection, method, path);
    }
    if (upload_begin(&connection->exchange, connection->http))
        return answer_request(connection, method, path);
    return MHD_YES;
}

enum MHD_Result exchange_on_request(void *context, struct MHD_Connection *http, const char *path,
                                    const char *method, const char *version, const char *upload,
                                    size_t *upload_size, void **state) {
    (void)context;
    if (!*state) {
        *state = MHD_get_connection_info(http, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
        return *state ? begin_request(*state, method, path, version) : MHD_NO;
    }
    struct connection *connection = *state;
    struct exchange *exchange = &connection->exchange;
    if (*upload_size) {
        upload_add(connection, (struct span){upload, *upload_size});
        *upload_size = 0;
        return MHD_YES;
    }
    if (exchange->is_answered)
        return deliver(connection);
    if (exchange->context)
        return wait_or_run_again(connection);
    upload_check_whole(exchange);
    return answer_request(connection, method, path);
}

static void end_request(struct connection *connection) {
    struct exchange *exchange = &connection->exchange;
    struct request_context *context = exchange->context;
    const struct operation *op = context ? context->request.call.operation : NULL;
    if (op && op->state == OPERATION_WAITS)
        dispatch_give_up(&context->request, &context->reply);
    else if (op && exchange->is_answered && !op->event.drop)
        service_client_disconnected(&context->request.call, false);
    upload_end(connection);
    give_back_context(connection);
    if (exchange->response && exchange->owns_response)
        MHD_destroy_response(exchange->response);
    *exchange = (struct exchange){0};
}

void exchange_on_request_end(void *context, struct MHD_Connection *http, void **state,
                             enum MHD_RequestTerminationCode why) {
    (void)context;
    (void)http;
    (void)why;
    if (!*state)
        return;
    end_request(*state);
    connection_touch(*state);
    *state = NULL;
}

void exchange_on_connection(void *context, struct MHD_Connection *http, void **state,
                            enum MHD_ConnectionNotificationCode what) {
    struct exchanges *all = context;
    struct connection *connection = *state;
    if (what == MHD_CONNECTION_NOTIFY_STARTED) {
        *state = connection_open(&all->connections, http);
    } else if (connection) {
        end_request(connection);
        service_connection_moved_on(all->service, &connection->history, true);
        connection_close(connection);
    }
}
