/* What a handler fills in. */
#ifndef SERVER_HTTP_REPLY_H
#define SERVER_HTTP_REPLY_H

#include "contract/json/write.h"
#include "contract/message.h"
#include "server/rules/outcome.h"
#include "server/service/polls.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"

enum { MAX_OWN_HEADERS = 10 };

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
    int run_again_ms; /* if not 0: no reply yet, and the handler must run again after this long */
    void *held_work;  /* the handler's own, from one such run to the next */
    bool has_failed;
    bool is_as_written; /* it shows only what fixtures hold, so it is not masked */

    struct poll *route_step; /* of a Route's script, or NULL */
    bool is_spoiled;         /* by that step: the handler's reply is replaced or cut short */
    struct strings started;  /* the ids of the tasks that a start made */
    bool is_journalled;
};

void reply_header(struct reply *reply, const char *name, const char *value);
/* Starts a JSON object as the body. */
struct emitter reply_json(struct reply *reply);

/* Answers as an Http or a Drop step says. `location` is for a 202, and may be NULL. */
void reply_as_scripted(struct reply *reply, const struct step *step, enum wire_format format,
                       const char *location);
/* For any step in reply->poll, once the body is written: its delay and its cut, and what the
 * journal shows of it. */
void reply_follow_plan(struct reply *reply);
/* Forgets all that has been written, and starts again with this code. */
void reply_start_over(struct reply *reply, int16_t code);
/* Whether a cut after so many bytes, which may be NOT_SET, would shorten the body. */
bool reply_is_longer_than(const struct reply *reply, int32_t bytes);

#endif
