#include "server/smoothcrawler/zookeeper/session.h"

#ifdef HAVE_ZOOKEEPER

#include "util/stopwatch.h"

#include <stdatomic.h>
#include <stdlib.h>

#define buffer zookeeper_buffer /* it has a struct of that name too */
#include <zookeeper/zookeeper.h>
#undef buffer

enum {
    TIMEOUT_MS = 4000, /* the least that a ZooKeeper grants by default */
    LOOKUP_PAUSE_MS = 1000,
    REOPEN_PAUSE_SEC = 1,
    PATIENCE_SEC = 10,
    SEQUENCE_DIGITS = 10
};

struct session {
    const char *hosts;
    session_listener *listener;
    void *context;

    zhandle_t *handle; /* or NULL */
    unsigned number;
    double opened_at;
    atomic_bool has_connected, is_lost;
};

bool session_new(struct session **out, const char *hosts, session_listener *listener, void *context,
                 struct diagnostics *diag) {
    *out = malloc(sizeof **out);
    if (!*out)
        return FAIL_NO_MEMORY(diag);
    **out = (struct session){.hosts = hosts, .listener = listener, .context = context};
    return true;
}

static void close_handle(struct session *session) {
    zookeeper_close(session->handle);
    session->handle = NULL;
    session->has_connected = false;
    session->is_lost = false;
}

void session_free(struct session *session) {
    if (session && session->handle)
        close_handle(session);
    free(session);
}

static void on_event(zhandle_t *handle, int type, int state, const char *path, void *context) {
    (void)handle;
    struct session *session = context;
    bool is_of_connection = type == ZOO_SESSION_EVENT;
    if (is_of_connection && state == ZOO_CONNECTED_STATE)
        session->has_connected = true;
    else if (is_of_connection && session->has_connected)
        session->is_lost = true;
    session->listener(session->context, is_of_connection ? NULL : path);
}

static void ignore_log(const char *line) { (void)line; }

/* This fails while a host's name does not resolve, as before its container has started. */
static void open_handle(struct session *session) {
    session->handle =
        zookeeper_init2(session->hosts, on_event, TIMEOUT_MS, NULL, session, 0, ignore_log);
    session->opened_at = stopwatch_seconds();
    session->number++;
    if (session->handle)
        zoo_set_servers_resolution_delay(session->handle, LOOKUP_PAUSE_MS);
}

/* A lost handle is never left to recover: if ZooKeeper comes back empty, it would neither connect
 * nor expire. */
unsigned session_connect(struct session *session) {
    if (session->has_connected && !session->is_lost)
        return session->number;
    double age_sec = stopwatch_seconds() - session->opened_at;
    if (session->handle && (session->is_lost || age_sec > PATIENCE_SEC))
        close_handle(session);
    if (!session->handle && age_sec >= REOPEN_PAUSE_SEC)
        open_handle(session);
    return 0;
}

/* NULL data would make the library's real members throw. */
static const char *bytes_of(struct span data) { return data.start ? data.start : ""; }

static int line_up(zhandle_t *handle, struct operation *operation, struct arena *arena) {
    size_t size = strlen(operation->path) + SEQUENCE_DIGITS + 2;
    char *made = arena_alloc(arena, size);
    if (!made)
        return ZSYSTEMERROR;
    int code = zoo_create(handle, operation->path, "", 0, &ZOO_OPEN_ACL_UNSAFE,
                          ZOO_EPHEMERAL_SEQUENTIAL, made, (int)size);
    if (code == ZOK)
        operation->path = made;
    return code;
}

/* The client cuts data that does not fit, and calls that success. */
static int get(zhandle_t *handle, struct operation *operation, struct Stat *stat,
               struct arena *arena) {
    for (int room = 4096;; room = stat->dataLength) {
        int length = room;
        char *bytes = arena_alloc(arena, (size_t)room + 1);
        int code = bytes ? zoo_get(handle, operation->path, 0, bytes, &length, stat) : ZSYSTEMERROR;
        operation->data = (struct span){bytes, length < 0 ? 0 : (size_t)length};
        if (code != ZOK || stat->dataLength <= room)
            return code;
    }
}

