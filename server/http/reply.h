/* What a handler fills in. */
#ifndef SERVER_HTTP_REPLY_H
#define SERVER_HTTP_REPLY_H

#include "contract/json/write.h"
#include "server/rules/outcome.h"
#include "server/service/polls.h"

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

    struct poll poll; /* it may have the rendered reply already, or a place to cache this one */
    bool needs_turn;  /* nothing was done yet; the handler must run in the tenant's turn */
    bool has_failed;
};

void reply_header(struct reply *reply, const char *name, const char *value);
/* Starts a JSON object as the body. */
struct emitter reply_json(struct reply *reply);

#endif
