/* libwdsclient and the programs' command lines, by the cases in tests/cases.
 *
 * An input's first line says what to do. Each further line is a reply of a server on a real socket,
 * and the last is repeated:
 *   202|Location: /a|body     a code, any headers, and a body
 *   3 times 503|              the same reply to three requests
 *   close, reset, hang, cut   no reply, or half of one
 * The output starts with the requests that the server got. */
#include "tests/support/cases.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* The library's time passes only while it sleeps, so its pauses can be read and take no time. These
 * two are hidden, and so replace the C library's for no other library. */
static int64_t now_ns;
static struct buffer pauses;

int clock_gettime(clockid_t clock, struct timespec *now) {
    *now = (struct timespec){now_ns / 1000000000, now_ns % 1000000000};
    return 0;
}

int nanosleep(const struct timespec *pause, struct timespec *left) {
    now_ns += pause->tv_sec * 1000000000 + pause->tv_nsec + 1000;
    buffer_format(&pauses, " %.3g", (double)pause->tv_sec + (double)pause->tv_nsec / 1e9);
    return 0;
}

struct server {
    const struct test_case *test;
    int socket;
    pthread_t thread;
    char address[64];
    char *words[16]; /* of the input's first line; the last is NULL */
    struct arena arena;
    struct span replies;
    const char *last_request;
    int repeats;
};

static bool has_option(const struct test_case *test, const char *word) {
    return strstr(test->option, word);
}

static void end_request_line(struct server *server) {
    if (server->repeats > 1)
        fprintf(server->test->out, " (%d times)", server->repeats);
    if (server->repeats > 0)
        fputc('\n', server->test->out);
    server->repeats = 0;
}

/* The option "headers" shows those too, and "quiet" shows no request. */
static void print_request(struct server *server, const char *text, const char *body) {
    struct buffer line = {0};
    struct span rest = {text, body - text}, header;
    buffer_append(&line, text, strstr(text, " HTTP/") - text);
    span_split(&rest, '\n', &header);
    while (has_option(server->test, "headers") && span_split(&rest, '\n', &header))
        if (span_trim(header).length && !span_starts_with(header, "Host"))
            buffer_format(&line, "|%.*s", SPAN_ARGS(span_trim(header)));
    buffer_format(&line, "%s%s", *body ? " " : "", body);
    const char *request = arena_take(&server->arena, &line);
    if (has_option(server->test, "quiet"))
        return;
    if (!server->repeats || strcmp(request, server->last_request) != 0) {
        end_request_line(server);
        fputs(request, server->test->out);
    }
    server->last_request = request;
    server->repeats++;
}

static void read_request(struct server *server, int connection) {
    char text[4096] = "", *end = NULL, *length = NULL;
    size_t size = 0;
    while (!end || (length && strlen(end + 4) < strtoul(strchr(length, ' '), NULL, 10))) {
        ssize_t count = read(connection, text + size, sizeof text - size - 1);
        if (count <= 0)
            return;
        size += count;
        end = strstr(text, "\r\n\r\n");
        length = strstr(text, "Content-Length: ");
    }
    print_request(server, text, end + 4);
}

static void send_reply(int connection, struct span reply) {
    struct buffer text = {0};
    struct span part;
    if (span_is(reply, "reset")) {
        setsockopt(connection, SOL_SOCKET, SO_LINGER, &(struct linger){1}, sizeof(struct linger));
    } else if (span_is(reply, "hang")) {
        recv(connection, &(char){0}, 1, 0);
    } else if (span_is(reply, "cut")) {
        buffer_add(&text, "HTTP/1.1 500 \r\nContent-Length: 8\r\n\r\nhalf");
    } else if (!span_is(reply, "close")) {
        buffer_add(&text, "HTTP/1.1 ");
        while (span_split(&reply, '|', &part) && reply.start)
            buffer_format(&text, "%.*s \r\n", SPAN_ARGS(part));
        buffer_format(&text, "Connection: close\r\n\r\n%.*s", SPAN_ARGS(part));
    }
    send(connection, text.data, text.size, MSG_NOSIGNAL);
    buffer_free(&text);
}

static void *serve(void *context) {
    struct server *server = context;
    struct span reply = span_of("close");
    for (int connection, times = 0; (connection = accept(server->socket, NULL, NULL)) >= 0;
         times--) {
        if (times <= 0 && server->replies.start) {
            span_split(&server->replies, '\n', &reply);
            char *end;
            times = (int)strtol(reply.start, &end, 10);
            if (span_starts_with(span_of(end), " times "))
                reply = span_from(reply, end + strlen(" times ") - reply.start);
            else
                times = 1;
        }
        read_request(server, connection);
        send_reply(connection, reply);
        close(connection);
    }
    return NULL;
}

