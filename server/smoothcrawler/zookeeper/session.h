/* The session with ZooKeeper, and the only file that knows Apache's client. Its calls may block for
 * seconds, and are all for one thread. */
#ifndef SERVER_SMOOTHCRAWLER_ZOOKEEPER_SESSION_H
#define SERVER_SMOOTHCRAWLER_ZOOKEEPER_SESSION_H

#include "util/diagnostics.h"
#include "util/map.h"
#include "util/text/span.h"

/* Of a write's data and path together. ZooKeeper drops a client that sends more. */
enum { MAX_NODE_BYTES = 1048555 };

struct ensemble {
    const char *hosts;  /* as Apache's client takes them: each with a port, and without brackets */
    const char *chroot; /* "", or a path that does not end in a slash */
};

/* Reads the usual "HOST:PORT,HOST:PORT/chroot". */
bool session_parse_ensemble(struct ensemble *out, const char *text, struct arena *arena,
                            struct diagnostics *diag);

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

/* What a series of requests to ZooKeeper shares. */
struct zk_context {
    struct session *session;
    unsigned connection;
    struct map *own_nodes;    /* the nodes that this server made; free() releases a record */
    struct arena *arena;      /* for what is read */
    struct diagnostics *diag; /* problems to show the user, even if the requests succeed */
};

/* Tells one content of a path from any other, even after ZooKeeper has restarted empty. */
struct node_version {
    int64_t created_ms;
    int32_t number;
};

struct zk_request {
    enum node_verb {
        NODE_CREATE,
        NODE_CREATE_SEQUENTIAL, /* also ephemeral; `path` becomes the new node's */
        NODE_STAT,
        NODE_WATCH, /* as NODE_STAT, and the listener is told of the node's next change */
        NODE_GET,
        NODE_LIST,
        NODE_SET,
        NODE_DELETE
    } verb;
    const char *path;
    struct span data;                    /* to write, or as read */
    const struct node_version *expected; /* by NODE_SET; NULL for any */

    /* Results. */
    struct node_version version;
    struct strings children;
};

enum zk_result {
    ZK_OK,
    ZK_NO_NODE,
    ZK_CONFLICT, /* the node exists already, has changed, or has children */
    ZK_AWAY,     /* there is no connection */
    ZK_FAILED    /* the only result that comes with an error */
};

enum zk_result session_perform(const struct zk_context *zk, struct zk_request *request);

#endif
