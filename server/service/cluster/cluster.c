#include "server/service/cluster/cluster.h"

#include "server/service/service_internal.h"
#include "util/stopwatch.h"
#include "util/threads/workers.h"

#include <math.h>
#include <stdlib.h>

#define LOCK_POLL_SEC 0.02
#define RECONNECT_POLL_SEC 0.25
#define FIRST_WARNING_SEC 1.5
#define JOINING_WAIT_SEC 2

struct cluster {
    struct service *service;
    struct ensemble ensemble;
    struct members members;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_stopping;

    /* For that thread. */
    struct session *session;
    struct map own_nodes;
    struct arena scratch;
    double warns_at; /* if ZooKeeper is away then */
};

/* One member's requests to ZooKeeper. */

static bool is_same(struct span node, const struct buffer *text) {
    return text->size > 0 && node.length == text->size &&
           memcmp(node.start, text->data, text->size) == 0;
}

static struct heartbeat heartbeat_of(const struct member *member) {
    return (struct heartbeat){member->task_state, member->is_dead};
}

static void pause_writing(struct member *member) {
    member->next_write_at = stopwatch_seconds() + member->pause_sec;
}

/* From here to advance(), each function is true if the member can go on to its next step now. */

static bool retry_after(struct member *member, double seconds) {
    member->retry_at = stopwatch_seconds() + seconds;
    return false;
}

static bool need_worker(struct member *member, enum member_work next_work) {
    member->next_work = next_work;
    return false;
}

/* After any failure, since the member cannot know which nodes are still there. */
static bool start_over(struct member *member, const struct zk_context *zk) {
    znodes_unlock_group(&member->nodes, zk);
    member->registered_connection = 0;
    member->joined_connection = 0;
    return retry_after(member, MEMBER_RETRY_SEC);
}

static bool join(struct member *member, const struct zk_context *zk) {
    if (member->joined_connection == zk->connection)
        return true;
    if (member->registered_connection != zk->connection &&
        !znodes_register(&member->nodes, zk, heartbeat_of(member),
                         span_of_buffer(&member->document), &member->version))
        return start_over(member, zk);
    member->registered_connection = zk->connection;
    enum joining joining = znodes_join_group(&member->nodes, zk);
    if (joining == JOINING_FAILED)
        return start_over(member, zk);
    if (joining == JOINING_WAITS)
        return retry_after(member, LOCK_POLL_SEC);
    member->joined_connection = zk->connection;
    member->has_unread_change = true;
    pause_writing(member);
    return true;
}

static bool read_task(struct member *member, const struct zk_context *zk) {
    struct zk_request get = {.verb = NODE_GET, .path = member->nodes.task_path};
    if (session_perform(zk, &get) != ZK_OK)
        return start_over(member, zk);
    buffer_free(&member->dispatched);
    buffer_append(&member->dispatched, get.data.start, get.data.length);
    if (member->dispatched.failed) {
        FAIL_NO_MEMORY(zk->diag);
        return start_over(member, zk);
    }
    member->version = get.version;
    pause_writing(member);
    /* Our own write, whose reply was lost with the connection. */
    if (is_same(get.data, &member->pending_write))
        return need_worker(member, WORK_COMMIT_WRITE);
    if (is_same(get.data, &member->document) && !member->nodes.is_resuming)
        return true;
    return need_worker(member, WORK_TAKE_DISPATCHED);
}

static bool check_for_changes(struct member *member, const struct zk_context *zk) {
    if (!atomic_exchange(&member->has_unread_change, false))
        return true;
    struct zk_request watch = {.verb = NODE_WATCH, .path = member->nodes.task_path};
    struct zk_request watch_group = {.verb = NODE_WATCH, .path = member->nodes.group_path};
    if (session_perform(zk, &watch_group) != ZK_OK || session_perform(zk, &watch) != ZK_OK)
        return start_over(member, zk);
    bool is_unchanged = watch.version.created_ms == member->version.created_ms &&
                        watch.version.number == member->version.number;
    return is_unchanged || read_task(member, zk);
}

static bool update_heartbeat(struct member *member, const struct zk_context *zk) {
    return znodes_update_heartbeat(&member->nodes, zk, heartbeat_of(member)) ||
           start_over(member, zk);
}

