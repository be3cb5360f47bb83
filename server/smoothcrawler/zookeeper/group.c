#include "server/smoothcrawler/zookeeper/group.h"

#include "server/smoothcrawler/names.h"
#include "server/smoothcrawler/zookeeper/own_nodes.h"
#include "util/json/emit.h"
#include "util/json/parse.h"
#include "util/stopwatch.h"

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

static bool is_on(const json_t *group, enum list_name list, const char *name) {
    const json_t *names = json_object_get(group, lists[list]);
    return index_in(names, name) < json_array_size(names);
}

static bool has_any(const json_t *group, enum list_name list) {
    return json_array_size(json_object_get(group, lists[list])) > 0;
}

/* One that a Backup has deposed does not come back with a new connection. */
static bool is_seated(const json_t *group, const struct seat *seat) {
    if (seat->was_taken && is_on(group, FAILED, seat->crawler))
        return true;
    return is_on(group, CRAWLERS, seat->crawler) && is_on(group, RUNNERS, seat->crawler);
}

static bool check_names(const json_t *group, const struct seat *seat, struct diagnostics *diag) {
    const json_t *names = json_object_get(group, lists[CRAWLERS]);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (name && names_separator(name) &&
            !names_check_together(seat->crawler, name, seat->group, diag))
            return false;
    }
    return true;
}

static bool add_runner(json_t *group, const struct seat *seat, struct diagnostics *diag) {
    for (enum list_name list = CRAWLERS; list <= RUNNERS; list++)
        if (!is_on(group, list, seat->crawler) &&
            json_array_append_new(json_object_get(group, lists[list]), json_string(seat->crawler)))
            return FAIL_NO_MEMORY(diag);
    return true;
}

static bool write_text(struct span *out, const json_t *group, const struct visit *visit) {
    *out = span_of(emit_tree_as_text(visit->arena, group));
    if (!out->start)
        return FAIL_NO_MEMORY(visit->diag);
    return true;
}

/* Makes `out` the group `before` with the crawler in it; empty if it is there already. */
static bool add_to_text(struct span *out, struct span before, const struct seat *seat,
                        const struct visit *visit) {
    json_t *group = parse_group(before, seat->path, visit->diag);
    bool ok = group != NULL;
    *out = (struct span){0};
    if (ok && !is_seated(group, seat))
        ok = check_names(group, seat, visit->diag) && add_runner(group, seat, visit->diag) &&
             write_text(out, group, visit);
    if (ok && !seat->was_taken && has_any(group, FAILED))
        FAIL(visit->diag,
             "%.400s has seen a takeover, so a real member that starts now may hang; delete that "
             "node, or use another tenant",
             seat->path);
    json_decref(group);
    return ok;
}

static bool line_up(struct seat *seat, const struct visit *visit) {
    struct operation create = {.verb = NODE_LINE_UP,
                               .path =
                                   arena_format(visit->arena, "%s/wdsmock" LOCK_MARK, seat->path)};
    /* The room comes first, since a lock that we forgot would stop the whole group. */
    seat->lock.size = 0;
    if (!create.path || !buffer_reserve(&seat->lock, strlen(create.path) + 16))
        return FAIL_NO_MEMORY(visit->diag);
    if (session_perform(visit, &create) != ANSWER_OK)
        return false;
    buffer_add(&seat->lock, create.path);
    seat->lock_held_in = visit->connection;
    seat->lined_up_at = stopwatch_seconds();
    return true;
}

void group_unlock(struct seat *seat, const struct visit *visit) {
    if (seat->lock_held_in && seat->lock_held_in == visit->connection)
        session_perform(visit,
                        &(struct operation){.verb = NODE_DELETE, .path = buffer_text(&seat->lock)});
    seat->lock_held_in = 0;
}

