/* What wdsclient record has seen of one task. */
#ifndef CLIENT_CLI_RECORDING_H
#define CLIENT_CLI_RECORDING_H

#include "client/library/transport.h"
#include "util/json/emit.h"

#include <jansson.h>

struct recording {
    const char *id;
    char *url;      /* the task's, if the server tells it */
    char *next_url; /* the Location of a 202 */
    json_t *steps;  /* each without its Polls */
    json_t *polls;  /* how many polls got each step */
    double due;     /* when to poll next, by stopwatch_seconds */
    double pause;
    int refusals; /* errors in a row that are not worth retrying */
    bool has_ended;
    bool is_worth_keeping;  /* some poll got more than a 4xx from the server */
    struct buffer warnings; /* of secrets in its last status, each with its NUL */
    wds_error error;        /* of the last poll */
};

struct recording recording_begin(const char *id);
/* Polls once, and sets when to do so again. The client must have an is_cancelled. */
void recording_poll(struct recording *task, wds_client *client, bool keep_secrets);
void recording_write(struct emitter *json, const struct recording *task);
void recording_free(struct recording *task);

#endif
