/* The inside of a wds_client. */
#ifndef CLIENT_LIBRARY_CLIENT_H
#define CLIENT_LIBRARY_CLIENT_H

#include "client/wdsclient.h"
#include "contract/message.h"
#include "util/stopwatch.h"

#include <stdatomic.h>

struct http_request {
    const wds_server_config *server; /* its credentials go only to its own origin */
    const char *url, *accept;
    const char *body; /* not NULL: a POST in the client's format */
    double deadline;  /* on the clock of stopwatch_seconds */
    bool is_patient;  /* follow 202 until the deadline, however many there are */
};

/* The last reply, or as much of it as came. It lasts until the next exchange. */
struct http_reply {
    int code;
    struct buffer body;
    const char *content_type, *content_encoding, *retry_after, *trace_id; /* each may be NULL */
    const char *location;   /* or NULL; it is absolute once the reply is whole */
    double retry_after_sec; /* negative if there is none */
    bool was_cut, was_reset;
};

/* Made by arena_owner_new. */
struct wds_client {
    wds_server_config server;
    wds_api api;
    enum wire_format format;
    const char *tenant, *cacert;
    double timeout_sec;
    /* For tools that must see every reply: libcurl silently repeats a request whose reused
     * connection drops. */
    bool never_reuses;
    const atomic_bool
        *is_cancelled; /* optional: once it is set, an exchange fails within a second */
    void *curl;
    struct arena scratch; /* of the current call */
    struct http_reply reply;
    bool met_202;          /* some reply of the current call was a 202 */
    bool met_new_redirect; /* some reply of the current call was a 303 or a 308 */
};

/* HTTP exchanges, on libcurl. */

void transport_sleep(double seconds);

bool transport_open(wds_client *client);
void transport_close(wds_client *client);

/* Forgets the reply, and keeps its body's memory. */
void transport_clear_reply(struct http_reply *reply);
struct span transport_reply_body(wds_client *client);

/* One exchange, following redirects. A reply with any code is WDS_OK, and is left in client->reply.
 * A NULL URL, which a route gives without memory, is WDS_ERROR_MEMORY. */
wds_error_kind transport_send(wds_client *client, const struct http_request *request,
                              wds_error *error);
/* The same, and follows 202. Only 200 is WDS_OK. */
wds_error_kind transport_fetch(wds_client *client, struct http_request request, wds_error *error);
/* Copies client->reply's code, body, trace id and Retry-After into `error`, and returns `kind`. */
wds_error_kind transport_describe_reply(const wds_client *client, wds_error_kind kind,
                                        wds_error *error);

/* client->reply as an error of kind WDS_ERROR_HTTP. `note` follows its code. */
wds_error_kind transport_http_error(wds_client *client, const char *note, wds_error *error);

/* The request for each call, in the client's API generation and format. A URL lives in
 * client->scratch, and is NULL without memory. */

/* Each starts a new call: it clears client->scratch, and sets the deadline from the timeout. */
struct http_request route_ready(wds_client *client);
struct http_request route_status(wds_client *client, const wds_server_config *server,
                                 const char *id);
struct http_request route_start(wds_client *client, const struct job_config *job);

/* The reply is a list of tasks. */
struct http_request route_crawl(wds_client *client, const wds_server_config *server, const char *id,
                                const struct selection *selection);
/* The reply is a list of strings; in v3, a list of one scrape result, named SOLE_SCRAPE_NAME. */
struct http_request route_scrape(wds_client *client, const wds_server_config *server,
                                 const char *id, const struct selection *selection);
/* Each item is a struct selection with a name. The reply is a list of scrape results. */
struct http_request route_scrape_multiple(wds_client *client, const wds_server_config *server,
                                          const char *id, struct list selections);

/* Parts of the public calls that the wdsclient program also uses. */

/* The timeouts of one call, and of polling a task to its end. */
enum { DEFAULT_CALL_SEC = 30, DEFAULT_WAIT_SEC = 60 };

/* Reads client->reply as a status. */
wds_error_kind call_read_status(wds_status **out, wds_client *client, wds_error *error);
/* Whether the same call may succeed later. */
bool call_is_worth_retrying(wds_error_kind kind, int http_code);

#endif
