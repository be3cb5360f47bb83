/* What a handler is given. Handlers never touch the connection. */
#ifndef SERVER_HTTP_REQUEST_H
#define SERVER_HTTP_REQUEST_H

#include "contract/message.h"
#include "server/http/reply.h"

struct http_settings {
    enum wire_format json_format;
    const char *auth, *admin_token; /* or NULL */
    bool tls;
    /* Optional: gets a line for each request. */
    void (*log_request)(void *context, const char *line);
    void *log_context;
};

enum area {
    AREA_SERVICE, /* the mocked API: any origin, --auth, plain-text errors, journalled */
    AREA_PROBE,   /* as a service route, without --auth */
    AREA_CONTROL, /* /_mock: own origin only, --admin-token, problem+json */
    AREA_PAGE     /* as a control route, but fixed text, so it needs no token */
};

struct request {
    struct MHD_Connection *connection;
    const struct http_settings *settings;
    struct call call; /* its arena lasts until the reply is rendered; routing sets its tenant */
    uint64_t number;  /* set once it is answered */
    const char *method, *path; /* the path as sent, still escaped */
    struct span body;
    bool is_head;

    /* Set by routing. */
    const struct route *route; /* or NULL */
    enum area area;
    const char *parameter; /* the route's {id} or {name}, decoded */
};

/* False: the reply is the first error of request->call.diag. */
typedef bool handler(const struct request *request, struct reply *reply);

/* NULL if it is absent. */
const char *request_header(const struct request *request, const char *name);
/* Sets *out to the decoded query parameter, or to NULL if it is absent or empty. */
bool request_query(const char **out, const struct request *request, const char *name);
/* Leaves *out alone if the parameter is absent. */
bool request_query_number(int64_t *out, const struct request *request, const char *name,
                          int64_t least);
/* Visits each query parameter, decoded, until `visit` is false. */
bool request_each_argument(const struct request *request,
                           bool (*visit)(void *context, const char *key, const char *value),
                           void *context);
/* JSON or XML, by Accept and the route. */
enum wire_format request_reply_format(const struct request *request);
/* Decodes part of the URL, once. */
bool request_decode(const char **out, const struct request *request, struct span text);
/* The URL that the client asked for; NULL without memory. */
const char *request_url(const struct request *request);
/* The same with another query, which starts with its question mark. */
const char *request_url_with(const struct request *request, const char *query);
/* The body as a new tree, or NULL. It may be as large as one task. */
json_t *request_json(const struct request *request);

#endif
