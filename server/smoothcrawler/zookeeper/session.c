#include "server/smoothcrawler/zookeeper/session.h"

#include "server/smoothcrawler/names.h"
#include "server/stated_limits.h"
#include "util/stopwatch.h"
#include "util/text/numbers.h"

#define DEFAULT_PORT "2181"

static bool is_port(struct span text) {
    int port;
    return number_parse_port(&port, text) && ascii_is_digit(text.start[0]) && port > 0;
}

static bool add_server(struct buffer *hosts, struct span server) {
    bool has_brackets = span_starts_with(server, "[");
    struct span host =
        has_brackets ? span_up_to_any(span_from(server, 1), "]") : span_up_to_any(server, ": ");
    size_t host_end = host.length + (has_brackets ? 2 : 0);
    if (host.length == 0 || host_end > server.length)
        return false;
    struct span rest = span_from(server, host_end);
    struct span port = rest.length ? span_from(rest, 1) : span_of(DEFAULT_PORT);
    buffer_format(hosts, "%s%.*s:%.*s", hosts->size ? "," : "", SPAN_ARGS(host), SPAN_ARGS(port));
    return (rest.length == 0 || rest.start[0] == ':') && is_port(port);
}

static bool check_chroot(struct span chroot, struct arena *arena, struct diagnostics *diag) {
    struct span name;
    span_split(&chroot, '/', &name);
    while (span_split(&chroot, '/', &name)) {
        const char *text = span_copy(arena, name);
        if (!text)
            return FAIL_NO_MEMORY(diag);
        struct diagnostics why = {0};
        if (!names_check_node(text, &why))
            return FAIL(diag, "in the ZooKeeper chroot, %s", why.first);
    }
    return true;
}

bool session_parse_ensemble(struct ensemble *out, const char *text, struct arena *arena,
                            struct diagnostics *diag) {
    struct span whole = span_trim(span_of(text));
    if (whole.length > MAX_ZOOKEEPER_ADDRESS_BYTES)
        return FAIL(diag, "the ZooKeeper address is over the limit of %d bytes",
                    MAX_ZOOKEEPER_ADDRESS_BYTES);
    struct span servers = span_up_to_any(whole, "/");
    struct span chroot = span_from(whole, servers.length);
    if (span_ends_with(chroot, "/"))
        chroot.length--;
    struct buffer hosts = {0};
    bool is_valid = true;
    for (struct span server; is_valid && span_split(&servers, ',', &server);)
        is_valid = add_server(&hosts, span_trim(server));
    *out = (struct ensemble){arena_take(arena, &hosts), span_copy(arena, chroot)};
    if (!is_valid)
        return FAIL(diag,
                    "\"%.200s\" is not a ZooKeeper address; write HOST[:PORT], or several "
                    "separated by commas, optionally followed by /chroot",
                    text);
    if (arena->failed)
        return FAIL_NO_MEMORY(diag);
    return check_chroot(chroot, arena, diag);
}

#ifdef HAVE_ZOOKEEPER

#include <stdatomic.h>
#include <stdlib.h>

#define buffer zookeeper_buffer /* it has a struct of that name too */
#include <zookeeper/zookeeper.h>
#undef buffer

enum {
    TIMEOUT_MS = 4000, /* the least that a ZooKeeper grants by default */
    LOOKUP_PAUSE_MS = 1000,
    REOPEN_PAUSE_SEC = 1,
    CONNECT_TIMEOUT_SEC = 10,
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
    if (session->handle && (session->is_lost || age_sec > CONNECT_TIMEOUT_SEC))
        close_handle(session);
    if (!session->handle && age_sec >= REOPEN_PAUSE_SEC)
        open_handle(session);
    return 0;
}

/* NULL data would make the library's real members throw. */
static const char *bytes_of(struct span data) { return data.start ? data.start : ""; }

