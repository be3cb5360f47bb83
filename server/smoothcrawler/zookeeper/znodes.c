#include "server/smoothcrawler/zookeeper/znodes.h"

#include "server/smoothcrawler/names.h"
#include "server/smoothcrawler/task_document.h"
#include "util/json/emit.h"
#include "util/json/parse.h"
#include "util/stopwatch.h"

#include <stdlib.h>

/* The nodes that this server made. It removes no others. */

struct own_node {
    struct map_link link;
    int64_t created_ms; /* differs if another client has made the node anew */
};

/* "" at the root; NULL without memory. */
static const char *parent_of(const struct zk_context *zk, const char *path) {
    const char *parent = arena_copy(zk->arena, path, (size_t)(strrchr(path, '/') - path));
    if (!parent)
        FAIL_NO_MEMORY(zk->diag);
    return parent;
}

/* Notes the node as ours. Without memory for that, the node is left behind at the end. */
static enum zk_result perform_and_note(const struct zk_context *zk, struct zk_request *request) {
    enum zk_result result = session_perform(zk, request);
    if (result != ZK_OK)
        return result;
    struct own_node *node = map_find(zk->own_nodes, request->path);
    if (!node)
        node = map_add_new(zk->own_nodes, request->path, sizeof *node);
    if (node)
        node->created_ms = request->version.created_ms;
    return result;
}

static enum zk_result create_parents(const struct zk_context *zk, const char *path) {
    for (const char *end = strchr(path + 1, '/'); end; end = strchr(end + 1, '/')) {
        struct zk_request create = {.verb = NODE_CREATE,
                                    .path = arena_copy(zk->arena, path, (size_t)(end - path))};
        if (!create.path) {
            FAIL_NO_MEMORY(zk->diag);
            return ZK_FAILED;
        }
        /* Asked first: where we may not write, a create fails even if the node exists. */
        struct zk_request look = {.verb = NODE_STAT, .path = create.path};
        enum zk_result result = session_perform(zk, &look);
        if (result == ZK_NO_NODE)
            result = perform_and_note(zk, &create);
        if (result != ZK_OK && result != ZK_CONFLICT)
            return result;
    }
    return ZK_OK;
}

/* Performs a NODE_CREATE, after making any parents that are missing. */
static enum zk_result own_nodes_create(const struct zk_context *zk, struct zk_request *create) {
    enum zk_result result = perform_and_note(zk, create);
    if (result != ZK_NO_NODE)
        return result;
    result = create_parents(zk, create->path);
    return result == ZK_OK ? perform_and_note(zk, create) : result;
}

/* ZK_NO_NODE also if another client has made the node anew. */
static enum zk_result delete_node(const struct zk_context *zk, const struct own_node *node) {
    struct zk_request look = {.verb = NODE_STAT, .path = node->link.key};
    enum zk_result result = session_perform(zk, &look);
    if (result != ZK_OK)
        return result;
    if (look.version.created_ms != node->created_ms)
        return ZK_NO_NODE;
    return session_perform(zk, &(struct zk_request){.verb = NODE_DELETE, .path = look.path});
}

/* Removes the node if it is ours and has no children, and then its parents likewise. False if
 * ZooKeeper is away. */
static bool own_nodes_remove(const struct zk_context *zk, const char *path) {
    for (; path && *path; path = parent_of(zk, path)) {
        struct own_node *node = map_find(zk->own_nodes, path);
        enum zk_result result = node ? delete_node(zk, node) : ZK_NO_NODE;
        if (result != ZK_OK && result != ZK_NO_NODE)
            return result != ZK_AWAY;
        if (node)
            map_remove(zk->own_nodes, &node->link);
        free(node);
    }
    return true;
}

/* The Runner's own three nodes. */

/* A Backup compares a heartbeat's time, which has no zone, with its own local time. These two are
 * right in every zone, and need no timer. */
#define ALIVE_AT "2999-01-01 00:00:00"
#define DEAD_AT "2000-01-01 00:00:00"

