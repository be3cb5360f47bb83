/* Starting and stopping an instance. */
#include "server/library/instance.h"

#include "server/http/reply.h"
#include "util/text/url.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int instance_result(bool ok, const struct diagnostics *diag, wdsmock_error *error) {
    if (error)
        snprintf(error->message, sizeof error->message, "%s", ok ? "" : diag->first);
    return ok ? 0 : -1;
}

const char *instance_show(const wdsmock *mock, struct arena *arena, const char *text,
                          void (*mask)(struct buffer *out, struct span text)) {
    return mock->keeps_secrets ? arena_text(arena, text) : masking_copy(arena, text, mask);
}

/* A request's line may quote its body. Any other quotes only fixtures. */
static void log_line(const wdsmock *mock, wdsmock_log_level level, const char *line) {
    struct arena arena = {0};
    line = instance_show(mock, &arena, line,
                         level == WDSMOCK_LOG_REQUEST ? masking_add_error : masking_add_text);
    if (mock->log)
        mock->log(mock->log_context, level, line ? line : "out of memory");
    arena_free(&arena);
}

static void log_diagnostic(void *mock, bool is_warning, const char *line) {
    log_line(mock, is_warning ? WDSMOCK_LOG_WARNING : WDSMOCK_LOG_ERROR, line);
}

static struct diagnostics logged_diagnostics(wdsmock *mock) {
    return (struct diagnostics){.listener = mock->log ? log_diagnostic : NULL, .context = mock};
}

static void log_request(void *mock, const char *line) { log_line(mock, WDSMOCK_LOG_REQUEST, line); }

static bool check_options(const wdsmock_options *options, struct diagnostics *diag) {
    if (!options->tls_cert != !options->tls_key)
        return FAIL(diag, "TLS needs both a certificate and a key");
    if (options->auth && !strchr(options->auth, ':'))
        return FAIL(diag, "auth must be USER:PASSWORD");
    if (options->admin_token && !*options->admin_token)
        return FAIL(diag, "the admin token must not be empty");
    if (options->tenant_ttl_sec < 0 || isnan(options->tenant_ttl_sec))
        return FAIL(diag, "a tenant's time to live must not be negative");
    for (size_t i = 0; i < options->allowed_host_count; i++)
        if (!url_host_check_allowed(options->allowed_hosts[i], diag))
            return false;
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
        .is_instant = options->instant,
        .keeps_findings = options->keep_findings,
        .free_reply = reply_free_response};
    if (options->watch && !reload_check_watched(service.paths, diag))
        return false;
    if (!service_open(&mock->service, &service, diag))
        return false;
    return !options->zookeeper ||
           cluster_start(&mock->cluster, mock->service, options->zookeeper, diag);
}

static struct http_settings settings_from(const wdsmock_options *options, wdsmock *mock) {
    struct strings hosts = {(const char **)options->allowed_hosts, options->allowed_host_count};
    return (struct http_settings){.json_format = options->pascal_case ? WIRE_JSON : WIRE_JSON_CAMEL,
                                  .has_served_camel_case = &mock->has_served_camel_case,
                                  .auth = arena_text(&mock->texts, options->auth),
                                  .admin_token = arena_text(&mock->texts, options->admin_token),
                                  .tls = options->tls_cert != NULL,
                                  .port = mock->listener.port,
                                  .allowed_hosts = text_list_copy(&mock->texts, hosts),
                                  .keeps_secrets = options->keep_secrets,
                                  .log_request =
                                      options->verbose && options->log ? log_request : NULL,
                                  .log_context = mock};
}

/* A tenant outlives its time by a tenth at most, or by a second. */
static void sweep_now_and_later(void *context) {
    wdsmock *mock = context;
    service_sweep(&mock->sweep);
    double pause_ms = fmin(mock->sweep.idle_sec * 100, 1000);
    loop_timer_start(mock->loop, &mock->next_sweep, (int64_t)ceil(pause_ms));
}

static void log_reload(void *mock, struct reload_counts counts) {
    char line[128];
    snprintf(line, sizeof line, "reloaded: %zu added, %zu changed, %zu removed", counts.added,
             counts.changed, counts.removed);
    log_line(mock, WDSMOCK_LOG_RELOAD, line);
}

static void look_now_and_later(void *context) {
    wdsmock *mock = context;
    reload_tick(&mock->watcher);
    loop_timer_start(mock->loop, &mock->next_look, WATCHER_TICK_MS);
}

