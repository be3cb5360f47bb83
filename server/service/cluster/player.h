/* One tenant's crawler as it plays on ZooKeeper.
 *
 * The cluster's thread talks to ZooKeeper, and never has a tenant's turn. For all that needs the
 * turn, it sends the player on an errand to a worker, which never talks to ZooKeeper. So neither
 * waits for the other. */
#ifndef SERVER_SERVICE_CLUSTER_PLAYER_H
#define SERVER_SERVICE_CLUSTER_PLAYER_H

#include "server/smoothcrawler/role.h"
#include "server/smoothcrawler/zookeeper/member.h"
#include "util/threads/workers.h"

#include <stdatomic.h>

#define PLAYER_RETRY_SEC 0.5

enum errand {
    NO_ERRAND,
    ERRAND_BEGIN,  /* fetch the Runner's document */
    ERRAND_DRAFT,  /* work out its next write */
    ERRAND_COMMIT, /* ZooKeeper has that write, so make it count */
    ERRAND_TAKE    /* give the Runner what a dispatcher has written */
};

struct player {
    const char *tenant;
    double pause_sec; /* before each write */

    /* Under the roster's mutex. */
    struct queue_link in_roster;
    char problem[DIAGNOSTIC_SIZE];

    /* For any thread. */
    atomic_bool is_dismissed;
    atomic_bool was_replaced; /* it was dismissed for a new fixture, and not by a reset */
    atomic_bool had_news;     /* when it was dismissed */
    atomic_bool keeps_task;   /* a stop leaves its node, which holds a dispatcher's work */
    atomic_bool is_dead;
    atomic_bool has_news; /* its Task's or its group's node may have changed */
    atomic_bool is_on_errand;
    atomic_uint joined_in; /* that connection, or 0 */

    /* For the cluster's thread. The member's texts are for any. */
    struct member member;
    struct player *next_in_round;
    unsigned registered_in;
    struct stamp stamp; /* of the Task's node, when it was last read or written */
    double next_write_at;

    /* For the worker while it is on an errand, and else for the cluster's thread. */
    enum errand errand;
    struct work work;
    struct service *service;
    struct buffer document, draft, dispatched;
    const char *status;
    bool has_work;
    double rests_until;
};

/* `root` is the path that its nodes will be under. NULL without memory. */
struct player *player_new(const char *tenant, const char *root, const char *crawler,
                          const struct role *role);
void player_free(struct player *player);

/* Does what is due, until it has an errand or must wait. Returns when it next has something to do,
 * by stopwatch_seconds; INFINITY if only news can bring that. */
double player_play(struct player *player, const struct visit *visit);
/* Takes a dismissed player off ZooKeeper. `heir` is the one that has its name now and gets its
 * nodes, or NULL. False if ZooKeeper is away. */
bool player_leave(struct player *player, struct player *heir, const struct visit *visit);

#endif