/* In the first line's words, SERVER is the server's address, and '' is an empty word. */
static void start_server(struct server *server, const struct test_case *test) {
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    *server = (struct server){test, socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0),
                              .replies = test->input};
    assert_int_equal(bind(server->socket, (struct sockaddr *)&address, size), 0);
    getsockname(server->socket, (struct sockaddr *)&address, &size);
    snprintf(server->address, sizeof server->address, "wds://%s127.0.0.1:%d",
             has_option(test, "headers") ? "u:p@" : "", ntohs(address.sin_port));
    struct span line, word;
    span_split(&server->replies, '\n', &line);
    for (char **next = server->words; span_split(&line, ' ', &word); next++) {
        *next = span_copy(&server->arena, span_is(word, "''") ? span_of("") : word);
        if (span_is_exactly(word, "SERVER"))
            *next = server->address;
    }
    /* With no replies, the port refuses connections. */
    if (server->replies.start)
        listen(server->socket, 16);
    assert_int_equal(pthread_create(&server->thread, NULL, serve, server), 0);
}

static void stop_server(struct server *server) {
    shutdown(server->socket, SHUT_RDWR);
    pthread_join(server->thread, NULL);
    close(server->socket);
    end_request_line(server);
    arena_free(&server->arena);
}

static void add_state(void *result, const wds_status *status) {
    buffer_format(result, " %s", wds_state_name(status->state));
}

/* The words are: ready; status; wait [TIMEOUT FIRST_PAUSE MAX_PAUSE]; start JOB URL...; crawl or
 * scrape SELECTOR [ATTRIBUTE]. */
static wds_error_kind make_call(struct buffer *result, wds_client *client, char **words,
                                wds_error *error) {
    static const wds_download_task task = {.id = "a/b"};
    wds_wait_options options = {WDS_WAIT_OPTIONS_VERSION, .on_change = add_state,
                                .context = result};
    double *const numbers[] = {&options.timeout_sec, &options.first_pause_sec,
                               &options.max_pause_sec};
    size_t count = 0;
    for (; words[count + 1]; count++)
        *numbers[count % 3] = strtod(words[count + 1], NULL);
    wds_status *status = NULL;
    wds_task_list *tasks = NULL;
    wds_string_list *values = NULL;
    wds_error_kind kind;
    if (strcmp(words[0], "ready") == 0)
        kind = wds_server_ready(client, error);
    else if (strcmp(words[0], "status") == 0)
        kind = wds_task_status(&status, client, &task, error);
    else if (strcmp(words[0], "wait") == 0)
        kind = wds_task_wait(&status, client, &task, &options, error);
    else if (strcmp(words[0], "start") == 0)
        kind = wds_job_start(&tasks, client, words[1], (const char **)words + 2, count - 1, error);
    else if (strcmp(words[0], "crawl") == 0)
        kind = wds_task_crawl(&tasks, client, &task, words[1], words[2], error);
    else
        kind = wds_task_scrape(&values, client, &task, words[1], words[2], error);
    if (status)
        add_state(result, status);
    for (size_t i = 0; tasks && i < tasks->count; i++)
        buffer_format(result, " %s=%s", tasks->items[i]->id, tasks->items[i]->url);
    for (size_t i = 0; values && i < values->count; i++)
        buffer_format(result, " <%s>", values->items[i]);
    assert_true(!values || values->items);
    wds_status_free(status);
    wds_task_list_free(tasks);
    wds_string_list_free(values);
    return kind;
}

/* The options "v1", "v2", "xml" and "hurried" set up the client. "details" shows all of an error.
 */
