/* A request and its reply, with all the memory that they use, so that they can go to a worker and
 * come back. */
#ifndef SERVER_HTTP_ANSWER_H
#define SERVER_HTTP_ANSWER_H

#include "server/http/dispatch.h"
#include "util/threads/loop.h"

struct answer {
    struct request request;
    struct reply reply;
    struct diagnostics diag;
    struct arena arena;
    struct buffer body, warnings;     /* of the reply */
    struct buffer body_start, fields; /* of the request */

    struct work work;
    struct loop_call on_return;
};

/* Gives *spare, if it is not NULL, or a new answer; NULL without memory. The request has only its
 * arena, diagnostics and buffers, and the reply only its buffers. */
struct answer *answer_take(struct answer **spare);
/* Keeps it as *spare, so that a poll allocates nothing; or frees it, if there is one already. */
void answer_give_back(struct answer **spare, struct answer *answer);
/* NULL is allowed. */
void answer_free(struct answer *answer);

#endif
