/* What one Runner has on ZooKeeper, as its group's real members expect it: its state, heartbeat and
 * Task nodes, and its name in the group's node. */
#ifndef SERVER_SMOOTHCRAWLER_ZOOKEEPER_ZNODES_H
#define SERVER_SMOOTHCRAWLER_ZOOKEEPER_ZNODES_H

#include "server/smoothcrawler/zookeeper/session.h"

#include <jansson.h>

struct heartbeat {
    const char *task_state; /* from znodes_task_state */
    bool is_dead;
};

/* When a Runner keeps a Task node that it finds on ZooKeeper. */
enum resumption { RESUME_NEVER, RESUME_AFTER_KILL, RESUME_ALWAYS };

struct znodes {
    const char *crawler, *group;
    const char *state_path, *heartbeat_path, *task_path, *group_path;
    const char *state;  /* the state node's document */
    bool may_exist;     /* some node may have been written */
    bool is_registered; /* all three nodes have been written once */
    struct heartbeat last_heartbeat;
    enum resumption resumption;
    bool is_resuming; /* an existing Task node was kept, and the Runner has not read it yet */

    bool has_joined_once;
    struct buffer lock;       /* the path of our lock node, under the group's */
    unsigned lock_connection; /* the connection that made the lock node, or 0 */
    double lock_requested_at;
};

/* The nodes will be under `root`. Check the arena for failure. */
struct znodes znodes_of(const char *root, const char *crawler, const char *group,
                        struct arena *arena);
void znodes_free(struct znodes *nodes);

/* A Task's running_status as a heartbeat can have it, in a static text. */
const char *znodes_task_state(const json_t *task);

/* Writes the three nodes; after the first time, only those that are missing. Unless *version is
 * zero, a Task node that has another version is kept. If the Task is written, *version is updated.
 */
bool znodes_register(struct znodes *nodes, const struct zk_context *zk, struct heartbeat heartbeat,
                     struct span task, struct node_version *version);
/* Writes the heartbeat if it has changed. Once it says dead, only the Backup writes that node. */
bool znodes_update_heartbeat(struct znodes *nodes, const struct zk_context *zk,
                             struct heartbeat heartbeat);
/* Removes those of the three nodes that this server made. False if ZooKeeper is away. */
bool znodes_remove(struct znodes *nodes, const struct zk_context *zk, bool keeps_task);

enum joining { JOINING_DONE, JOINING_WAITS, JOINING_FAILED };

/* Lists the crawler as a Runner. It never waits for the lock: after JOINING_WAITS, call it again.
 */
enum joining znodes_join_group(struct znodes *nodes, const struct zk_context *zk);
/* Gives up the group's lock, or the wait for it. */
void znodes_unlock_group(struct znodes *nodes, const struct zk_context *zk);
/* Takes the crawler out of the group. If this server made the group's node, the node is removed
 * once it has no member or, if `clears_takeover`, has seen a takeover. False if ZooKeeper is away.
 */
bool znodes_leave_group(const struct znodes *nodes, const struct zk_context *zk,
                        bool clears_takeover);

#endif
