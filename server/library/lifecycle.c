/* Starting and stopping an instance. */
#include "server/library/instance.h"

#include "server/http/render.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int call_result(bool ok, const struct faults *faults, wdsmock_error *error) {
    if (error)
        snprintf(error->message, sizeof error->message, "%s", ok ? "" : faults->first);
    return ok ? 0 : -1;
}

static void log_fault(void *context, bool is_warning, const char *line) {
    const wdsmock *mock = context;
    mock->log(mock->log_context, is_warning ? WDSMOCK_LOG_WARNING : WDSMOCK_LOG_ERROR, line);
}

static void log_request(void *context, const char *line) {
    const wdsmock *mock = context;
    mock->log(mock->log_context, WDSMOCK_LOG_REQUEST, line);
}

static bool check_options(const wdsmock_options *options, struct faults *faults) {
    if (!options->tls_cert != !options->tls_key)
        return FAULT(faults, "TLS needs both a certificate and a key");
    if (options->auth && !strchr(options->auth, ':'))
        return FAULT(faults, "auth must be USER:PASSWORD");
    return !options->admin_token || *options->admin_token ||
           FAULT(faults, "the admin token must not be empty");
}

static bool read_pem(const char **out, struct arena *arena, const char *path,
                     struct faults *faults) {
    if (!path)
        return true;
    char *text = NULL;
    size_t size = 0;
    FILE *file = fopen(path, "re");
    bool ok = file && getdelim(&text, &size, '\0', file) > 0;
    if (!ok)
        FAULT(faults, "cannot read %s: %s", path,
              file && feof(file) ? "it is empty" : strerror(errno));
    else if (!(*out = arena_text(arena, text)))
        ok = FAULT_NO_MEMORY(faults);
    if (file)
        fclose(file);
    free(text);
    return ok;
}

static bool open_world(wdsmock *mock, const wdsmock_options *options, struct faults *faults) {
    struct world_options world = {
        .db = options->db,
        .db_mode = STORE_SERVE,
        .fixtures = {(const char **)options->fixtures, options->fixture_count},
        .builtins = !options->no_builtins,
        .keep_secrets = options->keep_secrets,
        .keep_findings = options->keep_findings,
        .release_reply = release_rendered};
    mock->has_world = true;
    return world_open(&mock->world, &world, faults);
}

static bool start(wdsmock *mock, const wdsmock_options *options, struct faults *faults) {
    struct arena *texts = &mock->texts;
    struct loop_options loop = {
        .world = &mock->world,
        .world_lock = &mock->lock,
        .settings = {.json_format = options->camel_case ? WIRE_JSON_CAMEL : WIRE_JSON,
                     .auth = arena_text(texts, options->auth),
                     .admin_token = arena_text(texts, options->admin_token),
                     .tls = options->tls_cert != NULL,
                     .log_request = options->verbose && options->log ? log_request : NULL,
                     .log_context = mock}};
    const char *host = options->host ? options->host : "127.0.0.1";
    /* The port is taken first, to fail early, but nobody is let in until all is loaded. */
    if (!check_options(options, faults) ||
        !read_pem(&loop.tls_cert, texts, options->tls_cert, faults) ||
        !read_pem(&loop.tls_key, texts, options->tls_key, faults) ||
        !listener_bind(&mock->listener, host, options->port, faults) ||
        !open_world(mock, options, faults) || !listener_listen(&mock->listener, faults))
        return false;
    mock->url = arena_format(texts, "%s://%s:%d", loop.settings.tls ? "https" : "http",
                             mock->listener.host, mock->listener.port);
    if (texts->failed)
        return FAULT_NO_MEMORY(faults);
    loop.socket = mock->listener.socket;
    mock->listener.socket = -1;
    if (!loop_start(&mock->loop, &loop, faults))
        return false;
    if (!mock->listener.is_loopback && !options->admin_token)
        faults_warn(faults,
                    "listening on %s with no --admin-token: anyone who can reach this port can "
                    "change the fixtures",
                    host);
    return true;
}

int wdsmock_start(wdsmock **out, const wdsmock_options *options, wdsmock_error *error) {
    static const wdsmock_options defaults = WDSMOCK_OPTIONS_INIT;
    struct faults faults = {0};
    *out = NULL;
    if (!options)
        options = &defaults;
    if (options->version != WDSMOCK_OPTIONS_VERSION)
        return call_result(
            FAULT(&faults, "the options have version %u; start them from WDSMOCK_OPTIONS_INIT",
                  options->version),
            &faults, error);
    wdsmock *mock = malloc(sizeof *mock);
    if (!mock)
        return call_result(FAULT_NO_MEMORY(&faults), &faults, error);
    *mock =
        (wdsmock){.listener.socket = -1, .log = options->log, .log_context = options->log_context};
    pthread_mutex_init(&mock->lock, NULL);
    faults = (struct faults){.listener = mock->log ? log_fault : NULL, .context = mock};
    if (start(mock, options, &faults))
        *out = mock;
    else
        wdsmock_stop(mock);
    return call_result(*out != NULL, &faults, error);
}

void wdsmock_stop(wdsmock *mock) {
    if (!mock)
        return;
    loop_stop(mock->loop);
    if (mock->listener.socket >= 0)
        close(mock->listener.socket);
    if (mock->has_world)
        world_close(&mock->world);
    pthread_mutex_destroy(&mock->lock);
    arena_free(&mock->texts);
    free(mock);
}

const char *wdsmock_url(const wdsmock *mock) { return mock->url; }

int wdsmock_port(const wdsmock *mock) { return mock->listener.port; }
