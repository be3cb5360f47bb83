/* Starting and stopping an instance. */
#include "server/library/instance.h"

#include "server/http/render.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int instance_result(bool ok, const struct diagnostics *diag, wdsmock_error *error) {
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
    if (options->admin_token && !*options->admin_token)
        return FAIL(diag, "the admin token must not be empty");
    return true;
}

/* Leaves *out alone if `path` is NULL. */
static bool read_pem(const char **out, struct arena *arena, const char *path,
                     struct diagnostics *diag) {
    if (!path)
        return true;
    FILE *file = fopen(path, "re");
    if (!file)
        return FAIL(diag, "cannot read %s: %s", path, strerror(errno));
    char *text = NULL;
    size_t size = 0;
    bool was_read = getdelim(&text, &size, '\0', file) > 0;
    if (was_read)
        *out = arena_text(arena, text);
    else
        FAIL(diag, "cannot read %s: %s", path, feof(file) ? "it is empty" : strerror(errno));
    fclose(file);
    free(text);
    if (was_read && !*out)
        return FAIL_NO_MEMORY(diag);
    return was_read;
}

static bool open_service(wdsmock *mock, const wdsmock_options *options, const char *base_text,
                         struct diagnostics *diag) {
    struct service_options service = {
        .db = options->db,
        .has_builtins = !options->no_builtins,
        .base_text = base_text,
        .paths.sites = {(const char **)options->sites, options->site_count},
        .paths.fixtures = {(const char **)options->fixtures, options->fixture_count},
        .keeps_secrets = options->keep_secrets,
        .keeps_findings = options->keep_findings,
        .free_reply = render_free_response};
    return service_open(&mock->service, &service, diag);
}

static struct http_settings settings_from(const wdsmock_options *options, wdsmock *mock) {
    return (struct http_settings){.json_format = options->camel_case ? WIRE_JSON_CAMEL : WIRE_JSON,
                                  .auth = arena_text(&mock->texts, options->auth),
                                  .admin_token = arena_text(&mock->texts, options->admin_token),
                                  .tls = options->tls_cert != NULL,
                                  .log_request =
                                      options->verbose && options->log ? log_request : NULL,
                                  .log_context = mock};
}

static bool serve(wdsmock *mock, struct daemon_options *daemon, struct diagnostics *diag) {
    mock->url = arena_format(&mock->texts, "%s://%s:%d", daemon->settings.tls ? "https" : "http",
                             mock->listener.host, mock->listener.port);
    if (mock->texts.failed)
        return FAIL_NO_MEMORY(diag);
    if (!listener_listen(&mock->listener, diag) || !loop_new(&mock->loop, diag))
        return false;
    daemon->service = mock->service;
    daemon->loop = mock->loop;
    daemon->socket = mock->listener.socket;
    mock->listener.socket = -1;
    return daemon_start(&mock->daemon, daemon, diag) && loop_start(mock->loop, diag);
}

static bool start(wdsmock *mock, const wdsmock_options *options, const char *base_text,
                  struct diagnostics *diag) {
    struct daemon_options daemon = {.settings = settings_from(options, mock)};
    const char *host = options->host ? options->host : "127.0.0.1";
    if (!check_options(options, diag))
        return false;
    if (!read_pem(&daemon.tls_cert, &mock->texts, options->tls_cert, diag) ||
        !read_pem(&daemon.tls_key, &mock->texts, options->tls_key, diag))
        return false;
    /* The port is taken first, to fail early, but nobody is let in until all is loaded. */
    if (!listener_bind(&mock->listener, host, options->port, diag))
        return false;
    if (!open_service(mock, options, base_text, diag) || !serve(mock, &daemon, diag))
        return false;
    if (!mock->listener.is_loopback && !options->admin_token)
        diagnostics_warn(
            diag,
            "listening on %s with no --admin-token: anyone who can reach this port can "
            "change the fixtures",
            host);
    return true;
}

/* An older program's options are shorter, and what they lack is zero. */
static bool read_options(wdsmock_options *out, const wdsmock_options *given,
                         struct diagnostics *diag) {
    static const size_t sizes[] = {[1] = offsetof(wdsmock_options, sites), [2] = sizeof *out};
    *out = (wdsmock_options){0};
    if (given->version < 1 || given->version >= COUNT_OF(sizes))
        return FAIL(diag, "the options have version %u; start them from WDSMOCK_OPTIONS_INIT",
                    given->version);
    memcpy(out, given, sizes[given->version]);
    return true;
}

/* NULL after an error. */
static wdsmock *new_instance(const wdsmock_options *options, struct diagnostics *diag) {
    wdsmock *mock = malloc(sizeof *mock);
    if (!mock) {
        FAIL_NO_MEMORY(diag);
        return NULL;
    }
    *mock =
        (wdsmock){.listener.socket = -1, .log = options->log, .log_context = options->log_context};
    return mock;
}

int instance_start(wdsmock **out, const wdsmock_options *given, const char *base_text,
                   wdsmock_error *error) {
    struct diagnostics diag = {0};
    wdsmock_options options;
    wdsmock *mock = read_options(&options, given, &diag) ? new_instance(&options, &diag) : NULL;
    *out = NULL;
    if (!mock)
        return instance_result(false, &diag, error);
    if (mock->log)
        diag = (struct diagnostics){.listener = log_diagnostic, .context = mock};
    if (start(mock, &options, base_text, &diag))
        *out = mock;
    else
        wdsmock_stop(mock);
    return instance_result(*out != NULL, &diag, error);
}

int wdsmock_start(wdsmock **out, const wdsmock_options *options, wdsmock_error *error) {
    static const wdsmock_options defaults = WDSMOCK_OPTIONS_INIT;
    return instance_start(out, options ? options : &defaults, NULL, error);
}

void wdsmock_stop(wdsmock *mock) {
    if (!mock)
        return;
    /* First the threads end, so that nothing uses a connection or the state while it is freed. */
    loop_stop(mock->loop);
    service_stop(mock->service);
    daemon_stop(mock->daemon);
    if (mock->listener.socket >= 0)
        close(mock->listener.socket);
    service_close(mock->service);
    loop_free(mock->loop);
    arena_free(&mock->texts);
    free(mock);
}

const char *wdsmock_url(const wdsmock *mock) { return mock->url; }

int wdsmock_port(const wdsmock *mock) { return mock->listener.port; }
