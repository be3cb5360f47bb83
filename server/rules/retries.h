/* The rules about repeating a request that was refused, or that a Route's script failed. Such a
 * request is remembered until it gets some other reply. */
#ifndef SERVER_RULES_RETRIES_H
#define SERVER_RULES_RETRIES_H

#include "server/rules/outcome.h"
#include "server/rules/pacing.h"

enum trouble {
    NO_TROUBLE,
    TROUBLE_CHALLENGE, /* a 401 for want of credentials, which some clients only then send */
    TROUBLE_PERMANENT,
    TROUBLE_OF_ROUTE /* any other failure that a Route's script asked for */
};

struct retry {
    struct map_link link; /* its key is the request's */
    const char *task;     /* or NULL */
    const char *request_line;
    uint64_t challenges; /* in a row */
    int16_t permanent_code;
    uint64_t asks_after_it;
    struct request_mark last_ask;
    struct pacing pacing;
};

/* Requests that are the same have the same key. */
const char *retries_key(char key[MAP_DIGEST_SIZE], const struct logged_request *request);
/* Adds one to the map; free() releases it. NULL without memory. */
struct retry *retries_add(struct map *retries, const char *key,
                          const struct logged_request *request);
/* The request has come, for the first time or again. */
void retries_note(struct retry *retry, const struct request_facts *facts, enum trouble trouble,
                  struct moment moment);
void retries_check(const struct retry *retry, struct finding_sink sink);

#endif
