/* The crawlers that play on ZooKeeper, and what other threads tell the cluster's thread about them.
 * Every call is quick. For the service's folders only. */
#ifndef SERVER_SERVICE_CLUSTER_ROSTER_H
#define SERVER_SERVICE_CLUSTER_ROSTER_H

#include "server/service/cluster/player.h"
#include "server/service/crawlers.h"
#include "server/state/base.h"

struct roster {
    const char *chroot;
    struct diagnostics log; /* only its listener is used */
    atomic_bool plays_base; /* some crawler of the base set has a Group */
    atomic_uint connection; /* see session_connect */

    pthread_mutex_t mutex; /* guards all below */
    pthread_cond_t woken;
    bool was_woken;
    struct queue players; /* only the cluster's thread removes one */
};

/* `chroot` is borrowed. */
void roster_init(struct roster *roster, const char *chroot, const struct diagnostics *log);
void roster_free(struct roster *roster);
/* For the crawlers that a server starts with, before any other thread has the roster. */
void roster_resume_all(struct roster *roster, enum resumption resumption);

/* These are for a tenant's turn. They allow a NULL roster, in which nothing plays. */

/* New players, made ready so that their entrance cannot fail. A zeroed cast is empty. */
struct cast {
    struct queue players;
    size_t newcomers; /* those that replace no player */
};

/* Adds a player if the crawler has a Group. */
bool roster_cast(struct roster *roster, struct cast *cast, const char *tenant,
                 const struct entry *crawler, struct diagnostics *diag);
/* The same for each crawler that a base set shows, which play as the default tenant's. */
bool roster_cast_base(struct roster *roster, struct cast *cast, const struct base *base,
                      struct diagnostics *diag);
/* Sets plays_base. */
void roster_note_base(struct roster *roster, const struct base *base);
bool roster_check_room(struct roster *roster, const struct cast *cast, struct diagnostics *diag);
/* For each crawler that `is_new` accepts: dismisses the tenant's player, and moves in the cast's. A
 * NULL `is_new` accepts all, and means a reset. */
void roster_enter(struct roster *roster, struct cast *cast, const char *tenant,
                  bool (*is_new)(const void *context, const char *name), const void *context);
/* The same for the crawlers of a layer. */
void roster_enter_layer(struct roster *roster, struct cast *cast, const char *tenant,
                        const struct layer *layer);
void roster_free_cast(struct cast *cast);

bool roster_has(struct roster *roster, const char *tenant, const char *name);
void roster_kill(struct roster *roster, const char *tenant, const char *name);
/* Fills in the node, connection and problem of the crawler out->name, if it plays. */
void roster_describe(struct crawler_summary *out, struct roster *roster, const char *tenant,
                     struct arena *arena);

/* These are for any thread. */

/* Sets the player's problem, and logs it if it is new. "" is none. */
void roster_complain(struct roster *roster, struct player *player, const char *problem);
/* Wakes the cluster's thread. `path` is a node that has changed, or NULL. */
void roster_wake(struct roster *roster, const char *path);
bool roster_have_all_joined(struct roster *roster);

/* These are for the cluster's thread. */

/* All players as they were at one moment, chained by next_in_round. */
struct round {
    struct player *leaving, *playing;
};

struct round roster_begin_round(struct roster *roster, bool dismisses_all);
void roster_remove(struct roster *roster, struct player *player);
/* Until it is woken, or that time by stopwatch_seconds. */
void roster_sleep(struct roster *roster, double until);

#endif
