/* The five operations of the mocked service: ready, start, status, crawl and scrape.
 *
 * The caller parses a request into call->operation, has it performed, and writes the reply. It then
 * finishes the operation, which appends its one event, and at last releases it. Any other request
 * to the mocked service, such as one that is refused, is only finished and released. */
#ifndef SERVER_SERVICE_OPERATIONS_H
#define SERVER_SERVICE_OPERATIONS_H

#include "server/conduct/conduct.h"
#include "server/service/service.h"

/* What is asked, beyond what the event holds. */
struct operation_input {
    /* Of a status. */
    unsigned variant; /* tells apart the ways in which the caller renders one step */
    bool is_uncached; /* the caller renders it for this request alone */
    /* Of a start. */
    const struct job_config *job;
    struct span body; /* which `job` was read from; it has the other settings */
    /* Of a crawl or a scrape. */
    struct list selections; /* of struct selection; a crawl has one */
    bool may_defer;         /* the client can be told to ask again later */
};

enum operation_state {
    OPERATION_PERFORMED,
    OPERATION_NEEDS_TURN, /* perform it again, in the tenant's turn */
    OPERATION_WAITS       /* for its task: perform it again after OPERATION_WAIT_MS */
};

/* This short, since a test may move the clock or replace the task. */
enum { OPERATION_WAIT_MS = 20 };

struct operation {
    /* The caller fills in the request, the operation and the task, and later the reply's code and
     * any error. It sets `step` and `route_step` to NOT_SET. All else starts at zero. */
    struct event event;
    struct operation_input input;

    /* The result. A reply that is scripted stands even if the work had an error. */
    enum operation_state state;
    const struct step *scripted; /* the Http or Drop step, of the task or of a Route; or NULL */
    struct step step;            /* the task's; only its plan if there is a cached reply */
    struct list
        found; /* a wds_download_task for each task, or a scrape_result for each selection */
    void *cached_reply;
    bool is_cacheable;
    struct step_plan delivery; /* once it is finished: any delay, cut or drop of the reply */
    bool has_begun;

    /* The service's own. */
    double began;           /* of a crawl or a scrape */
    struct moment moment;   /* when a script last moved */
    uint64_t tenant_serial; /* once the event is appended */
    struct entry *task, *route;
    struct cached *cached;
    struct list effects, held_tasks;
};

/* Takes any Route's step, and does the work unless the call has an error already. Only ready and
 * status may begin without the turn. */
void service_perform(const struct call *call);
/* Once the reply's body is written. This gives the event its number. */
void service_finish(const struct call *call, size_t body_size);
/* Offers the rendered reply of a cacheable status. If this is true, the cache has taken it over. */
bool service_cache_reply(const struct call *call, void *reply, size_t size);
void service_release(struct operation *operation);

/* A number for a request that has no event. */
uint64_t service_new_request_number(struct service *service);

/* What became of a finished operation's reply, and of its connection. For the HTTP thread. */

/* `connection` is NULL unless this is its first reply. `newest` is the number of the last
 * connection to have opened. */
void service_reply_sent(const struct call *call, struct connection_history *connection,
                        uint64_t newest);
/* The client left during the delay. If the reply `was_sent`, it may still have been listening. */
void service_client_disconnected(const struct call *call, bool was_sent);
/* The connection has closed, or else has begun another request. */
void service_connection_moved_on(struct service *service, struct connection_history *connection,
                                 bool has_closed);

/* In the turn: what a scrape, or with an attribute a crawl, would find on the page of that step. It
 * moves and notes nothing. */
bool service_try_selection(wds_string_list *out, const struct call *call, const char *id,
                           size_t step, const struct selection *selection);

#endif
