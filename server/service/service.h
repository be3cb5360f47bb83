/* The only way to a server's state, for handlers, the library and the commands.
 *
 * A call that may take long is made "in the tenant's turn": on a worker, after that tenant's
 * earlier work and beside other tenants'. The other headers here say which calls need the turn. The
 * rest are quick, and may be made from any thread. */
#ifndef SERVER_SERVICE_SERVICE_H
#define SERVER_SERVICE_SERVICE_H

#include "server/fixtures/loader.h"
#include "util/arena.h"
#include "util/diagnostics.h"
#include "util/text/span.h"
#include "util/threads/workers.h"

#define DEFAULT_TENANT "default"
/* No tenant's name. Work on all tenants has this turn, and a change in it is to the base set. */
#define ALL_TENANTS ""

struct service;
struct operation;

/* One request or library call. What it is given lives in `arena`, or lasts until its turn ends. */
struct call {
    struct service *service;
    const char *tenant;
    struct arena *arena;
    struct diagnostics *diag;
    bool has_turn;
    struct operation *operation; /* NULL unless it is a request to the mocked service */
};

struct service_options {
    const char *db; /* or NULL */
    bool has_builtins;
    const char *base_text; /* more built-in fixtures, or NULL */
    struct loader_paths paths;
    bool keeps_secrets;
    bool is_instant;                 /* a page with no Steps is downloaded at once */
    bool keeps_findings;             /* of tenants that are reset */
    void (*free_reply)(void *reply); /* for the replies that polls have cached */
};

/* On failure *out is NULL. Later warnings also go to the listener of `diag`. */
bool service_open(struct service **out, const struct service_options *options,
                  struct diagnostics *diag);
/* Makes running work give up, skips the rest, and returns when no worker is left. These two allow
 * NULL. */
void service_stop(struct service *service);
void service_close(struct service *service, struct diagnostics *diag);

bool service_check_tenant_name(const char *name, struct diagnostics *diag);

/* Has the work run in the turn of the tenant that work->link.key names. */
bool service_submit(struct service *service, struct work *work, struct diagnostics *diag);
/* Work that comes round again and again. A zeroed one is ready. */
struct chore {
    struct work work;
    atomic_bool is_running;
};

/* Has `run` run in the turn of ALL_TENANTS, unless the chore is still under way. */
void service_start_chore(struct service *service, struct chore *chore, void (*run)(void *chore));

/* Waits for the call's turn, and returns what `run` returns. Not for the HTTP thread or a worker.
 */
bool service_run_in_turn(const struct call *call,
                         bool (*run)(const struct call *call, void *context), void *context);

#endif
