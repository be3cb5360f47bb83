/* What a tenant's client has done that may yet turn out to be right: requests in trouble, which it
 * may repeat, and suspicions, which it may clear. Every call needs the lock. */
#ifndef SERVER_STATE_WATCH_H
#define SERVER_STATE_WATCH_H

#include "server/rules/retries.h"
#include "server/state/state.h"

/* Notes an answered request. Returns what is remembered of it, or NULL. */
struct retry *watch_request(struct state *state, struct tenant *tenant,
                            const struct logged_request *request, enum trouble trouble);
/* Logs what is wrong with each request in trouble, and forgets them. */
void watch_settle_requests(struct state *state, struct tenant *tenant);

/* `key` tells it from other suspicions. */
void watch_suspect(struct state *state, struct tenant *tenant, const char *key,
                   enum suspicion_change change, const struct finding *warning);

/* The findings that they would give if the client ended now. */
void watch_report(const struct state *state, const struct tenant *tenant, struct finding_sink sink);

#endif
