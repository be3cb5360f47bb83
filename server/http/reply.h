/* What a handler fills in, and the one place where that becomes a libmicrohttpd response. */
#ifndef SERVER_HTTP_REPLY_H
#define SERVER_HTTP_REPLY_H

#include "contract/json/write.h"
#include "contract/message.h"
#include "server/service/operations.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"

enum { MAX_OWN_HEADERS = 10 };

struct reply {
    int16_t code;       /* 0 for a drop */
    int16_t error_code; /* for a failure, unless it is 0: then the error's cause decides */
    bool has_failed;
    bool is_as_written;     /* it shows only what fixtures hold, so it is not masked */
    bool lists_every_error; /* and every warning, if it fails */
    const char *content_type;
    struct buffer *body;
    struct buffer *warnings;          /* and any errors; each with its NUL */
    wds_header_list scripted_headers; /* these replace own headers of the same name */
    size_t header_count;
    struct {
        const char *name, *value;
    } headers[MAX_OWN_HEADERS];
};

void reply_header(struct reply *reply, const char *name, const char *value);
/* Starts a JSON object as the body. */
struct emitter reply_json(struct reply *reply);
/* Answers as an Http or a Drop step says. `location` is for a 202, and may be NULL. */
void reply_as_scripted(struct reply *reply, const struct step *step, enum wire_format format,
                       const char *location);
/* Forgets the body and any scripted headers, and starts again with this code. */
void reply_start_over(struct reply *reply, int16_t code);

/* The response to the call's operation; NULL without memory. If *is_owned, the caller frees it;
 * else it is the cache's, and lasts until the operation is released. It may empty the body. */
struct MHD_Response *reply_render(bool *is_owned, struct reply *reply, const struct call *call);
/* A response that is still being sent outlives this call. */
void reply_free_response(void *response);

#endif
