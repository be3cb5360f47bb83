/* What a handler is given, and what it fills in. Handlers never touch the connection. */
#ifndef SERVER_HTTP_REQUEST_H
#define SERVER_HTTP_REQUEST_H

#include "contract/json/write.h"
#include "contract/message.h"
#include "server/state/state.h"

struct http_settings {
    enum wire_format json_format;
    const char *auth, *admin_token; /* or NULL */
    bool tls;
    /* Optional: gets a line for each request. */
    void (*log_request)(void *context, const char *line);
    void *log_context;
};

struct request {
    struct MHD_Connection *connection;
    const struct http_settings *settings;
    struct call call; /* its arena lasts until the reply is rendered; routing sets its tenant */
    uint64_t number;
    const char *method, *path; /* the path as sent, still escaped */
    struct span body;
    bool is_head;

    /* Set by routing. */
    const struct route *route;
    const char *parameter; /* the route's {id} or {name}, decoded */
};

enum { MAX_OWN_HEADERS = 8 };

struct reply {
    struct outcome outcome; /* its code is the reply's */
    const char *content_type;
    struct buffer *body;
    struct {
        const char *name, *value;
    } headers[MAX_OWN_HEADERS];
    size_t header_count;
    wds_header_list scripted_headers; /* these replace own headers of the same name */
    struct step_plan plan;            /* a delay, a cut or a drop */
    const char *task;                 /* for the journal */
    struct buffer *warnings;          /* each with its NUL */

    /* A reply that is rendered already; or else, if not NULL, where to keep this one. */
    struct MHD_Response *cached;
    struct outline_step *cache_step;
    unsigned cache_variant;
};

/* False: the reply is the first of request->call.diag. */
typedef bool handler(const struct request *request, struct reply *reply);

/* NULL if it is absent. */
const char *request_header(const struct request *request, const char *name);
/* Sets *out to the decoded query parameter, or to NULL if it is absent or empty. */
bool request_query(const char **out, const struct request *request, const char *name);
/* Leaves *out alone if the parameter is absent. */
bool request_query_number(int64_t *out, const struct request *request, const char *name,
                          int64_t least);
/* Decodes part of the URL, once. */
bool request_decode(const char **out, const struct request *request, struct span text);
/* The URL that the client asked for; NULL without memory. */
const char *request_url(const struct request *request);
/* The body as a new tree, or NULL. It may be as large as one task. */
json_t *request_json(const struct request *request);

void reply_header(struct reply *reply, const char *name, const char *value);
/* Starts a JSON object as the body. */
struct emitter reply_json(struct reply *reply);

#endif