/* The mark is followed by ten digits, so the texts sort as the numbers do. */
static enum joining look_at_line(struct seat *seat, const struct visit *visit) {
    struct operation list = {.verb = NODE_LIST, .path = seat->path};
    if (session_perform(visit, &list) != ANSWER_OK)
        return JOINING_FAILED;
    const char *ours = strrchr(buffer_text(&seat->lock), '/') + 1;
    if (strings_index(list.children.items, list.children.count, ours) < 0)
        return JOINING_FAILED;
    for (size_t i = 0; i < list.children.count; i++) {
        const char *place = strstr(list.children.items[i], LOCK_MARK);
        if (!place || strcmp(place, strstr(ours, LOCK_MARK)) >= 0)
            continue;
        if (stopwatch_seconds() - seat->lined_up_at > LONG_WAIT_SEC)
            FAIL(visit->diag, "another client still holds the lock on %.400s", seat->path);
        return JOINING_WAITS;
    }
    return JOINING_DONE;
}

/* Makes `set` the write that would seat the crawler; its data is empty if none is needed. */
static bool plan_joining(struct operation *set, const struct seat *seat,
                         const struct visit *visit) {
    struct operation get = {.verb = NODE_GET, .path = seat->path};
    *set = (struct operation){.verb = NODE_SET, .path = seat->path};
    return session_perform(visit, &get) == ANSWER_OK &&
           add_to_text(&set->data, get.data, seat, visit);
}

static enum joining join_under_lock(struct seat *seat, const struct visit *visit) {
    enum joining turn = look_at_line(seat, visit);
    if (turn != JOINING_DONE)
        return turn;
    struct operation set;
    if (!plan_joining(&set, seat, visit))
        return JOINING_FAILED;
    if (set.data.length && session_perform(visit, &set) != ANSWER_OK)
        return JOINING_FAILED;
    return JOINING_DONE;
}

/* No lock is needed to make the group, or to find that it has the crawler. */
static enum joining begin_joining(struct seat *seat, const struct visit *visit) {
    struct operation write = {.verb = NODE_CREATE, .path = seat->path};
    if (!add_to_text(&write.data, (struct span){0}, seat, visit))
        return JOINING_FAILED;
    enum answer answer = own_nodes_create(visit, &write);
    if (answer == ANSWER_OK)
        return JOINING_DONE;
    if (answer != ANSWER_CONFLICT || !plan_joining(&write, seat, visit))
        return JOINING_FAILED;
    if (!write.data.length)
        return JOINING_DONE;
    return line_up(seat, visit) ? join_under_lock(seat, visit) : JOINING_FAILED;
}

enum joining group_join(struct seat *seat, const struct visit *visit) {
    enum joining result = seat->lock_held_in == visit->connection ? join_under_lock(seat, visit)
                                                                  : begin_joining(seat, visit);
    if (result != JOINING_WAITS)
        group_unlock(seat, visit);
    if (result == JOINING_DONE)
        seat->was_taken = true;
    return result;
}

/* Makes `text` the group without the crawler; empty if no write is needed. Returns whether the
 * group's node is still of use. */
static bool remove_from_text(struct span *text, const struct seat *seat, const struct visit *visit,
                             bool clears_takeover) {
    json_t *group = parse_group(*text, seat->path, &(struct diagnostics){0});
    bool was_listed = false;
    for (enum list_name list = CRAWLERS; list <= RUNNERS; list++) {
        json_t *names = json_object_get(group, lists[list]);
        was_listed |= json_array_remove(names, index_in(names, seat->crawler)) == 0;
    }
    *text = (struct span){0};
    if (was_listed)
        write_text(text, group, visit);
    bool is_of_use = has_any(group, CRAWLERS) && !(clears_takeover && has_any(group, FAILED));
    json_decref(group);
    return is_of_use;
}

/* A stop must not wait for a lock, so this is a versioned write. */
bool group_leave(const struct seat *seat, const struct visit *visit, bool clears_takeover) {
    enum { TRIES = 10 };
    enum answer answer = ANSWER_CONFLICT;
    bool is_of_use = false;
    for (int i = 0; i < TRIES && answer == ANSWER_CONFLICT; i++) {
        struct operation get = {.verb = NODE_GET, .path = seat->path};
        answer = session_perform(visit, &get);
        if (answer != ANSWER_OK)
            break;
        struct operation set = {NODE_SET, seat->path, get.data, .expected = &get.stamp};
        is_of_use = remove_from_text(&set.data, seat, visit, clears_takeover);
        if (set.data.length)
            answer = session_perform(visit, &set);
    }
    return answer != ANSWER_AWAY && (is_of_use || own_nodes_remove(visit, seat->path));
}
