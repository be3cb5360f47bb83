/* The connection to ZooKeeper, and the only file that knows Apache's client. Its calls may block
 * for seconds, and are all for one thread. */
#ifndef SERVER_SMOOTHCRAWLER_ZOOKEEPER_SESSION_H
#define SERVER_SMOOTHCRAWLER_ZOOKEEPER_SESSION_H

#include "util/diagnostics.h"
#include "util/map.h"
#include "util/text/span.h"

/* Of a set's data and path together. ZooKeeper drops a client that sends more. */
enum { MAX_NODE_BYTES = 1048555 };

struct session;

/* Called on the client's thread, with the path of a watched node that has changed, or with NULL
 * when the connection comes or goes. */
typedef void session_listener(void *context, const char *path);

/* Connects to nothing yet. `hosts` is borrowed. On failure *out is NULL. */
bool session_new(struct session **out, const char *hosts, session_listener *listener, void *context,
                 struct diagnostics *diag);
void session_free(struct session *session);

/* Call it again and again: it starts to connect, or replaces a connection that was lost. Returns
 * the number of the connection, or 0 if there is none now. Watches and ephemeral nodes end with
 * their connection. */
unsigned session_connect(struct session *session);

/* What all calls to ZooKeeper in one step share. */
struct visit {
    struct session *session;
    unsigned connection;
    struct map *own_nodes; /* see own_nodes.h */
    struct arena *arena;
    struct diagnostics *diag; /* what the user should hear of, even if the step succeeds */
};

/* Tells one content of a path from any other, even after ZooKeeper has restarted empty. */
struct stamp {
    int64_t created_ms;
    int32_t version;
};

struct operation {
    enum node_verb {
        NODE_CREATE,
        NODE_LINE_UP, /* creates an ephemeral, sequential node; `path` becomes that node's */
        NODE_STAT,
        NODE_WATCH, /* as NODE_STAT, and the listener hears of its next change */
        NODE_GET,
        NODE_LIST,
        NODE_SET,
        NODE_DELETE
    } verb;
    const char *path;
    struct span data;             /* to write, or as read */
    const struct stamp *expected; /* by a set; NULL for any */

    struct stamp stamp;
    struct strings children;
};

enum answer {
    ANSWER_OK,
    ANSWER_NO_NODE,
    ANSWER_CONFLICT, /* it exists already, has changed, or has children */
    ANSWER_AWAY,
    ANSWER_FAILED /* only this one comes with an error */
};

/* What it reads is in the visit's arena. */
enum answer session_perform(const struct visit *visit, struct operation *operation);

#endif
