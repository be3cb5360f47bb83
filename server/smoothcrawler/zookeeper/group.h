/* A Runner's place in its group's document, which the real members change under a lock. */
#ifndef SERVER_SMOOTHCRAWLER_ZOOKEEPER_GROUP_H
#define SERVER_SMOOTHCRAWLER_ZOOKEEPER_GROUP_H

#include "server/smoothcrawler/zookeeper/session.h"

/* Set the first three members; the others start at zero. */
struct seat {
    const char *crawler, *group, *path;
    bool was_taken;
    struct buffer lock;    /* the path of our place in the line for the lock */
    unsigned lock_held_in; /* the connection that made it, or 0 */
    double lined_up_at;
};

enum joining { JOINING_DONE, JOINING_WAITS, JOINING_FAILED };

/* Lists the crawler as a Runner. It never waits for the lock: call it again. */
enum joining group_join(struct seat *seat, const struct visit *visit);
/* Gives up the lock, or the wait for it. */
void group_unlock(struct seat *seat, const struct visit *visit);
/* Takes the crawler out of the group. If this server made the group's node, that goes once it has
 * no member or, if `clears_takeover`, has seen a takeover. False if ZooKeeper is away. */
bool group_leave(const struct seat *seat, const struct visit *visit, bool clears_takeover);

#endif
