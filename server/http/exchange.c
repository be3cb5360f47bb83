#include "server/http/exchange.h"

#include "server/http/leaks.h"
#include "server/http/render.h"
#include "server/service/journal.h"
#include "server/service/start.h"

#include <stdio.h>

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

static void give_back_answer(struct connection *connection) {
    if (connection->exchange.answer)
        answer_give_back(&exchanges_of(connection)->spare_answer, connection->exchange.answer);
    connection->exchange.answer = NULL;
}

static enum MHD_Result send_or_drop(struct connection *connection) {
    struct exchange *exchange = &connection->exchange;
    if (exchange->plan.kind == STEP_DROP)
        return drop(connection, exchange->plan.drop);
    if (!exchange->response)
        return MHD_NO;
    return MHD_queue_response(connection->http, (unsigned)exchange->code, exchange->response);
}

/* A client that has stopped sending may have left, so it is not held to what the reply says. */
static void note_delivery(struct connection *connection) {
    const struct request *request = &connection->exchange.answer->request;
    const struct reply *reply = &connection->exchange.answer->reply;
    if (!reply->is_journalled || reply->outcome.drop)
        return;
    if (connection->is_half_closed) {
        if (reply->plan.delay_ms > 0)
            service_note_unheard(&request->call, request->number, true);
        return;
    }
    if (reply->started.count && !reply->is_spoiled)
        service_announce_tasks(&request->call, reply->started);
    if (connection->request_count == 1 && reply->task)
        leaks_note_first_reply(&exchanges_of(connection)->leaks, connection, &request->call,
                               reply->task);
}

static enum MHD_Result deliver(struct connection *connection) {
    struct exchange *exchange = &connection->exchange;
    if (connection->is_abandoned)
        return MHD_NO;
    if (exchange->plan.delay_ms > 0) {
        connection_delay_reply(connection, exchange->plan.delay_ms);
        exchange->plan.delay_ms = 0;
        return MHD_YES;
    }
    note_delivery(connection);
    enum MHD_Result result = send_or_drop(connection);
    give_back_answer(connection);
    return result;
}

/* Journals the request and renders its reply, even if the client has left by now. */
static void finish(struct connection *connection) {
    struct exchanges *all = exchanges_of(connection);
    struct exchange *exchange = &connection->exchange;
    struct request *request = &exchange->answer->request;
    struct reply *reply = &exchange->answer->reply;
    all->answered_count++;
    request->number = all->answered_count;
    dispatch_finish(request, reply);
    buffer_free(request->body_start);
    upload_end(exchange, &all->uploads);
    exchange->is_answered = true;
    exchange->code = reply->outcome.code;
    exchange->plan = reply->plan;
    if (reply->plan.kind != STEP_DROP)
        exchange->response = render_reply(&exchange->owns_response, reply, all->service);
}

/* These two run on a worker, while the connection is suspended. */
static void answer_in_turn(void *context) {
    struct connection *connection = context;
    struct answer *answer = connection->exchange.answer;
    dispatch_in_turn(&answer->request, &answer->reply);
    answer->request.body = (struct span){0};
    buffer_free(&connection->exchange.body); /* a large one takes milliseconds */
}

static void leave_worker(void *context) {
    struct connection *connection = context;
    loop_post(connection->all->loop, &connection->exchange.answer->on_return);
}

static void return_from_worker(void *context) {
    struct connection *connection = context;
    struct exchange *exchange = &connection->exchange;
    exchange->must_wait = exchange->answer->reply.run_again_ms > 0;
    if (exchange->must_wait)
        upload_end(exchange, &exchanges_of(connection)->uploads);
    else
        finish(connection);
    connection_resume(connection);
}

static enum MHD_Result send_to_worker(struct connection *connection) {
    struct answer *answer = connection->exchange.answer;
    const struct call *call = &answer->request.call;
    answer->on_return = (struct loop_call){.run = return_from_worker, .context = connection};
    answer->work = (struct work){.link.key = answer->request.turn,
                                 .run = answer_in_turn,
                                 .done = leave_worker,
                                 .context = connection};
    if (!service_submit(call->service, &answer->work, call->diag)) {
        answer->reply.has_failed = true;
        finish(connection);
        return deliver(connection);
    }
    upload_hand_over(&connection->exchange, &exchanges_of(connection)->uploads);
    connection_suspend(connection);
    return MHD_YES;
}

