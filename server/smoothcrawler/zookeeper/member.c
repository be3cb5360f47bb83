#include "server/smoothcrawler/zookeeper/member.h"

#include "server/smoothcrawler/task_document.h"
#include "server/smoothcrawler/zookeeper/own_nodes.h"
#include "util/json/emit.h"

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

struct member member_of(const char *root, const char *crawler, const char *group,
                        struct arena *arena) {
    return (struct member){
        .seat.crawler = arena_text(arena, crawler),
        .seat.group = arena_text(arena, group),
        .seat.path = arena_format(arena, "%s/smoothcrawler/group/%s/state", root, group),
        .state_path = arena_format(arena, "%s/smoothcrawler/node/%s/state", root, crawler),
        .heartbeat_path = arena_format(arena, "%s/smoothcrawler/node/%s/heartbeat", root, crawler),
        .task_path = arena_format(arena, "%s/smoothcrawler/node/%s/task", root, crawler),
        .state = state_of_runner(group, arena)};
}

void member_free(struct member *member) { buffer_free(&member->seat.lock); }

const char *member_status_of(const json_t *task) {
    static const char *const known[] = {"nothing", "processing", "done", "terminate", "error"};
    int index = strings_index(known, COUNT_OF(known), task_document_status(task));
    return known[index < 0 ? 0 : index];
}

static struct span write_heartbeat(char out[HEARTBEAT_SIZE], struct pulse pulse) {
    snprintf(out, HEARTBEAT_SIZE,
             "{\"heart_rhythm_time\":\"%s\","
             "\"time_format\":\"%%Y-%%m-%%d %%H:%%M:%%S\",\"update_time\":\"0.5s\","
             "\"update_timeout\":\"2s\",\"heart_rhythm_timeout\":\"3\","
             "\"healthy_state\":\"Healthy\",\"task_state\":\"%s\"}",
             pulse.is_dead ? DEAD_AT : ALIVE_AT, pulse.status);
    return span_of(out);
}

static bool write_node(const struct member *member, const struct visit *visit, const char *path,
                       struct span data, struct stamp *stamp) {
    struct operation write = {.verb = NODE_CREATE, .path = path, .data = data};
    enum answer answer = own_nodes_create(visit, &write);
    bool is_kept = member->is_registered || (member->is_resuming && path == member->task_path);
    if (answer == ANSWER_CONFLICT && !is_kept) {
        write.verb = NODE_SET;
        write.expected = stamp && stamp->created_ms ? stamp : NULL;
        answer = session_perform(visit, &write);
    }
    if (answer == ANSWER_OK && stamp)
        *stamp = write.stamp;
    return answer == ANSWER_OK || answer == ANSWER_CONFLICT;
}

/* Decides, before anything is written, whether to keep the Task that is there. */
static bool look_at_predecessor(struct member *member, const struct visit *visit) {
    struct operation get = {.verb = NODE_GET, .path = member->heartbeat_path};
    enum answer answer = session_perform(visit, &get);
    bool seems_alive = answer == ANSWER_OK && span_contains(get.data, ALIVE_AT);
    if (seems_alive)
        FAIL(visit->diag,
             "%.400s is a live wdsmock's heartbeat; unless that server was killed, the two will "
             "spoil each other's batches, so give each a chroot",
             get.path);
    if (member->resumption == RESUME_ALWAYS ||
        (member->resumption == RESUME_AFTER_KILL && seems_alive)) {
        answer = own_nodes_adopt(visit, member->task_path);
        member->is_resuming = answer == ANSWER_OK;
    }
    return answer == ANSWER_OK || answer == ANSWER_NO_NODE;
}

bool member_register(struct member *member, const struct visit *visit, struct pulse pulse,
                     struct span task, struct stamp *stamp) {
    char heartbeat[HEARTBEAT_SIZE];
    if (!member->has_traces && !look_at_predecessor(member, visit))
        return false;
    member->has_traces = true;
    if (!write_node(member, visit, member->state_path, span_of(member->state), NULL) ||
        !write_node(member, visit, member->heartbeat_path, write_heartbeat(heartbeat, pulse),
                    NULL) ||
        !write_node(member, visit, member->task_path, task, stamp))
        return false;
    if (!member->is_registered)
        member->shown = pulse;
    member->is_registered = true;
    return true;
}

bool member_show(struct member *member, const struct visit *visit, struct pulse pulse) {
    if (member->shown.is_dead || (!pulse.is_dead && pulse.status == member->shown.status))
        return true;
    char heartbeat[HEARTBEAT_SIZE];
    struct operation set = {.verb = NODE_SET,
                            .path = member->heartbeat_path,
                            .data = write_heartbeat(heartbeat, pulse)};
    if (session_perform(visit, &set) != ANSWER_OK)
        return false;
    member->shown = pulse;
    return true;
}

bool member_remove(struct member *member, const struct visit *visit, bool keeps_task) {
    /* A heartbeat that was there before us stays, and must not say that we live for ever. */
    if (member->is_registered)
        member_show(member, visit, (struct pulse){member->shown.status, .is_dead = true});
    return (keeps_task || own_nodes_remove(visit, member->task_path)) &&
           own_nodes_remove(visit, member->heartbeat_path) &&
           own_nodes_remove(visit, member->state_path);
}