enum { HEARTBEAT_SIZE = 256 };

static const char *state_of_runner(const char *group, struct arena *arena) {
    struct buffer text = {0};
    struct emitter json = {.out = &text};
    emit_open(&json, '{');
    emit_text(emit_key(&json, "group"), group);
    emit_text(emit_key(&json, "role"), "runner");
    emit_close(&json, '}');
    return arena_take(arena, &text);
}

struct znodes znodes_of(const char *root, const char *crawler, const char *group,
                        struct arena *arena) {
    return (struct znodes){
        .crawler = arena_text(arena, crawler),
        .group = arena_text(arena, group),
        .group_path = arena_format(arena, "%s/smoothcrawler/group/%s/state", root, group),
        .state_path = arena_format(arena, "%s/smoothcrawler/node/%s/state", root, crawler),
        .heartbeat_path = arena_format(arena, "%s/smoothcrawler/node/%s/heartbeat", root, crawler),
        .task_path = arena_format(arena, "%s/smoothcrawler/node/%s/task", root, crawler),
        .state = state_of_runner(group, arena)};
}

void znodes_free(struct znodes *nodes) { buffer_free(&nodes->lock); }

const char *znodes_task_state(const json_t *task) {
    static const char *const known[] = {"nothing", "processing", "done", "terminate", "error"};
    int index = text_list_index(known, COUNT_OF(known), task_document_status(task));
    return known[index < 0 ? 0 : index];
}

static struct span format_heartbeat(char out[HEARTBEAT_SIZE], struct heartbeat heartbeat) {
    snprintf(out, HEARTBEAT_SIZE,
             "{\"heart_rhythm_time\":\"%s\","
             "\"time_format\":\"%%Y-%%m-%%d %%H:%%M:%%S\",\"update_time\":\"0.5s\","
             "\"update_timeout\":\"2s\",\"heart_rhythm_timeout\":\"3\","
             "\"healthy_state\":\"Healthy\",\"task_state\":\"%s\"}",
             heartbeat.is_dead ? DEAD_AT : ALIVE_AT, heartbeat.task_state);
    return span_of(out);
}

static bool write_node(const struct znodes *nodes, const struct zk_context *zk, const char *path,
                       struct span data, struct node_version *version) {
    struct zk_request write = {.verb = NODE_CREATE, .path = path, .data = data};
    enum zk_result result = own_nodes_create(zk, &write);
    bool is_kept = nodes->is_registered || (nodes->is_resuming && path == nodes->task_path);
    if (result == ZK_CONFLICT && !is_kept) {
        write.verb = NODE_SET;
        write.expected = version && version->created_ms ? version : NULL;
        result = session_perform(zk, &write);
    }
    if (result == ZK_OK && version)
        *version = write.version;
    return result == ZK_OK || result == ZK_CONFLICT;
}

/* Decides, before anything is written, whether to keep the Task that is there. */
static bool check_existing_nodes(struct znodes *nodes, const struct zk_context *zk) {
    struct zk_request get = {.verb = NODE_GET, .path = nodes->heartbeat_path};
    enum zk_result result = session_perform(zk, &get);
    bool seems_alive = result == ZK_OK && span_contains(get.data, ALIVE_AT);
    if (seems_alive)
        FAIL(zk->diag,
             "%.400s is the heartbeat of another running wdsmock; unless that server was killed, "
             "the two servers will corrupt each other's batches, so give each its own chroot",
             get.path);
    if (nodes->resumption == RESUME_ALWAYS ||
        (nodes->resumption == RESUME_AFTER_KILL && seems_alive)) {
        result =
            perform_and_note(zk, &(struct zk_request){.verb = NODE_STAT, .path = nodes->task_path});
        nodes->is_resuming = result == ZK_OK;
    }
    return result == ZK_OK || result == ZK_NO_NODE;
}

