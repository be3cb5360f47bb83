/* Starting and stopping an instance. */
#include "server/library/instance.h"

#include "server/http/render.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int call_result(bool ok, const struct diagnostics *diag, wdsmock_error *error) {
    if (error)
        snprintf(error->message, sizeof error->message, "%s", ok ? "" : diag->first);
    return ok ? 0 : -1;
}

static void log_diagnostic(void *context, bool is_warning, const char *line) {
    const wdsmock *mock = context;
    mock->log(mock->log_context, is_warning ? WDSMOCK_LOG_WARNING : WDSMOCK_LOG_ERROR, line);
}

static void log_request(void *context, const char *line) {
    const wdsmock *mock = context;
    mock->log(mock->log_context, WDSMOCK_LOG_REQUEST, line);
}

static bool check_options(const wdsmock_options *options, struct diagnostics *diag) {
    if (!options->tls_cert != !options->tls_key)
        return FAIL(diag, "TLS needs both a certificate and a key");
    if (options->auth && !strchr(options->auth, ':'))
        return FAIL(diag, "auth must be USER:PASSWORD");
    return !options->admin_token || *options->admin_token ||
           FAIL(diag, "the admin token must not be empty");
}

static bool read_pem(const char **out, struct arena *arena, const char *path,
                     struct diagnostics *diag) {
    if (!path)
        return true;
    char *text = NULL;
    size_t size = 0;
    FILE *file = fopen(path, "re");
    bool ok = file && getdelim(&text, &size, '\0', file) > 0;
    if (!ok)
        FAIL(diag, "cannot read %s: %s", path,
             file && feof(file) ? "it is empty" : strerror(errno));
    else if (!(*out = arena_text(arena, text)))
        ok = FAIL_NO_MEMORY(diag);
    if (file)
        fclose(file);
    free(text);
    return ok;
}

static bool open_world(wdsmock *mock, const wdsmock_options *options, struct diagnostics *diag) {
    struct state_options world = {
        .db = options->db,
        .db_mode = STORE_SERVE,
        .fixtures = {(const char **)options->fixtures, options->fixture_count},
        .builtins = !options->no_builtins,
        .keep_secrets = options->keep_secrets,
        .keep_findings = options->keep_findings,
        .release_reply = release_rendered};
    mock->has_world = true;
    return state_open(&mock->world, &world, diag);
}

static bool start(wdsmock *mock, const wdsmock_options *options, struct diagnostics *diag) {
    struct arena *texts = &mock->texts;
    struct daemon_options loop = {
        .world = &mock->world,
        .state_lock = &mock->lock,
        .settings = {.json_format = options->camel_case ? WIRE_JSON_CAMEL : WIRE_JSON,
                     .auth = arena_text(texts, options->auth),
                     .admin_token = arena_text(texts, options->admin_token),
                     .tls = options->tls_cert != NULL,
                     .log_request = options->verbose && options->log ? log_request : NULL,
                     .log_context = mock}};
    const char *host = options->host ? options->host : "127.0.0.1";
    /* The port is taken first, to fail early, but nobody is let in until all is loaded. */
    if (!check_options(options, diag) ||
        !read_pem(&loop.tls_cert, texts, options->tls_cert, diag) ||
        !read_pem(&loop.tls_key, texts, options->tls_key, diag) ||
        !listener_bind(&mock->listener, host, options->port, diag) ||
        !open_world(mock, options, diag) || !listener_listen(&mock->listener, diag))
        return false;
    mock->url = arena_format(texts, "%s://%s:%d", loop.settings.tls ? "https" : "http",
                             mock->listener.host, mock->listener.port);
    if (texts->failed)
        return FAIL_NO_MEMORY(diag);
    loop.socket = mock->listener.socket;
    mock->listener.socket = -1;
    if (!daemon_start(&mock->loop, &loop, diag))
        return false;
    if (!mock->listener.is_loopback && !options->admin_token)
        diagnostics_warn(
            diag,
            "listening on %s with no --admin-token: anyone who can reach this port can "
            "change the fixtures",
            host);
    return true;
}

int wdsmock_start(wdsmock **out, const wdsmock_options *options, wdsmock_error *error) {
    static const wdsmock_options defaults = WDSMOCK_OPTIONS_INIT;
    struct diagnostics diag = {0};
    *out = NULL;
    if (!options)
        options = &defaults;
    if (options->version != WDSMOCK_OPTIONS_VERSION)
        return call_result(FAIL(&diag,
                                "the options have version %u; start them from WDSMOCK_OPTIONS_INIT",
                                options->version),
                           &diag, error);
    wdsmock *mock = malloc(sizeof *mock);
    if (!mock)
        return call_result(FAIL_NO_MEMORY(&diag), &diag, error);
    *mock =
        (wdsmock){.listener.socket = -1, .log = options->log, .log_context = options->log_context};
    pthread_mutex_init(&mock->lock, NULL);
    diag = (struct diagnostics){.listener = mock->log ? log_diagnostic : NULL, .context = mock};
    if (start(mock, options, &diag))
        *out = mock;
    else
        wdsmock_stop(mock);
    return call_result(*out != NULL, &diag, error);
}

void wdsmock_stop(wdsmock *mock) {
    if (!mock)
        return;
    daemon_stop(mock->loop);
    if (mock->listener.socket >= 0)
        close(mock->listener.socket);
    if (mock->has_world)
        state_close(&mock->world);
    pthread_mutex_destroy(&mock->lock);
    arena_free(&mock->texts);
    free(mock);
}

const char *wdsmock_url(const wdsmock *mock) { return mock->url; }

int wdsmock_port(const wdsmock *mock) { return mock->listener.port; }
