/* What a handler is given. Handlers never touch the connection. */
#ifndef SERVER_HTTP_REQUEST_H
#define SERVER_HTTP_REQUEST_H

#include "contract/message.h"
#include "server/http/reply.h"

#include <inttypes.h>

struct http_settings {
    enum wire_format json_format;
    atomic_bool *has_served_camel_case;
    const char *auth, *admin_token; /* or NULL */
    bool tls, keeps_secrets;
    int port;
    struct strings allowed_hosts;
    /* Optional: gets a line for each request. */
    void (*log_request)(void *context, const char *line);
    void *log_context;
};

enum area {
    AREA_SERVICE, /* the mocked API: trusted origins, --auth, plain-text errors, journalled */
    AREA_PROBE,   /* as a service route, without --auth */
    AREA_CONTROL, /* /_mock: own origin only, --admin-token, problem+json, masked */
    AREA_PAGE     /* as a control route, but fixed text, so anyone may have it */
};

/* A request's trace id, from its number. */
#define TRACE_ID_FORMAT "%016" PRIx64

struct request {
    struct MHD_Connection *connection;
    const struct http_settings *settings;
    struct call call; /* its arena lasts until the reply is rendered; routing sets its tenant */
    /* Also of a control route, whose event is only logged. */
    struct operation *operation;
    const char *method, *path; /* the path as sent, still escaped */
    struct span host; /* with any port, from a target that is a whole URL, else from Host */
    struct span body;
    struct buffer *texts; /* room for its event's query, headers and start of the body */
    bool is_head, is_http_1_0;

    /* Set by routing. */
    const struct route *route; /* or NULL */
    const char *turn;          /* its tenant, or ALL_TENANTS */
    enum area area;
    bool has_tenant_in_path;
    const char *parameter;      /* the route's {id} or {name}, decoded */
    const char *trusted_origin; /* its Origin, if that is on loopback or allowed; else NULL */
    size_t header_room;         /* for its reply */
};

/* Whether the request is to wdsmock itself, and not to the service that it stands in for. */
static inline bool request_is_for_mock(const struct request *request) {
    return request->area == AREA_CONTROL || request->area == AREA_PAGE;
}

/* The call, for the tenant whose turn it runs in: that may be ALL_TENANTS. */
static inline struct call request_call_in_turn(const struct request *request) {
    struct call call = request->call;
    call.tenant = request->turn;
    return call;
}

/* False: the reply is the first error of request->call.diag. */
typedef bool handler(const struct request *request, struct reply *reply);

/* Without the white space around it; NULL if it is absent. */
const char *request_header(const struct request *request, const char *name);
/* Whether it came more than once, with different values. */
bool request_header_conflicts(struct MHD_Connection *connection, const char *name);
/* For a header that is a list: all of its lines, joined by commas. */
const char *request_header_list(const struct request *request, const char *name);
/* Sets the path and the host from the target in the request's first line. */
void request_read_target(struct request *request, const char *target);
/* Sets *out to the decoded query parameter, or to NULL if it is absent or empty. */
bool request_query(const char **out, const struct request *request, const char *name);
/* The same for one that must be there. */
bool request_require_query(const char **out, const struct request *request, const char *name);
/* Whether the query parameter is true or 1. */
bool request_has_flag(const struct request *request, const char *name);
/* Leaves *out alone if the parameter is absent. */
bool request_query_number(int64_t *out, const struct request *request, const char *name,
                          int64_t least);
/* Visits each query parameter, decoded, until `visit` is false. */
bool request_each_argument(const struct request *request,
                           bool (*visit)(void *context, const char *key, const char *value),
                           void *context);
/* By an Accept header, which may be NULL. */
bool request_prefers_xml(const char *accept, bool by_default);
/* JSON or XML, by Accept and the route. */
enum wire_format request_reply_format(const struct request *request);
/* Decodes part of the URL, once. */
bool request_decode(const char **out, const struct request *request, struct span text);
/* The body as a new tree, or NULL. It may be as large as one task. */
json_t *request_json(const struct request *request);

/* The URL that the client asked for, as it looks from outside any proxy; NULL without memory. */
const char *request_url(const struct request *request);
/* The same with another query, which starts with its question mark. */
const char *request_url_with(const struct request *request, const char *query);
/* The host that a proxy says it was asked for, with any port; empty if there is none. */
struct span request_forwarded_host(const struct request *request);

/* access.c: who may call a route, and what CORS tells a browser of that. */

/* If these two are false, they report why, and set the reply's code and any challenge. */

/* Whether the page that made the request, if any did, may call this part of the server. */
bool access_check_origin(const struct request *request, struct reply *reply);
/* Whether its Host and its credentials will do. */
bool access_is_granted(const struct request *request, struct reply *reply);

/* The request's Origin if it is on loopback or an allowed host; else NULL. */
const char *access_trusted_origin(const struct request *request);
void access_add_cors_headers(const struct request *request, struct reply *reply);
/* Those that only a preflight gets. */
void access_add_preflight_headers(const struct request *request, struct reply *reply);

#endif