bool znodes_register(struct znodes *nodes, const struct zk_context *zk, struct heartbeat heartbeat,
                     struct span task, struct node_version *version) {
    char text[HEARTBEAT_SIZE];
    if (!nodes->may_exist && !check_existing_nodes(nodes, zk))
        return false;
    nodes->may_exist = true;
    if (!write_node(nodes, zk, nodes->state_path, span_of(nodes->state), NULL) ||
        !write_node(nodes, zk, nodes->heartbeat_path, format_heartbeat(text, heartbeat), NULL) ||
        !write_node(nodes, zk, nodes->task_path, task, version))
        return false;
    if (!nodes->is_registered)
        nodes->last_heartbeat = heartbeat;
    nodes->is_registered = true;
    return true;
}

bool znodes_update_heartbeat(struct znodes *nodes, const struct zk_context *zk,
                             struct heartbeat heartbeat) {
    if (nodes->last_heartbeat.is_dead ||
        (!heartbeat.is_dead && heartbeat.task_state == nodes->last_heartbeat.task_state))
        return true;
    char text[HEARTBEAT_SIZE];
    struct zk_request set = {
        .verb = NODE_SET, .path = nodes->heartbeat_path, .data = format_heartbeat(text, heartbeat)};
    if (session_perform(zk, &set) != ZK_OK)
        return false;
    nodes->last_heartbeat = heartbeat;
    return true;
}

bool znodes_remove(struct znodes *nodes, const struct zk_context *zk, bool keeps_task) {
    /* A heartbeat that was there before us stays, so it must say that the Runner is dead. */
    if (nodes->is_registered)
        znodes_update_heartbeat(
            nodes, zk, (struct heartbeat){nodes->last_heartbeat.task_state, .is_dead = true});
    return (keeps_task || own_nodes_remove(zk, nodes->task_path)) &&
           own_nodes_remove(zk, nodes->heartbeat_path) && own_nodes_remove(zk, nodes->state_path);
}

/* The group's document, which the real members change under a lock. */

#define LOCK_MARK "__lock__"

enum { LONG_WAIT_SEC = 2 };

enum list_name { CRAWLERS, RUNNERS, FAILED };
static const char *const lists[] = {"current_crawler", "current_runner", "fail_crawler"};

/* Of one Runner and one Backup. A real member overwrites the totals with its own. */
static const char empty_group[] =
    "{\"total_crawler\":2,\"total_runner\":1,\"total_backup\":1,\"standby_id\":\"0\","
    "\"current_crawler\":[],\"current_runner\":[],\"current_backup\":[],"
    "\"fail_crawler\":[],\"fail_runner\":[],\"fail_backup\":[]}";

/* NULL after an error. */
static json_t *parse_group(struct span text, const char *path, struct diagnostics *diag) {
    diag->file = path;
    json_t *group = parse_json(text.length ? text : span_of(empty_group), 0, diag);
    for (enum list_name list = CRAWLERS; group && list <= RUNNERS; list++)
        if (!json_is_array(json_object_get(group, lists[list]))) {
            FAIL_AT(diag, lists[list], "must be an array in a group's document");
            json_decref(group);
            group = NULL;
        }
    diag->file = NULL;
    return group;
}

/* The list's size if it does not have the name. */
static size_t index_in(const json_t *list, const char *name) {
    size_t i = 0;
    while (i < json_array_size(list) &&
           !span_is_exactly(span_of(json_string_value(json_array_get(list, i))), name))
        i++;
    return i;
}

static bool is_listed(const json_t *group, enum list_name list, const char *name) {
    const json_t *names = json_object_get(group, lists[list]);
    return index_in(names, name) < json_array_size(names);
}

static bool has_any(const json_t *group, enum list_name list) {
    return json_array_size(json_object_get(group, lists[list])) > 0;
}

/* A Runner that a Backup has replaced must not join again on a new connection. */
static bool is_member(const json_t *group, const struct znodes *nodes) {
    if (nodes->has_joined_once && is_listed(group, FAILED, nodes->crawler))
        return true;
    return is_listed(group, CRAWLERS, nodes->crawler) && is_listed(group, RUNNERS, nodes->crawler);
}

