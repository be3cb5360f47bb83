/* The types of the WDS API, and the text forms of a server's address and of a header.
 *
 * Everything that the library returns is read-only and is released, whole, by one call to the
 * matching _free function. Lists hold pointers, so a later release can append fields to a record.
 * Text is UTF-8. Every function here is safe to call from any thread. */
#ifndef WDSCONTRACT_H
#define WDSCONTRACT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WDS_API __attribute__((visibility("default")))

/* The numbers are the service's own. Handled is 0, so never zero-fill a state as a default. */
typedef enum wds_state {
    WDS_STATE_HANDLED = 0,
    WDS_STATE_ACCESS_DENIED_FOR_ROBOTS = 1,
    WDS_STATE_ALL_REQUEST_GATES_EXHAUSTED = 2,
    WDS_STATE_CREATED = 10,
    WDS_STATE_IN_PROGRESS = 11,
    WDS_STATE_DELETED = 12
} wds_state;

/* 100 ns ticks since 0001-01-01T00:00:00Z, as in .NET. */
typedef int64_t wds_date;
#define WDS_NO_DATE ((wds_date)-1)
#define WDS_TICKS_PER_SEC INT64_C(10000000)
#define WDS_UNIX_EPOCH INT64_C(621355968000000000)
#define WDS_DATE_TEXT_SIZE 32

/* In every list, items is NULL for a null list and not NULL for an empty one. */
typedef struct wds_string_list {
    const char **items;
    size_t count;
} wds_string_list;

typedef struct wds_http_header {
    const char *name;
    wds_string_list values;
} wds_http_header;

typedef struct wds_header_list {
    const wds_http_header **items;
    size_t count;
} wds_header_list;

typedef struct wds_cookie {
    const char *name;
    const char *value;  /* may be NULL */
    const char *domain; /* may be NULL */
    const char *path;   /* may be NULL */
    bool http_only;
    bool secure;
    wds_date expires; /* WDS_NO_DATE: a session cookie, or unknown */
} wds_cookie;

typedef struct wds_cookie_list {
    const wds_cookie **items;
    size_t count;
} wds_cookie_list;

/* One HTTP attempt. */
typedef struct wds_download_info {
    const char *method;
    const char *url;
    bool is_success;
    int32_t http_status_code;
    const char *reason_phrase; /* may be NULL */
    wds_header_list request_headers;
    wds_header_list response_headers;
    wds_cookie_list request_cookies;
    wds_cookie_list response_cookies;
    wds_date request_date_utc;
    double download_time_sec;
    bool via_proxy;
    double wait_time_sec; /* the wait before the request */
    int32_t crawl_delay_sec;
    const char *extra; /* the fields that the contract lacks, as a JSON object; or NULL */
} wds_download_info;

typedef struct wds_download_info_list {
    const wds_download_info **items;
    size_t count;
} wds_download_info_list;

/* The contract's DownloadTaskStatus. */
typedef struct wds_status {
    const char *url; /* NULL before API v3 */
    wds_state state;
    const wds_download_info *result;         /* the final attempt; may be NULL even when Handled */
    wds_download_info_list intermed_results; /* null: no history; empty: no earlier attempt */
    const char *extra;                       /* as in an attempt */
} wds_status;

typedef struct wds_server_config {
    const char *uri;      /* http or https, with any path prefix, and no trailing slash */
    const char *user;     /* may be NULL */
    const char *password; /* may be NULL */
} wds_server_config;

/* Callers may build one themselves; this struct never grows. */
typedef struct wds_download_task {
    const char *id;
    const char *url;
    const wds_server_config *server;
    const char *error; /* when set, the other fields mean nothing */
} wds_download_task;

/* Numbers are never reused. */
typedef enum wds_error_kind {
    WDS_OK = 0,
    WDS_ERROR_ARGUMENT = 1,  /* the caller's input is invalid */
    WDS_ERROR_MEMORY = 2,    /* an allocation failed */
    WDS_ERROR_TASK = 3,      /* the task, or the reply, carries an Error */
    WDS_ERROR_CONNECT = 4,   /* no connection was made */
    WDS_ERROR_TLS = 5,       /* the handshake or the certificate failed */
    WDS_ERROR_TIMEOUT = 6,   /* the time ran out */
    WDS_ERROR_TRANSPORT = 7, /* the connection was reset, closed or cut short */
    WDS_ERROR_HTTP = 8,      /* the reply's code was not 200 */
    WDS_ERROR_REPLY = 9      /* the reply breaks the contract */
} wds_error_kind;

/* Owned by the caller, and optional wherever it is a parameter. Long text is cut to fit. */
typedef struct wds_error {
    wds_error_kind kind;
    int http_code;          /* 0 if there was no reply */
    double retry_after_sec; /* negative if the reply had no Retry-After */
    char message[1024];     /* one printable line */
    char body[2048];
    char trace_id[128];
} wds_error;

/* The state's name on the wire, or NULL if the contract has no such state. */
WDS_API const char *wds_state_name(wds_state state);
WDS_API bool wds_state_is_terminal(wds_state state);

/* Writes the date as on the wire, such as 2025-05-13T18:21:40.123Z, and returns text. */
WDS_API const char *wds_date_format(char text[WDS_DATE_TEXT_SIZE], wds_date date);

/* Parses wds://user:password@host:port/base?https=true. On failure *out is NULL. */
WDS_API wds_error_kind wds_server_config_parse(wds_server_config **out, const char *text,
                                               wds_error *error);
WDS_API void wds_server_config_free(wds_server_config *config);

/* Parses "Name: name; Values: value1, value2;". On failure *out is NULL. */
WDS_API wds_error_kind wds_http_header_parse(wds_http_header **out, const char *text,
                                             wds_error *error);
WDS_API void wds_http_header_free(wds_http_header *header);

/* The contract's rule: Server, Id and Url must be present, unless Error is set. */
WDS_API wds_error_kind wds_download_task_validate(const wds_download_task *task, wds_error *error);

WDS_API void wds_status_free(wds_status *status);

#ifdef __cplusplus
}
#endif

#endif
