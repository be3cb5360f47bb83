/* What service requests leave behind: the journal, and what the rules make of them. */
#ifndef SERVER_SERVICE_JOURNAL_H
#define SERVER_SERVICE_JOURNAL_H

#include "server/rules/retries.h"
#include "server/service/service.h"

struct answered_request {
    struct logged_request logged; /* but for its time */
    struct finding finding;       /* about it, unless that has no message */
    enum trouble trouble;
    const char *route_retry_after; /* that a Route's script gave, or NULL */
    int32_t delay_ms;
    /* "poll", "crawl" or "scrape", if it failed and its task's status does not say why. */
    const char *failed_ask;
    bool lost_its_step; /* a Route's script spoiled the reply that the task's step gave */
    bool was_refused;   /* so it makes no tenant live */
};

void service_note_request(const struct call *call, struct answered_request *request);
/* The client of that request left during the delay. If `was_sent`, it may still have been
 * listening. */
void service_note_unheard(const struct call *call, uint64_t number, bool was_sent);

struct request_filter {
    const char *task;       /* or NULL */
    uint64_t after, before; /* requests' numbers; 0 for no bound */
    bool newest_first;
};

/* In the turn: visits the tenant's requests until `visit` is false. *dropped is how many more the
 * journal no longer holds. A header that came several times is given once, and secrets are masked
 * unless the service keeps them. */
bool service_each_request(uint64_t *dropped, const struct call *call, struct request_filter filter,
                          bool (*visit)(void *context, const struct logged_request *request),
                          void *context);

#endif