static bool check_names(const json_t *group, const struct znodes *nodes, struct diagnostics *diag) {
    const json_t *names = json_object_get(group, lists[CRAWLERS]);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (name && names_separator(name) &&
            !names_check_together(nodes->crawler, name, nodes->group, diag))
            return false;
    }
    return true;
}

static bool add_runner(json_t *group, const struct znodes *nodes, struct diagnostics *diag) {
    for (enum list_name list = CRAWLERS; list <= RUNNERS; list++)
        if (!is_listed(group, list, nodes->crawler) &&
            json_array_append_new(json_object_get(group, lists[list]), json_string(nodes->crawler)))
            return FAIL_NO_MEMORY(diag);
    return true;
}

static bool write_text(struct span *out, const json_t *group, const struct zk_context *zk) {
    *out = span_of(emit_tree_as_text(zk->arena, group));
    if (!out->start)
        return FAIL_NO_MEMORY(zk->diag);
    return true;
}

/* Makes `out` the group `before` with the crawler in it; empty if the crawler is in it already. */
static bool add_to_text(struct span *out, struct span before, const struct znodes *nodes,
                        const struct zk_context *zk) {
    json_t *group = parse_group(before, nodes->group_path, zk->diag);
    bool ok = group != NULL;
    *out = (struct span){0};
    if (ok && !is_member(group, nodes))
        ok = check_names(group, nodes, zk->diag) && add_runner(group, nodes, zk->diag) &&
             write_text(out, group, zk);
    if (ok && !nodes->has_joined_once && has_any(group, FAILED))
        FAIL(zk->diag,
             "%.400s records an earlier takeover, so a real member that starts now may hang; "
             "delete that node, or use another tenant",
             nodes->group_path);
    json_decref(group);
    return ok;
}

static bool request_lock(struct znodes *nodes, const struct zk_context *zk) {
    struct zk_request create = {
        .verb = NODE_CREATE_SEQUENTIAL,
        .path = arena_format(zk->arena, "%s/wdsmock" LOCK_MARK, nodes->group_path)};
    /* Allocated beforehand: a lock node whose path we lost would block the whole group. */
    nodes->lock.size = 0;
    if (!create.path || !buffer_reserve(&nodes->lock, strlen(create.path) + 16))
        return FAIL_NO_MEMORY(zk->diag);
    if (session_perform(zk, &create) != ZK_OK)
        return false;
    buffer_add(&nodes->lock, create.path);
    nodes->lock_connection = zk->connection;
    nodes->lock_requested_at = stopwatch_seconds();
    return true;
}

void znodes_unlock_group(struct znodes *nodes, const struct zk_context *zk) {
    if (nodes->lock_connection && nodes->lock_connection == zk->connection)
        session_perform(
            zk, &(struct zk_request){.verb = NODE_DELETE, .path = buffer_text(&nodes->lock)});
    nodes->lock_connection = 0;
}

/* JOINING_DONE if our lock node is the first. The mark is followed by ten digits, so the names sort
 * as their numbers do. */
static enum joining check_lock(struct znodes *nodes, const struct zk_context *zk) {
    struct zk_request list = {.verb = NODE_LIST, .path = nodes->group_path};
    if (session_perform(zk, &list) != ZK_OK)
        return JOINING_FAILED;
    const char *ours = strrchr(buffer_text(&nodes->lock), '/') + 1;
    if (text_list_index(list.children.items, list.children.count, ours) < 0)
        return JOINING_FAILED;
    for (size_t i = 0; i < list.children.count; i++) {
        const char *sequence = strstr(list.children.items[i], LOCK_MARK);
        if (!sequence || strcmp(sequence, strstr(ours, LOCK_MARK)) >= 0)
            continue;
        if (stopwatch_seconds() - nodes->lock_requested_at > LONG_WAIT_SEC)
            FAIL(zk->diag, "another client still holds the lock on %.400s", nodes->group_path);
        return JOINING_WAITS;
    }
    return JOINING_DONE;
}