static bool send_pending_write(struct member *member, const struct zk_context *zk) {
    if (member->pending_write.size == 0 || member->is_dead)
        return true;
    struct zk_request set = {.verb = NODE_SET,
                             .path = member->nodes.task_path,
                             .data = span_of_buffer(&member->pending_write),
                             .expected = &member->version};
    enum zk_result result = session_perform(zk, &set);
    if (result == ZK_CONFLICT) {
        member->has_unread_change = true;
        return retry_after(member, 0);
    }
    if (result != ZK_OK)
        return start_over(member, zk);
    member->version = set.version;
    pause_writing(member);
    return need_worker(member, WORK_COMMIT_WRITE);
}

/* Does what is due, until the member needs a worker or must wait. Returns when it next has
 * something to do, by stopwatch_seconds; INFINITY if it waits to be woken. */
static double advance(struct member *member, const struct zk_context *zk) {
    bool is_ready = join(member, zk) && check_for_changes(member, zk) &&
                    update_heartbeat(member, zk) && send_pending_write(member, zk);
    if (!is_ready)
        return member->next_work ? INFINITY : member->retry_at;
    if (!member->has_work || member->is_dead)
        return INFINITY;
    if (stopwatch_seconds() < member->next_write_at)
        return member->next_write_at;
    member->next_work = WORK_PREPARE_WRITE;
    return INFINITY;
}

/* With the version, the successor keeps a batch that was dispatched just after the replacement. An
 * earlier batch must be overwritten. */
static void hand_over(const struct member *member, struct member *successor,
                      const struct zk_context *zk) {
    successor->nodes.may_exist = true;
    if (!member->had_unread_change && member->joined_connection == zk->connection)
        successor->version = member->version;
}

/* Takes the member off ZooKeeper. `successor` has its name now and gets its nodes, or is NULL.
 * False if ZooKeeper is away. */
static bool leave(struct member *member, struct member *successor, const struct zk_context *zk) {
    struct znodes *nodes = &member->nodes;
    znodes_unlock_group(nodes, zk);
    if (!nodes->may_exist)
        return true;
    bool stays_in_group = successor && member->was_replaced && !member->is_dead &&
                          strcmp(successor->nodes.group_path, nodes->group_path) == 0;
    /* The group comes first: a Backup crashes on a Runner that is listed, but lacks a node. */
    if (!stays_in_group && !znodes_leave_group(nodes, zk, !member->was_replaced))
        return false;
    if (successor)
        hand_over(member, successor, zk);
    else if (!znodes_remove(nodes, zk, member->keeps_task))
        return false;
    nodes->may_exist = false;
    return true;
}

/* The cluster's thread. */

static void keep_connected(struct cluster *cluster) {
    cluster->members.connection = session_connect(cluster->session);
    if (cluster->members.connection) {
        cluster->warns_at = 0;
    } else if (stopwatch_seconds() >= cluster->warns_at) {
        cluster->warns_at = INFINITY;
        diagnostics_warn(
            &cluster->members.log,
            "the ZooKeeper at %.400s is unreachable; the crawlers will join when it is reachable",
            cluster->ensemble.hosts);
    }
}

static struct zk_context new_context(struct cluster *cluster, struct diagnostics *diag) {
    arena_clear(&cluster->scratch);
    return (struct zk_context){cluster->session, cluster->members.connection, &cluster->own_nodes,
                               &cluster->scratch, diag};
}

static struct member *successor_of(const struct member *leaving, struct member *active) {
    struct member *successor = active;
    while (successor && strcmp(successor->nodes.task_path, leaving->nodes.task_path) != 0)
        successor = successor->next_in_round;
    return successor;
}

/* False if ZooKeeper is away. */
static bool run_leaving(struct cluster *cluster, struct member *member, struct member *active) {
    struct diagnostics diag = {0};
    struct zk_context zk = new_context(cluster, &diag);
    bool has_left = leave(member, successor_of(member, active), &zk);
    if (!has_left && cluster->is_stopping)
        FAIL(&diag, "the crawler's nodes were not removed, because ZooKeeper is unreachable");
    if (diag.count)
        members_set_problem(&cluster->members, member, diag.first);
    return has_left;
}

/* Returns when the member next has something to do. */
static double run_member(struct cluster *cluster, struct member *member) {
    if (member->is_with_worker || member->is_leaving)
        return INFINITY;
    if (stopwatch_seconds() < member->retry_at)
        return member->retry_at;
    struct diagnostics diag = {0};
    struct zk_context zk = new_context(cluster, &diag);
    unsigned joined_before = member->joined_connection;
    double due = INFINITY;
    if (!member->next_work && zk.connection)
        due = advance(member, &zk);
    if (diag.count || (member->joined_connection && member->joined_connection != joined_before))
        members_set_problem(&cluster->members, member, diag.first);
    if (member->next_work && !member_submit_work(cluster->service, member, &diag))
        due = stopwatch_seconds() + MEMBER_RETRY_SEC;
    return due;
}

