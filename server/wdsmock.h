/* libwdsmock: the mock server inside your own process.
 *
 * Each instance runs on threads of its own, and shares nothing with any other. Every call but
 * wdsmock_stop may be made from any thread at any time. The library never prints or exits, and
 * leaves the host's signals, limits and locale alone. It parses pages in child processes, which
 * send no SIGCHLD and which wait() does not see.
 *
 * An instance belongs to the process that started it. In a forked child, wdsmock_stop does nothing
 * and the calls that can fail do; its URL still works.
 *
 * A function that returns int gives 0 or, with `error` filled in, -1. `error` may be NULL. A NULL
 * `tenant` is "default". */
#ifndef WDSMOCK_H
#define WDSMOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WDSMOCK_API __attribute__((visibility("default")))

typedef struct wdsmock wdsmock;

/* Owned by the caller. */
typedef struct wdsmock_error {
    char message[1024]; /* the first error, with its place, as one printable line */
} wdsmock_error;

/* Numbers are never reused. */
typedef enum wdsmock_log_level {
    WDSMOCK_LOG_ERROR = 1, /* each error that stops wdsmock_start */
    WDSMOCK_LOG_WARNING = 2,
    WDSMOCK_LOG_REQUEST = 3, /* only if `verbose` */
    WDSMOCK_LOG_RELOAD = 4   /* only if `watch` */
} wdsmock_log_level;

#define WDSMOCK_OPTIONS_VERSION 7

/* Start from WDSMOCK_OPTIONS_INIT: zero is each option's default. Nothing here needs to outlive
 * wdsmock_start, except log_context. */
typedef struct wdsmock_options {
    unsigned version;
    int port;                    /* 0: any free one */
    const char *host;            /* default 127.0.0.1, and ::1 where there is IPv6 */
    const char *db;              /* a SQLite file; default a private database */
    const char *const *fixtures; /* files and folders, lowest layer first */
    size_t fixture_count;
    const char *const *sites; /* folders as wget --mirror leaves them, and HAR files */
    size_t site_count;
    bool watch; /* reload when a file of `fixtures` or `sites` changes */
    bool no_builtins;
    bool instant;      /* the task of a page with no Steps skips Created and InProgress */
    bool pascal_case;  /* of the service's JSON keys, in place of camelCase */
    bool keep_secrets; /* do not mask secrets in any output or HAR file */
    bool verbose;
    bool keep_findings;             /* a reset does not erase them from wdsmock_report_all */
    const char *tls_cert, *tls_key; /* paths of PEM files */
    const char *auth;               /* "user:password", demanded on the service routes */
    const char *admin_token;        /* demanded on the control routes */
    /* Gets printable lines, on any thread. It must not call into this instance. */
    void (*log)(void *log_context, wdsmock_log_level level, const char *line);
    void *log_context;
    const char *const *allowed_hosts; /* names of yours, for the control routes and for CORS */
    size_t allowed_host_count;
    double tenant_ttl_sec; /* a tenant that has been idle this long is reset; 0: never */
    const char *zookeeper; /* "HOSTS[/chroot]", where crawlers that have a Group run */
} wdsmock_options;

#ifdef __cplusplus
#define WDSMOCK_OPTIONS_INIT                                                                       \
    [] {                                                                                           \
        wdsmock_options options_{};                                                                \
        options_.version = WDSMOCK_OPTIONS_VERSION;                                                \
        return options_;                                                                           \
    }()
#else
#define WDSMOCK_OPTIONS_INIT                                                                       \
    { .version = WDSMOCK_OPTIONS_VERSION }
#endif

/* Returns once the fixtures are loaded and the socket listens; with a ZooKeeper, it also waits up
 * to 2 s for their crawlers to join. `options` may be NULL. On failure *out is NULL. */
WDSMOCK_API int wdsmock_start(wdsmock **out, const wdsmock_options *options, wdsmock_error *error);
/* Drops every connection and frees the instance. NULL is allowed. */
WDSMOCK_API void wdsmock_stop(wdsmock *mock);

/* Such as "http://127.0.0.1:40123". It lasts until wdsmock_stop. */
WDSMOCK_API const char *wdsmock_url(const wdsmock *mock);
WDSMOCK_API int wdsmock_port(const wdsmock *mock);

/* Adds fixtures in any form, all or nothing, as POST /_mock/tasks does. */
WDSMOCK_API int wdsmock_seed(wdsmock *mock, const char *tenant, const char *fixtures,
                             wdsmock_error *error);