static bool serve(wdsmock *mock, struct daemon_options *daemon, bool watches,
                  struct diagnostics *diag) {
    mock->url = arena_format(&mock->texts, "%s://%s:%d", daemon->settings.tls ? "https" : "http",
                             mock->listener.host, mock->listener.port);
    if (mock->texts.failed)
        return FAIL_NO_MEMORY(diag);
    if (!listener_listen(&mock->listener, diag) || !loop_new(&mock->loop, diag))
        return false;
    mock->sweep.service = mock->service;
    mock->watcher = (struct watcher){mock->service, log_reload, .context = mock};
    mock->next_sweep = (struct loop_timer){.on_due = sweep_now_and_later, .context = mock};
    mock->next_look = (struct loop_timer){.on_due = look_now_and_later, .context = mock};
    if (mock->sweep.idle_sec > 0)
        loop_timer_start(mock->loop, &mock->next_sweep, 0);
    if (watches)
        loop_timer_start(mock->loop, &mock->next_look, WATCHER_TICK_MS);
    daemon->service = mock->service;
    daemon->loop = mock->loop;
    daemon->listener = &mock->listener;
    return daemon_start(&mock->daemon, daemon, diag) && loop_start(mock->loop, diag);
}

static bool start(wdsmock *mock, const wdsmock_options *options, const char *base_text,
                  struct diagnostics *diag) {
    struct daemon_options daemon = {0};
    if (!check_options(options, diag))
        return false;
    if (!read_pem(&daemon.tls_cert, &mock->texts, options->tls_cert, diag) ||
        !read_pem(&daemon.tls_key, &mock->texts, options->tls_key, diag))
        return false;
    /* The port is taken first, to fail early, but nobody is let in until all is loaded. */
    if (!listener_bind(&mock->listener, options->host, options->port, diag))
        return false;
    daemon.settings = settings_from(options, mock);
    if (!open_service(mock, options, base_text, diag) ||
        !serve(mock, &daemon, options->watch, diag))
        return false;
    if (!mock->listener.is_loopback && !options->admin_token)
        diagnostics_warn(
            diag,
            "listening on %s with no --admin-token: anyone who can reach this port can "
            "change the fixtures",
            options->host);
    cluster_wait_for_joining(mock->cluster);
    return true;
}

/* NULL after an error. */
static wdsmock *new_instance(const wdsmock_options *options, struct diagnostics *diag) {
    if (options->version != WDSMOCK_OPTIONS_VERSION) {
        FAIL(diag,
             "the options have version %u, not %d; initialize them with WDSMOCK_OPTIONS_INIT, and "
             "compile with this library's wdsmock.h",
             options->version, WDSMOCK_OPTIONS_VERSION);
        return NULL;
    }
    wdsmock *mock = malloc(sizeof *mock);
    if (!mock) {
        FAIL_NO_MEMORY(diag);
        return NULL;
    }
    *mock = (wdsmock){.listener = NO_LISTENER,
                      .sweep.idle_sec = options->tenant_ttl_sec,
                      .process = getpid(),
                      .keeps_secrets = options->keep_secrets,
                      .log = options->log,
                      .log_context = options->log_context};
    return mock;
}

static void free_instance(wdsmock *mock) {
    struct diagnostics diag = logged_diagnostics(mock);
    /* First the threads end, so that nothing uses a connection or the state while it is freed. */
    loop_stop(mock->loop);
    cluster_stop(mock->cluster);
    service_stop(mock->service);
    daemon_stop(mock->daemon);
    listener_close(&mock->listener);
    cluster_free(mock->cluster);
    service_close(mock->service, &diag);
    loop_free(mock->loop);
    arena_free(&mock->texts);
    free(mock);
}

int instance_start(wdsmock **out, const wdsmock_options *options, const char *base_text,
                   wdsmock_error *error) {
    struct diagnostics diag = {0};
    wdsmock *mock = new_instance(options, &diag);
    *out = NULL;
    if (!mock)
        return instance_result(false, &diag, error);
    diag = logged_diagnostics(mock);
    if (start(mock, options, base_text, &diag))
        *out = mock;
    else
        free_instance(mock);
    return instance_result(*out != NULL, &diag, error);
}

int wdsmock_start(wdsmock **out, const wdsmock_options *options, wdsmock_error *error) {
    static const wdsmock_options defaults = WDSMOCK_OPTIONS_INIT;
    return instance_start(out, options ? options : &defaults, NULL, error);
}

void wdsmock_stop(wdsmock *mock) {
    /* A forked child has none of the threads, and shares every socket and file with its parent. */
    if (mock && mock->process == getpid())
        free_instance(mock);
}

const char *wdsmock_url(const wdsmock *mock) { return mock->url; }

int wdsmock_port(const wdsmock *mock) { return mock->listener.port; }