static void call(const struct test_case *test) {
    static const char *const kinds[] = {"OK",  "ARGUMENT", "MEMORY",    "TASK", "CONNECT",
                                        "TLS", "TIMEOUT",  "TRANSPORT", "HTTP", "REPLY"};
    struct server server;
    struct buffer result = {0};
    wds_client *client;
    wds_error error;
    wds_client_options options = {WDS_CLIENT_OPTIONS_VERSION, .xml = has_option(test, "xml"),
                                  .api = has_option(test, "v1") + 2 * has_option(test, "v2"),
                                  .tenant = has_option(test, "headers") ? "é" : NULL,
                                  .timeout_sec = has_option(test, "hurried") ? 0.01 : 0};
    start_server(&server, test);
    assert_int_equal(wds_client_new(&client, server.address, &options, NULL), WDS_OK);
    wds_error_kind kind = make_call(&result, client, server.words, &error);
    wds_client_free(client);
    stop_server(&server);
    assert_int_equal(error.kind, kind);
    if (pauses.size)
        fprintf(test->out, "pauses:%s\n", buffer_text(&pauses));
    fprintf(test->out, "%s%s%s%s\n", kinds[kind], buffer_text(&result), kind ? ": " : "",
            error.message);
    if (has_option(test, "details"))
        fprintf(test->out, "%d, %g s, <%s>, <%s>", error.http_code, error.retry_after_sec,
                error.body, error.trace_id);
    buffer_free(&result);
    buffer_free(&pauses);
}

/* Runs the first line, whose words before the program's name are its environment. Shows its stdout
 * and stderr as one text, and an exit code that is not 0. */
static void program(const struct test_case *test) {
    struct server server;
    struct buffer printed = {0};
    char path[1000], bytes[4096], *environment[4] = {0};
    int ends[2], status;
    pid_t child;
    start_server(&server, test);
    char **words = server.words;
    for (char **next = environment; strchr(*words, '='); words++)
        *next++ = *words;
    snprintf(path, sizeof path, "%s/%s", getenv("BUILD") ? getenv("BUILD") : "build", *words);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    assert_int_equal(posix_spawn(&child, path, &actions, NULL, words, environment), 0);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    for (ssize_t size; (size = read(ends[0], bytes, sizeof bytes)) > 0;)
        buffer_append(&printed, bytes, size);
    close(ends[0]);
    waitpid(child, &status, 0);
    stop_server(&server);
    /* The option "joined" puts indented JSON on one line. */
    for (const char *at = buffer_text(&printed); *at; at++) {
        if (has_option(test, "joined") && at[0] == '\n' && at[1] && strchr(" }]", at[1]))
            at += strspn(at + 1, " ");
        else
            fputc(*at, test->out);
    }
    if (status)
        fprintf(test->out, "exit %d", WIFEXITED(status) ? WEXITSTATUS(status) : -1);
    buffer_free(&printed);
}

static const struct case_kind kinds[] = {CASE_KIND(call), CASE_KIND(program), {0}};

static void the_calls_of_the_library(void **state) { run_cases("client_calls.txt", kinds); }
static void the_commands_of_wdsclient(void **state) { run_cases("client_commands.txt", kinds); }
static void flags_and_variables(void **state) { run_cases("command_lines.txt", kinds); }

static void bad_options_are_refused(void **state) {
    enum { VERSION = WDS_CLIENT_OPTIONS_VERSION };
    static const wds_client_options bad[] = {{VERSION + 1},
                                             {VERSION, WDS_API_V3 + 1},
                                             {VERSION, .timeout_sec = -0.1},
                                             {VERSION, .timeout_sec = NAN},
                                             {VERSION, .tenant = ""},
                                             {VERSION, .tenant = "a\n"}};
    wds_client *client;
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_int_equal(wds_client_new(&client, "wds://a", &bad[i], NULL), WDS_ERROR_ARGUMENT);
        assert_null(client);
    }
}

static void a_bad_task_is_refused_without_a_request(void **state) {
    static const wds_server_config no_uri = {0};
    static const wds_download_task bad[] = {{NULL}, {""}, {"t", .server = &no_uri}};
    wds_client *client;
    wds_status *status;
    wds_string_list *values;
    assert_int_equal(wds_client_new(&client, "wds://127.0.0.1:0", NULL, NULL), WDS_OK);
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_int_equal(wds_task_wait(&status, client, &bad[i], NULL, NULL), WDS_ERROR_ARGUMENT);
        assert_int_equal(wds_task_scrape(&values, client, &bad[i], "*", NULL, NULL),
                         WDS_ERROR_ARGUMENT);
    }
    assert_int_equal(wds_task_wait(&status, client, NULL, NULL, NULL), WDS_OK);
    assert_int_equal(wds_task_wait(&status, client, NULL, &(wds_wait_options){0}, NULL),
                     WDS_ERROR_ARGUMENT);
    wds_client_free(client);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_calls_of_the_library),
        cmocka_unit_test(the_commands_of_wdsclient),
        cmocka_unit_test(flags_and_variables),
        cmocka_unit_test(bad_options_are_refused),
        cmocka_unit_test(a_bad_task_is_refused_without_a_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
