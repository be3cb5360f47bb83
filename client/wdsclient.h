/* libwdsclient: a thin client for the WDS API, on libcurl.
 *
 * A client is for one thread at a time, and reuses its connection; separate clients are
 * independent. Every call has a timeout, follows 202 (up to 20 times, unless it says otherwise),
 * sends credentials as Basic and verifies TLS. It returns WDS_OK or the kind of its error, and on
 * an error sets *out to NULL, so a failure can never be read as Handled, or as data. */
#ifndef WDSCLIENT_H
#define WDSCLIENT_H

#include "wdscontract.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wds_client wds_client;

typedef enum wds_api {
    WDS_API_DEFAULT = 0,
    WDS_API_V1 = 1,
    WDS_API_V2 = 2,
    WDS_API_V3 = 3
} wds_api;

#define WDS_CLIENT_OPTIONS_VERSION 1
#define WDS_WAIT_OPTIONS_VERSION 1

/* Start from WDS_CLIENT_OPTIONS_INIT: zero is each option's default. The texts are copied. */
typedef struct wds_client_options {
    unsigned version;
    wds_api api;        /* default v3 */
    bool xml;           /* speak XML, on the vendor client's routes; default JSON */
    const char *tenant; /* sent as X-Tenant-Id */
    const char *cacert; /* a PEM file to trust, in place of the system's */
    double timeout_sec; /* of one call; default 30 */
} wds_client_options;

/* Start from WDS_WAIT_OPTIONS_INIT. */
typedef struct wds_wait_options {
    unsigned version;
    double timeout_sec;     /* of the whole wait; default 60 */
    double first_pause_sec; /* default 0.05; it grows by half while the state stays the same */
    double max_pause_sec;   /* default 2; Retry-After may be longer */
    /* Gets the first status, and each later one whose state differs. It lasts only for the call. */
    void (*on_change)(void *context, const wds_status *status);
    void *context;
} wds_wait_options;

#ifdef __cplusplus
#define WDS_OPTIONS_INIT_(type, number)                                                            \
    [] {                                                                                           \
        type options_{};                                                                           \
        options_.version = (number);                                                               \
        return options_;                                                                           \
    }()
#else
#define WDS_OPTIONS_INIT_(type, number)                                                            \
    { .version = (number) }
#endif
#define WDS_CLIENT_OPTIONS_INIT WDS_OPTIONS_INIT_(wds_client_options, WDS_CLIENT_OPTIONS_VERSION)
#define WDS_WAIT_OPTIONS_INIT WDS_OPTIONS_INIT_(wds_wait_options, WDS_WAIT_OPTIONS_VERSION)

typedef struct wds_task_list {
    const wds_download_task **items;
    size_t count;
} wds_task_list;

/* `server` is wds://, http:// or https://. Nothing is sent yet. `options` may be NULL. */
WDS_API wds_error_kind wds_client_new(wds_client **out, const char *server,
                                      const wds_client_options *options, wds_error *error);
WDS_API void wds_client_free(wds_client *client);

WDS_API wds_error_kind wds_server_ready(wds_client *client, wds_error *error);

/* Free *out with wds_status_free. The task needs only its id; if it has a server, that is asked.
 * A NULL task gives WDS_OK and a NULL status. A task that carries an error gives that error, as
 * WDS_ERROR_TASK, and no request is sent. */
WDS_API wds_error_kind wds_task_status(wds_status **out, wds_client *client,
                                       const wds_download_task *task, wds_error *error);

/* Polls until the state is terminal. It tries again after a connection that fails or times out, and
 * after 202, 408, 429, 500, 502, 503 and 504, and never sooner than Retry-After says. `options` may
 * be NULL. */
WDS_API wds_error_kind wds_task_wait(wds_status **out, wds_client *client,
                                     const wds_download_task *task, const wds_wait_options *options,
                                     wds_error *error);

/* One task for each URL, in order. Free *out with wds_task_list_free; it may outlive the client. */
WDS_API wds_error_kind wds_job_start(wds_task_list **out, wds_client *client, const char *job_name,
                                     const char *const *urls, size_t url_count, wds_error *error);
WDS_API void wds_task_list_free(wds_task_list *tasks);

/* The next two calls read a task's page. `selector` is "css: ...", "xpath: ..." or "*". No match
 * gives an empty list, which like any other may outlive the client and the task.
 *
 * The task need not be finished: they follow 202 until the client's timeout, and then give
 * WDS_ERROR_TIMEOUT. They treat `task` as wds_task_status does, so a NULL one gives a NULL list. */

/* A task for each link that the selector finds, with a copy of the server that was asked. A NULL
 * `attribute` is href. Free *out with wds_task_list_free. */
WDS_API wds_error_kind wds_task_crawl(wds_task_list **out, wds_client *client,
                                      const wds_download_task *task, const char *selector,
                                      const char *attribute, wds_error *error);

/* A value for each match. A NULL `attribute` is val, the text. Free *out with
 * wds_string_list_free. */
WDS_API wds_error_kind wds_task_scrape(wds_string_list **out, wds_client *client,
                                       const wds_download_task *task, const char *selector,
                                       const char *attribute, wds_error *error);
/* Only for a list that wds_task_scrape gave. */
WDS_API void wds_string_list_free(wds_string_list *values);

#ifdef __cplusplus
}
#endif

#endif