/* Makes `set` the write that adds the crawler to the group; its data is empty if none is needed. */
static bool plan_joining(struct zk_request *set, const struct znodes *nodes,
                         const struct zk_context *zk) {
    struct zk_request get = {.verb = NODE_GET, .path = nodes->group_path};
    *set = (struct zk_request){.verb = NODE_SET, .path = nodes->group_path};
    return session_perform(zk, &get) == ZK_OK && add_to_text(&set->data, get.data, nodes, zk);
}

static enum joining join_under_lock(struct znodes *nodes, const struct zk_context *zk) {
    enum joining locking = check_lock(nodes, zk);
    if (locking != JOINING_DONE)
        return locking;
    struct zk_request set;
    if (!plan_joining(&set, nodes, zk))
        return JOINING_FAILED;
    if (set.data.length && session_perform(zk, &set) != ZK_OK)
        return JOINING_FAILED;
    return JOINING_DONE;
}

/* No lock is needed to make the group, or to find that it has the crawler. */
static enum joining begin_joining(struct znodes *nodes, const struct zk_context *zk) {
    struct zk_request write = {.verb = NODE_CREATE, .path = nodes->group_path};
    if (!add_to_text(&write.data, (struct span){0}, nodes, zk))
        return JOINING_FAILED;
    enum zk_result result = own_nodes_create(zk, &write);
    if (result == ZK_OK)
        return JOINING_DONE;
    if (result != ZK_CONFLICT || !plan_joining(&write, nodes, zk))
        return JOINING_FAILED;
    if (!write.data.length)
        return JOINING_DONE;
    return request_lock(nodes, zk) ? join_under_lock(nodes, zk) : JOINING_FAILED;
}

enum joining znodes_join_group(struct znodes *nodes, const struct zk_context *zk) {
    enum joining result = nodes->lock_connection == zk->connection ? join_under_lock(nodes, zk)
                                                                   : begin_joining(nodes, zk);
    if (result != JOINING_WAITS)
        znodes_unlock_group(nodes, zk);
    if (result == JOINING_DONE)
        nodes->has_joined_once = true;
    return result;
}

/* Makes `text` the group without the crawler; empty if no write is needed. Returns whether the
 * group's node is still needed. */
static bool remove_from_text(struct span *text, const struct znodes *nodes,
                             const struct zk_context *zk, bool clears_takeover) {
    json_t *group = parse_group(*text, nodes->group_path, &(struct diagnostics){0});
    bool was_listed = false;
    for (enum list_name list = CRAWLERS; list <= RUNNERS; list++) {
        json_t *names = json_object_get(group, lists[list]);
        was_listed |= json_array_remove(names, index_in(names, nodes->crawler)) == 0;
    }
    *text = (struct span){0};
    if (was_listed)
        write_text(text, group, zk);
    bool is_needed = has_any(group, CRAWLERS) && !(clears_takeover && has_any(group, FAILED));
    json_decref(group);
    return is_needed;
}

/* A stop must not wait for a lock, so this is a versioned write. */
bool znodes_leave_group(const struct znodes *nodes, const struct zk_context *zk,
                        bool clears_takeover) {
    enum { TRIES = 10 };
    enum zk_result result = ZK_CONFLICT;
    bool is_needed = false;
    for (int i = 0; i < TRIES && result == ZK_CONFLICT; i++) {
        struct zk_request get = {.verb = NODE_GET, .path = nodes->group_path};
        result = session_perform(zk, &get);
        if (result != ZK_OK)
            break;
        struct zk_request set = {NODE_SET, nodes->group_path, get.data, .expected = &get.version};
        is_needed = remove_from_text(&set.data, nodes, zk, clears_takeover);
        if (set.data.length)
            result = session_perform(zk, &set);
    }
    return result != ZK_AWAY && (is_needed || own_nodes_remove(zk, nodes->group_path));
}
