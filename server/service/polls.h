/* Asking for a task's status. */
#ifndef SERVER_SERVICE_POLLS_H
#define SERVER_SERVICE_POLLS_H

#include "contract/fixture.h"
#include "server/service/service.h"

struct poll_request {
    const char *id;
    bool counts;      /* and moves the script; else it only looks */
    unsigned variant; /* tells apart the ways in which the caller renders one step */
    bool is_uncached; /* the caller renders it for this request alone */
};

/* Zeroed before the poll. service_end_poll must follow, whatever the result. */
struct poll {
    size_t index; /* of the step that answers */
    /* Only its plan, if there is a cached reply; else render it within the call. */
    struct step step;
    void *cached_reply;
    bool is_cacheable;

    /* The service's own. */
    unsigned variant;
    struct entry *entry;
    struct cached *cached;
};

enum poll_result {
    POLL_ANSWERED,
    POLL_FAILED,
    POLL_NEEDS_TURN /* it would take long, so nothing was done; ask again in the tenant's turn */
};

enum poll_result service_poll(struct poll *out, const struct call *call,
                              const struct poll_request *request);
/* Offers the rendered reply of a cacheable poll. If this is true, the cache has taken it over. */
bool service_cache_reply(struct service *service, struct poll *poll, void *reply, size_t size);
void service_end_poll(struct poll *poll);

#endif