static int create_sequential(zhandle_t *handle, struct zk_request *request, struct arena *arena) {
    size_t size = strlen(request->path) + SEQUENCE_DIGITS + 2;
    char *made = arena_alloc(arena, size);
    if (!made)
        return ZSYSTEMERROR;
    int code = zoo_create(handle, request->path, "", 0, &ZOO_OPEN_ACL_UNSAFE,
                          ZOO_EPHEMERAL_SEQUENTIAL, made, (int)size);
    if (code == ZOK)
        request->path = made;
    return code;
}

/* The client cuts data that does not fit, and calls that success. */
static int get(zhandle_t *handle, struct zk_request *request, struct Stat *stat,
               struct arena *arena) {
    for (int room = 4096;; room = stat->dataLength) {
        int length = room;
        char *bytes = arena_alloc(arena, (size_t)room + 1);
        int code = bytes ? zoo_get(handle, request->path, 0, bytes, &length, stat) : ZSYSTEMERROR;
        request->data = (struct span){bytes, length < 0 ? 0 : (size_t)length};
        if (code != ZOK || stat->dataLength <= room)
            return code;
    }
}

static int list(zhandle_t *handle, struct zk_request *request, struct arena *arena) {
    struct String_vector names;
    int code = zoo_get_children(handle, request->path, 0, &names);
    if (code != ZOK)
        return code;
    request->children =
        text_list_copy(arena, (struct strings){(const char **)names.data, (size_t)names.count});
    deallocate_String_vector(&names);
    return arena->failed ? ZSYSTEMERROR : ZOK;
}

static int call_client(zhandle_t *handle, struct zk_request *request, struct Stat *stat,
                       struct arena *arena) {
    const char *path = request->path;
    const char *bytes = bytes_of(request->data);
    int length = (int)request->data.length;
    int version = request->expected ? request->expected->number : -1;
    switch (request->verb) {
    case NODE_CREATE:
        return zoo_create2(handle, path, bytes, length, &ZOO_OPEN_ACL_UNSAFE, ZOO_PERSISTENT, NULL,
                           0, stat);
    case NODE_CREATE_SEQUENTIAL:
        return create_sequential(handle, request, arena);
    case NODE_STAT:
    case NODE_WATCH:
        return zoo_exists(handle, path, request->verb == NODE_WATCH, stat);
    case NODE_GET:
        return get(handle, request, stat, arena);
    case NODE_LIST:
        return list(handle, request, arena);
    case NODE_SET:
        return zoo_set2(handle, path, bytes, length, version, stat);
    default:
        return zoo_delete(handle, path, version);
    }
}

static enum zk_result result_of(int code) {
    switch (code) {
    case ZOK:
        return ZK_OK;
    case ZNONODE:
        return ZK_NO_NODE;
    case ZNODEEXISTS:
    case ZBADVERSION:
    case ZNOTEMPTY:
        return ZK_CONFLICT;
    case ZCONNECTIONLOSS:
    case ZOPERATIONTIMEOUT:
    case ZINVALIDSTATE:
    case ZSESSIONEXPIRED:
    case ZSESSIONMOVED:
    case ZCLOSING:
        return ZK_AWAY;
    default:
        return ZK_FAILED;
    }
}

enum zk_result session_perform(const struct zk_context *zk, struct zk_request *request) {
    struct session *session = zk->session;
    if (!zk->connection || session->is_lost)
        return ZK_AWAY;
    struct Stat stat = {0};
    int code = request->data.length + strlen(request->path) > MAX_NODE_BYTES
                   ? ZBADARGUMENTS
                   : call_client(session->handle, request, &stat, zk->arena);
    request->version = (struct node_version){stat.ctime, stat.version};
    enum zk_result result = result_of(code);
    if (result == ZK_AWAY)
        session->is_lost = true;
    if (result == ZK_FAILED)
        FAIL_AS(zk->diag, CAUSE_SYSTEM, "ZooKeeper refused %.400s: %s", request->path,
                zerror(code));
    return result;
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

enum zk_result session_perform(const struct zk_context *zk, struct zk_request *request) {
    (void)zk;
    (void)request;
    return ZK_AWAY;
}

#endif