static int list(zhandle_t *handle, struct operation *operation, struct arena *arena) {
    struct String_vector names;
    int code = zoo_get_children(handle, operation->path, 0, &names);
    if (code != ZOK)
        return code;
    struct strings *copy = &operation->children;
    *copy = (struct strings){arena_array(arena, (size_t)names.count, sizeof(char *)), 0};
    for (; copy->items && copy->count < (size_t)names.count; copy->count++)
        copy->items[copy->count] = arena_text(arena, names.data[copy->count]);
    deallocate_String_vector(&names);
    return arena->failed ? ZSYSTEMERROR : ZOK;
}

static int call_client(zhandle_t *handle, struct operation *operation, struct Stat *stat,
                       struct arena *arena) {
    const char *path = operation->path;
    const char *bytes = bytes_of(operation->data);
    int length = (int)operation->data.length;
    int version = operation->expected ? operation->expected->version : -1;
    switch (operation->verb) {
    case NODE_CREATE:
        return zoo_create2(handle, path, bytes, length, &ZOO_OPEN_ACL_UNSAFE, ZOO_PERSISTENT, NULL,
                           0, stat);
    case NODE_LINE_UP:
        return line_up(handle, operation, arena);
    case NODE_STAT:
    case NODE_WATCH:
        return zoo_exists(handle, path, operation->verb == NODE_WATCH, stat);
    case NODE_GET:
        return get(handle, operation, stat, arena);
    case NODE_LIST:
        return list(handle, operation, arena);
    case NODE_SET:
        return zoo_set2(handle, path, bytes, length, version, stat);
    default:
        return zoo_delete(handle, path, version);
    }
}

static enum answer answer_of(int code) {
    switch (code) {
    case ZOK:
        return ANSWER_OK;
    case ZNONODE:
        return ANSWER_NO_NODE;
    case ZNODEEXISTS:
    case ZBADVERSION:
    case ZNOTEMPTY:
        return ANSWER_CONFLICT;
    case ZCONNECTIONLOSS:
    case ZOPERATIONTIMEOUT:
    case ZINVALIDSTATE:
    case ZSESSIONEXPIRED:
    case ZSESSIONMOVED:
    case ZCLOSING:
        return ANSWER_AWAY;
    default:
        return ANSWER_FAILED;
    }
}

enum answer session_perform(const struct visit *visit, struct operation *operation) {
    struct session *session = visit->session;
    if (!visit->connection || session->is_lost)
        return ANSWER_AWAY;
    struct Stat stat = {0};
    int code = operation->data.length + strlen(operation->path) > MAX_NODE_BYTES
                   ? ZBADARGUMENTS
                   : call_client(session->handle, operation, &stat, visit->arena);
    operation->stamp = (struct stamp){stat.ctime, stat.version};
    enum answer answer = answer_of(code);
    if (answer == ANSWER_AWAY)
        session->is_lost = true;
    if (answer == ANSWER_FAILED)
        FAIL_AS(visit->diag, CAUSE_SYSTEM, "ZooKeeper refused %.400s: %s", operation->path,
                zerror(code));
    return answer;
}

#else

bool session_new(struct session **out, const char *hosts, session_listener *listener, void *context,
                 struct diagnostics *diag) {
    (void)listener;
    (void)context;
    *out = NULL;
    return FAIL_AS(diag, CAUSE_SYSTEM,
                   "cannot use the ZooKeeper at %.200s: this wdsmock was built without Apache's C "
                   "client; install it (libzookeeper-mt-dev in Debian) and build again",
                   hosts);
}

void session_free(struct session *session) { (void)session; }

unsigned session_connect(struct session *session) {
    (void)session;
    return 0;
}

enum answer session_perform(const struct visit *visit, struct operation *operation) {
    (void)visit;
    (void)operation;
    return ANSWER_AWAY;
}

#endif