/* Leaving members come first, since a new member may need their paths. Returns when the next round
 * is due. */
static double run_round(struct cluster *cluster, bool is_last) {
    struct round round = members_begin_round(&cluster->members, is_last);
    double soon = stopwatch_seconds() + RECONNECT_POLL_SEC;
    double due = cluster->members.connection ? INFINITY : soon;
    while (round.leaving) {
        struct member *member = round.leaving;
        round.leaving = member->next_in_round;
        if (!run_leaving(cluster, member, round.active))
            due = soon;
        else if (!member->is_with_worker)
            members_remove(&cluster->members, member);
    }
    for (struct member *member = round.active; member; member = member->next_in_round)
        due = fmin(due, run_member(cluster, member));
    return due;
}

static void *run_cluster(void *context) {
    struct cluster *cluster = context;
    while (!cluster->is_stopping) {
        keep_connected(cluster);
        members_sleep(&cluster->members, run_round(cluster, false));
    }
    run_round(cluster, true);
    return NULL;
}

static void on_node_changed(void *context, const char *path) { members_wake(context, path); }

/* Starting and stopping. */

static bool add_base(struct members *members, const struct base *base, struct diagnostics *diag) {
    struct new_members added = {0};
    bool ok = members_prepare_base(members, &added, base, diag) &&
              members_check_room(members, &added, diag);
    if (ok)
        members_commit(members, &added, DEFAULT_TENANT, NULL, NULL);
    members_discard(&added);
    members_note_base(members, base);
    return ok;
}

static bool add_tenant(struct members *members, const struct tenant *tenant,
                       struct diagnostics *diag) {
    struct new_members added = {0};
    bool ok = true;
    MAP_EACH (struct entry, crawler, &tenant->changes.of[KIND_CRAWLER]) {
        ok = ok && members_prepare(members, &added, tenant->link.key, crawler, diag);
    }
    ok = ok && members_check_room(members, &added, diag);
    if (ok)
        members_commit_layer(members, &added, tenant->link.key, &tenant->changes);
    members_discard(&added);
    return ok;
}

static bool add_loaded_crawlers(struct members *members, const struct state *state,
                                struct diagnostics *diag) {
    if (!add_base(members, &state->base, diag))
        return false;
    MAP_EACH (struct tenant, tenant, &state->tenants) {
        if (!add_tenant(members, tenant, diag))
            return false;
    }
    return true;
}

bool cluster_start(struct cluster **out, struct service *service, const char *address,
                   struct diagnostics *diag) {
    struct cluster *cluster = arena_owner_new(sizeof *cluster);
    *out = cluster;
    if (!cluster)
        return FAIL_NO_MEMORY(diag);
    struct members *members = &cluster->members;
    bool is_valid =
        session_parse_ensemble(&cluster->ensemble, address, arena_of_owner(cluster), diag);
    members_init(members, cluster->ensemble.chroot, diag);
    if (!is_valid ||
        !session_new(&cluster->session, cluster->ensemble.hosts, on_node_changed, members, diag) ||
        !add_loaded_crawlers(members, &service->state, diag))
        return false;
    members_resume_all(members,
                       state_has_file(&service->state) ? RESUME_ALWAYS : RESUME_AFTER_KILL);
    service->members = members;
    cluster->service = service;
    cluster->warns_at = stopwatch_seconds() + FIRST_WARNING_SEC;
    cluster->has_thread = thread_start(&cluster->thread, run_cluster, cluster, diag);
    return cluster->has_thread;
}

void cluster_wait_for_joining(struct cluster *cluster) {
    double deadline = stopwatch_seconds() + JOINING_WAIT_SEC;
    while (cluster && !members_have_all_joined(&cluster->members) && stopwatch_seconds() < deadline)
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
}

void cluster_stop(struct cluster *cluster) {
    if (!cluster || !cluster->has_thread)
        return;
    cluster->is_stopping = true;
    members_wake(&cluster->members, NULL);
    pthread_join(cluster->thread, NULL);
}

void cluster_free(struct cluster *cluster) {
    if (!cluster)
        return;
    session_free(cluster->session);
    members_free(&cluster->members);
    map_free(&cluster->own_nodes, free);
    arena_free(&cluster->scratch);
    arena_owner_free(cluster);
}
