/* The nodes of one Runner, as its group's real members expect them. */
#ifndef SERVER_SMOOTHCRAWLER_ZOOKEEPER_MEMBER_H
#define SERVER_SMOOTHCRAWLER_ZOOKEEPER_MEMBER_H

#include "server/smoothcrawler/zookeeper/group.h"

#include <jansson.h>

/* What a heartbeat tells. */
struct pulse {
    const char *status; /* from member_status_of */
    bool is_dead;
};

/* Whether it keeps a Task that is on ZooKeeper before it. */
enum resumption { RESUME_NEVER, RESUME_AFTER_KILL, RESUME_ALWAYS };

struct member {
    struct seat seat;
    const char *state_path, *heartbeat_path, *task_path;
    const char *state;  /* that node's document */
    bool has_traces;    /* ZooKeeper may have something of it */
    bool is_registered; /* it has written all three nodes once */
    struct pulse shown;
    enum resumption resumption;
    bool is_resuming; /* it has kept such a Task, and its Runner has not read that yet */
};

/* Its nodes will be under `root`. Check the arena for failure. */
struct member member_of(const char *root, const char *crawler, const char *group,
                        struct arena *arena);
void member_free(struct member *member);

/* A Task's running_status as a heartbeat can have it, in a text that lasts. */
const char *member_status_of(const json_t *task);

/* Writes its three nodes; after the first time, only those that are missing. Unless *stamp is
 * zero, a Task that has changed since then is kept. *stamp becomes that of a Task that it writes.
 */
bool member_register(struct member *member, const struct visit *visit, struct pulse pulse,
                     struct span task, struct stamp *stamp);
/* Writes the heartbeat if it has changed. Once dead, that node is the Backup's to write. */
bool member_show(struct member *member, const struct visit *visit, struct pulse pulse);
/* Removes those of its three nodes that this server made. False if ZooKeeper is away. */
bool member_remove(struct member *member, const struct visit *visit, bool keeps_task);

#endif