/* The same for the base set, which every tenant sees and no reset removes. */
WDSMOCK_API int wdsmock_seed_base(wdsmock *mock, const char *fixtures, wdsmock_error *error);
/* Reads `fixtures` and `sites` again, all or nothing. Only what has changed restarts. A relative
 * path counts from the current folder. */
WDSMOCK_API int wdsmock_reload(wdsmock *mock, wdsmock_error *error);
/* How often the task has been polled since it was seeded; -1 if there is no such task. */
WDSMOCK_API int64_t wdsmock_polls(wdsmock *mock, const char *tenant, const char *id);
/* These two move and stop the tenant's clock. */
WDSMOCK_API int wdsmock_advance(wdsmock *mock, const char *tenant, double seconds,
                                wdsmock_error *error);
WDSMOCK_API int wdsmock_freeze(wdsmock *mock, const char *tenant, bool frozen,
                               wdsmock_error *error);
/* Returns the tenant to the base set, and frees all that it held. */
WDSMOCK_API int wdsmock_reset(wdsmock *mock, const char *tenant, wdsmock_error *error);
/* The same for every tenant. */
WDSMOCK_API int wdsmock_reset_all(wdsmock *mock, wdsmock_error *error);

/* Something that a client did wrong. A later release may append fields. */
typedef struct wdsmock_finding {
    const char *rule; /* such as "ignored-retry-after" */
    const char *tenant;
    const char *task; /* may be NULL */
    const char *message;
} wdsmock_finding;

typedef struct wdsmock_findings {
    const wdsmock_finding **items;
    size_t count;
} wdsmock_findings;

/* The findings so far, of one tenant or of all. *out is the caller's, and may outlive the instance;
 * on failure it is NULL. */
WDSMOCK_API int wdsmock_report(wdsmock_findings **out, wdsmock *mock, const char *tenant,
                               wdsmock_error *error);
WDSMOCK_API int wdsmock_report_all(wdsmock_findings **out, wdsmock *mock, wdsmock_error *error);
/* The same for warnings, such as "hot-loop". */
WDSMOCK_API int wdsmock_warnings(wdsmock_findings **out, wdsmock *mock, const char *tenant,
                                 wdsmock_error *error);
WDSMOCK_API int wdsmock_warnings_all(wdsmock_findings **out, wdsmock *mock, wdsmock_error *error);
WDSMOCK_API void wdsmock_findings_free(wdsmock_findings *findings);

/* The lines of a header that came several times are joined. */
typedef struct wdsmock_header {
    const char *name, *value;
} wdsmock_header;

typedef struct wdsmock_header_list {
    const wdsmock_header **items;
    size_t count;
} wdsmock_header_list;

/* What a client sent, and what it got. Secrets are masked unless `keep_secrets`. A later release
 * may append fields. */
typedef struct wdsmock_request {
    uint64_t number;     /* ascends */
    uint64_t connection; /* the same for all requests of one connection */
    double time;         /* in seconds since 1970, by the tenant's clock */
    const char *method;
    const char *path;  /* as sent, still escaped */
    const char *query; /* the same, without its question mark; may be NULL */
    wdsmock_header_list headers;
    const char *body;  /* its first 64 KiB; may be NULL */
    size_t body_bytes; /* of the whole body */
    const char *task;  /* may be NULL */
    int step;          /* of the task's script, from 0; or -1 */
    int route_step;    /* of a Route's script, from 0; or -1 */
    int code;          /* 0 if there was no reply */
    const char *reply; /* such as "200 InProgress" or "reset" */
} wdsmock_request;

typedef struct wdsmock_request_list {
    const wdsmock_request **items;
    size_t count;
    uint64_t dropped; /* earlier requests that the journal no longer holds */
} wdsmock_request_list;

/* The tenant's journal, the oldest first. *out is the caller's, and may outlive the instance; on
 * failure it is NULL. */
WDSMOCK_API int wdsmock_requests(wdsmock_request_list **out, wdsmock *mock, const char *tenant,
                                 wdsmock_error *error);
/* The value of the header with this name, in any case; or NULL. */
WDSMOCK_API const char *wdsmock_request_header(const wdsmock_request *request, const char *name);
WDSMOCK_API void wdsmock_request_list_free(wdsmock_request_list *requests);

#ifdef __cplusplus
}
#endif

#endif