/* For a handler that has not run yet, or had no reply. */
static enum MHD_Result wait_or_run_again(struct connection *connection) {
    struct exchange *exchange = &connection->exchange;
    if (connection->is_abandoned)
        return MHD_NO;
    if (!exchange->must_wait)
        return send_to_worker(connection);
    exchange->must_wait = false;
    connection_hold(connection, exchange->answer->reply.run_again_ms);
    return MHD_YES;
}

static enum MHD_Result answer_request(struct connection *connection, const char *method,
                                      const char *path) {
    struct exchanges *all = exchanges_of(connection);
    struct exchange *exchange = &connection->exchange;
    exchange->answer = answer_take(&all->spare_answer);
    if (!exchange->answer)
        return MHD_NO;
    struct request *request = &exchange->answer->request;
    struct reply *reply = &exchange->answer->reply;
    request->connection = connection->http;
    request->settings = &all->settings;
    request->call.service = all->service;
    request->call.request = (struct request_mark){connection->number, all->answered_count};
    request->method = method;
    request->is_http_1_0 = exchange->is_http_1_0;
    request_read_target(request, path);
    request_set_body(request, span_of_buffer(&exchange->body));
    if (connection->is_surplus)
        reply_header(reply, "Connection", "close");

    dispatch_begin(request, exchange->refusal, reply);
    if (!reply->needs_turn)
        finish(connection);
    /* Suspended within this call, the connection would be read again when it resumes, and closed if
     * its client has stopped sending. So wait for the next call, which comes at once. */
    if (reply->needs_turn || exchange->plan.delay_ms > 0)
        return MHD_YES;
    return deliver(connection);
}

/* Called when the headers have come. */
static enum MHD_Result begin_request(struct connection *connection, const char *method,
                                     const char *path, const char *version) {
    struct exchanges *all = exchanges_of(connection);
    handshakes_end(&all->handshakes, connection);
    leaks_note_reuse(&all->leaks, connection);
    connection->request_count++;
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
    struct exchanges *all = context;
    if (!*state) {
        *state = MHD_get_connection_info(http, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
        return *state ? begin_request(*state, method, path, version) : MHD_NO;
    }
    struct connection *connection = *state;
    struct exchange *exchange = &connection->exchange;
    if (*upload_size) {
        upload_add(connection, &all->uploads, (struct span){upload, *upload_size});
        *upload_size = 0;
        if (upload_must_pause(exchange, &all->uploads))
            connection_pause(connection);
        return MHD_YES;
    }
    if (exchange->is_answered)
        return deliver(connection);
    if (exchange->answer)
        return wait_or_run_again(connection);
    upload_check_whole(exchange);
    return answer_request(connection, method, path);
}

static void end_request(struct connection *connection) {
    struct exchange *exchange = &connection->exchange;
    struct reply *reply = exchange->answer ? &exchange->answer->reply : NULL;
    if (reply && reply->run_again_ms && !exchange->is_answered) {
        reply->outcome = (struct outcome){.drop = "left while held", .step = NOT_SET};
        finish(connection);
    } else if (reply && reply->is_journalled && !reply->outcome.drop) {
        const struct request *request = &exchange->answer->request;
        service_note_unheard(&request->call, request->number, false);
    }
    upload_end(exchange, &exchanges_of(connection)->uploads);
    give_back_answer(connection);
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

/* NULL without memory. */
static struct connection *open_connection(struct exchanges *all, struct MHD_Connection *http) {
    struct connection *connection = connection_open(&all->connections, http);
    if (!connection)
        return NULL;
    departures_watch(&all->departures, connection);
    if (all->settings.tls)
        handshakes_begin(&all->handshakes, connection);
    return connection;
}

void exchange_on_connection(void *context, struct MHD_Connection *http, void **state,
                            enum MHD_ConnectionNotificationCode what) {
    struct exchanges *all = context;
    if (what == MHD_CONNECTION_NOTIFY_STARTED) {
        *state = open_connection(all, http);
    } else if (*state) {
        end_request(*state);
        handshakes_end(&all->handshakes, *state);
        leaks_note_close(&all->leaks, *state);
        departures_forget(&all->departures, *state);
        connection_close(*state);
    }
}
