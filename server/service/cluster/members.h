/* The crawlers that run on ZooKeeper, each as a member of its group. For the service only.
 *
 * The cluster's thread talks to ZooKeeper, and never has a tenant's turn. A worker does all that
 * needs the turn, and never talks to ZooKeeper. So neither waits for the other. */
#ifndef SERVER_SERVICE_CLUSTER_MEMBERS_H
#define SERVER_SERVICE_CLUSTER_MEMBERS_H

#include "server/service/crawlers.h"
#include "server/smoothcrawler/zookeeper/znodes.h"
#include "server/state/layer.h"
#include "util/threads/workers.h"

#include <stdatomic.h>

#define MEMBER_RETRY_SEC 0.5

/* What a member needs a worker for. */
enum member_work {
    WORK_NONE,
    WORK_LOAD_TASK,      /* fetch the Runner's document */
    WORK_PREPARE_WRITE,  /* work out the Runner's next write */
    WORK_COMMIT_WRITE,   /* ZooKeeper has the pending write, so make it count */
    WORK_TAKE_DISPATCHED /* give the Runner what a dispatcher has written */
};

/* One tenant's crawler on ZooKeeper. */
struct member {
    const char *tenant;
    double pause_sec; /* before each write */

    /* Under the mutex of `struct members`. */
    struct queue_link link;
    char problem[DIAGNOSTIC_SIZE];

    /* For any thread. */
    atomic_bool is_leaving;
    atomic_bool was_replaced; /* it leaves because of a new fixture, and not of a reset */
    atomic_bool keeps_task;   /* a stop leaves its Task node, which holds a dispatcher's batch */
    atomic_bool is_dead;
    atomic_bool has_unread_change; /* its Task's or its group's node may have changed */
    atomic_bool had_unread_change; /* when it was told to leave */
    atomic_bool is_with_worker;
    atomic_uint joined_connection; /* on which it joined its group, or 0 */

    /* For the cluster's thread. Any thread may read the names and paths in `nodes`. */
    struct znodes nodes;
    struct member *next_in_round;
    unsigned registered_connection;
    struct node_version version; /* of the Task node, when it was last read or written */
    double next_write_at;

    /* For the worker while is_with_worker, and else for the cluster's thread. */
    enum member_work next_work;
    struct work work;
    struct service *service;
    struct buffer document, pending_write, dispatched;
    const char *task_state;
    bool has_work; /* the Runner has a write to make */
    double retry_at;
};

/* Has a worker do member->next_work, and then wake the cluster's thread. Work that fails stays in
 * next_work, to be submitted again. */
bool member_submit_work(struct service *service, struct member *member, struct diagnostics *diag);

/* Those of all tenants. No call on them blocks, except members_sleep. */
struct members {
    const char *chroot;
    struct diagnostics log;       /* only its listener is used */
    atomic_bool base_has_members; /* some crawler of the base set has a Group */
    atomic_uint connection;       /* see session_connect */

    pthread_mutex_t mutex; /* guards all below */
    pthread_cond_t woken;
    bool was_woken;
    struct queue list; /* only the cluster's thread removes a member */
};

/* `chroot` is borrowed. */
void members_init(struct members *members, const char *chroot, const struct diagnostics *log);
void members_free(struct members *members);
/* For the crawlers that a server starts with, before any other thread has `members`. */
void members_resume_all(struct members *members, enum resumption resumption);

/* These are for a tenant's turn. `members` is NULL if there is no ZooKeeper. */

/* Allocated beforehand, so that the commit cannot fail. Start it at zero. */
struct new_members {
    struct queue list;
    size_t growth; /* how many of them replace no member */
};

/* Adds a member to `added` if the crawler has a Group. */
bool members_prepare(struct members *members, struct new_members *added, const char *tenant,
                     const struct entry *crawler, struct diagnostics *diag);
/* The same for each crawler that a base set shows. These run in the default tenant. */
bool members_prepare_base(struct members *members, struct new_members *added,
                          const struct base *base, struct diagnostics *diag);
bool members_check_room(struct members *members, const struct new_members *added,
                        struct diagnostics *diag);
/* For each crawler that `is_new` accepts, the tenant's member leaves, and the one in `added` joins.
 * A NULL `is_new` accepts all, and means a reset. */
void members_commit(struct members *members, struct new_members *added, const char *tenant,
                    bool (*is_new)(const void *context, const char *name), const void *context);
/* The same for the crawlers of a layer. */
void members_commit_layer(struct members *members, struct new_members *added, const char *tenant,
                          const struct layer *layer);
/* Frees what was not committed. */
void members_discard(struct new_members *added);
/* Sets base_has_members. */
void members_note_base(struct members *members, const struct base *base);

bool members_have(struct members *members, const char *tenant, const char *name);
void members_kill(struct members *members, const char *tenant, const char *name);
/* Fills in the node, connection and problem of the crawler out->name, if it is a member. */
void members_describe(struct crawler_summary *out, struct members *members, const char *tenant,
                      struct arena *arena);

/* These are for any thread. */

/* Also logs the problem if it is new. "" is none. */
void members_set_problem(struct members *members, struct member *member, const char *problem);
/* Wakes the cluster's thread. `path` is a node that has changed, or NULL. */
void members_wake(struct members *members, const char *path);
bool members_have_all_joined(struct members *members);

/* These are for the cluster's thread. */

/* All members as they were at one moment, chained by next_in_round. */
struct round {
    struct member *leaving, *active;
};

struct round members_begin_round(struct members *members, bool removes_all);
void members_remove(struct members *members, struct member *member);
/* Returns after members_wake, or at `until` by stopwatch_seconds. */
void members_sleep(struct members *members, double until);

#endif
