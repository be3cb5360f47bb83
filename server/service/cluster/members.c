#include "server/service/cluster/members.h"

#include "server/smoothcrawler/names.h"
#include "server/stated_limits.h"
#include "util/masking/masking.h"
#include "util/text/unicode.h"

#include <math.h>

static void member_free(struct member *member) {
    znodes_free(&member->nodes);
    buffer_free(&member->document);
    buffer_free(&member->pending_write);
    buffer_free(&member->dispatched);
    arena_owner_free(member);
}

/* `root` is the path that its nodes will be under. NULL without memory. */
static struct member *member_new(const char *tenant, const char *root, const char *crawler,
                                 const struct role *role) {
    struct member *member = arena_owner_new(sizeof *member);
    if (!member)
        return NULL;
    struct arena *arena = arena_of_owner(member);
    int32_t pause_ms =
        role->write_every_ms == NOT_GIVEN ? DEFAULT_WRITE_EVERY_MS : role->write_every_ms;
    member->tenant = arena_text(arena, tenant);
    member->pause_sec = pause_ms / 1000.0;
    member->nodes = znodes_of(root, crawler, role->group, arena);
    member->next_work = WORK_LOAD_TASK;
    if (!arena->failed)
        return member;
    member_free(member);
    return NULL;
}

static struct member *member_at(struct queue_link *link) {
    return link ? CONTAINER_OF(link, struct member, link) : NULL;
}

/* With the mutex: loops with the variable `member`. */
#define EACH_MEMBER(members)                                                                       \
    for (struct member *member = member_at((members)->list.first); member;                         \
         member = member_at(member->link.next))

void members_init(struct members *members, const char *chroot, const struct diagnostics *log) {
    *members = (struct members){.chroot = chroot,
                                .log = {.listener = log->listener, .context = log->context}};
    pthread_mutex_init(&members->mutex, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&members->woken, &attributes);
    pthread_condattr_destroy(&attributes);
}

static void free_members(struct queue *list) {
    while (list->first)
        member_free(member_at(queue_pop(list)));
}

void members_free(struct members *members) {
    free_members(&members->list);
    pthread_cond_destroy(&members->woken);
    pthread_mutex_destroy(&members->mutex);
}

void members_discard(struct new_members *added) { free_members(&added->list); }

/* With the mutex. */
static struct member *find(struct members *members, const char *tenant, const char *name) {
    EACH_MEMBER (members) {
        if (!member->is_leaving && strcmp(member->nodes.crawler, name) == 0 &&
            strcmp(member->tenant, tenant) == 0)
            return member;
    }
    return NULL;
}

bool members_have(struct members *members, const char *tenant, const char *name) {
    if (!members)
        return false;
    pthread_mutex_lock(&members->mutex);
    bool has = find(members, tenant, name) != NULL;
    pthread_mutex_unlock(&members->mutex);
    return has;
}

static bool has_group(const struct entry *crawler) {
    return !crawler->is_removed && crawler->as_crawler->role.group;
}

bool members_prepare(struct members *members, struct new_members *added, const char *tenant,
                     const struct entry *crawler, struct diagnostics *diag) {
    if (!members || !has_group(crawler))
        return true;
    struct buffer root = {0};
    buffer_add(&root, members->chroot);
    if (strcmp(tenant, DEFAULT_TENANT) != 0) {
        buffer_add(&root, "/t/");
        names_add_escaped(&root, tenant);
    }
    const char *name = crawler->link.key;
    struct member *member =
        root.failed ? NULL
                    : member_new(tenant, buffer_text(&root), name, &crawler->as_crawler->role);
    buffer_free(&root);
    if (!member)
        return FAIL_NO_MEMORY(diag);
    queue_append(&added->list, &member->link);
    if (!members_have(members, tenant, name))
        added->growth++;
    return true;
}

static bool is_base_member(const struct base *base, const struct entry *crawler) {
    return has_group(crawler) &&
           layer_find_in_base(base, KIND_CRAWLER, crawler->link.key) == crawler;
}

bool members_prepare_base(struct members *members, struct new_members *added,
                          const struct base *base, struct diagnostics *diag) {
    for (size_t which = 0; which < BASE_LAYERS; which++) {
        MAP_EACH (struct entry, crawler, &base->layers[which].of[KIND_CRAWLER]) {
            if (is_base_member(base, crawler) &&
                !members_prepare(members, added, DEFAULT_TENANT, crawler, diag))
                return false;
        }
    }
    return true;
}

void members_note_base(struct members *members, const struct base *base) {
    if (!members)
        return;
    bool has_members = false;
    for (size_t which = 0; which < BASE_LAYERS; which++) {
        MAP_EACH (struct entry, crawler, &base->layers[which].of[KIND_CRAWLER]) {
            has_members = has_members || is_base_member(base, crawler);
        }
    }
    members->base_has_members = has_members;
}

bool members_check_room(struct members *members, const struct new_members *added,
                        struct diagnostics *diag) {
    size_t count = added->growth;
    if (count == 0)
        return true;
    pthread_mutex_lock(&members->mutex);
    EACH_MEMBER (members) {
        if (!member->is_leaving)
            count++;
    }
    pthread_mutex_unlock(&members->mutex);
    if (count <= MAX_MEMBERS)
        return true;
    return FAIL_AS(diag, CAUSE_CAPACITY,
                   "over the limit of %d crawlers on ZooKeeper, in all tenants together; reset a "
                   "tenant to free its crawlers",
                   MAX_MEMBERS);
}

/* With the mutex. */
static void wake(struct members *members) {
    members->was_woken = true;
    pthread_cond_signal(&members->woken);
}

/* A member may be marked again before it has left. Then a reset outweighs a replacement. */
static void mark_as_leaving(struct member *member, bool is_replaced) {
    member->was_replaced = is_replaced && (member->was_replaced || !member->is_leaving);
    member->had_unread_change = member->had_unread_change || member->has_unread_change;
    member->keeps_task = false;
    member->is_leaving = true;
}

void members_commit(struct members *members, struct new_members *added, const char *tenant,
                    bool (*is_new)(const void *context, const char *name), const void *context) {
    if (!members)
        return;
    pthread_mutex_lock(&members->mutex);
    EACH_MEMBER (members) {
        if (strcmp(member->tenant, tenant) == 0 &&
            (!is_new || is_new(context, member->nodes.crawler)))
            mark_as_leaving(member, is_new != NULL);
    }
    while (added->list.first) {
        struct member *member = member_at(queue_pop(&added->list));
        if (!is_new || is_new(context, member->nodes.crawler))
            queue_append(&members->list, &member->link);
        else
            member_free(member);
    }
    wake(members);
    pthread_mutex_unlock(&members->mutex);
}

static bool is_in_layer(const void *layer, const char *name) {
    return layer_find(layer, KIND_CRAWLER, name) != NULL;
}

void members_commit_layer(struct members *members, struct new_members *added, const char *tenant,
                          const struct layer *layer) {
    if (layer->of[KIND_CRAWLER].count > 0)
        members_commit(members, added, tenant, is_in_layer, layer);
}

void members_resume_all(struct members *members, enum resumption resumption) {
    EACH_MEMBER (members) {
        member->nodes.resumption = resumption;
    }
}

void members_kill(struct members *members, const char *tenant, const char *name) {
    if (!members)
        return;
    pthread_mutex_lock(&members->mutex);
    struct member *member = find(members, tenant, name);
    if (member)
        member->is_dead = true;
    wake(members);
    pthread_mutex_unlock(&members->mutex);
}

static bool has_joined(const struct member *member, unsigned connection) {
    return connection && member->joined_connection == connection;
}

void members_describe(struct crawler_summary *out, struct members *members, const char *tenant,
                      struct arena *arena) {
    if (!members)
        return;
    pthread_mutex_lock(&members->mutex);
    const struct member *member = find(members, tenant, out->name);
    unsigned connection = members->connection;
    if (member) {
        out->node = arena_text(arena, member->nodes.task_path);
        out->problem = *member->problem ? arena_text(arena, member->problem) : NULL;
        out->connection = connection ? "joining" : "away";
        if (has_joined(member, connection))
            out->connection = "joined";
    }
    pthread_mutex_unlock(&members->mutex);
}

void members_set_problem(struct members *members, struct member *member, const char *problem) {
    struct buffer masked = {0};
    char line[DIAGNOSTIC_SIZE];
    masking_add_error(&masked, span_of(problem));
    unicode_copy_printable(line, sizeof line, buffer_text(&masked));
    buffer_free(&masked);

    pthread_mutex_lock(&members->mutex);
    bool is_new = strcmp(member->problem, line) != 0;
    memcpy(member->problem, line, strlen(line) + 1);
    pthread_mutex_unlock(&members->mutex);
    if (is_new && *line)
        diagnostics_warn(&members->log, "crawler \"%.80s\" of tenant \"%.80s\": %s",
                         member->nodes.crawler, member->tenant, line);
}

void members_wake(struct members *members, const char *path) {
    pthread_mutex_lock(&members->mutex);
    if (path)
        EACH_MEMBER (members) {
            if (strcmp(member->nodes.task_path, path) == 0 ||
                strcmp(member->nodes.group_path, path) == 0)
                member->has_unread_change = true;
        }
    wake(members);
    pthread_mutex_unlock(&members->mutex);
}

bool members_have_all_joined(struct members *members) {
    bool have_joined = true;
    pthread_mutex_lock(&members->mutex);
    EACH_MEMBER (members) {
        if (!member->is_leaving && !has_joined(member, members->connection))
            have_joined = false;
    }
    pthread_mutex_unlock(&members->mutex);
    return have_joined;
}

struct round members_begin_round(struct members *members, bool removes_all) {
    struct round round = {0};
    pthread_mutex_lock(&members->mutex);
    for (struct queue_link *link = members->list.last; link; link = link->previous) {
        struct member *member = member_at(link);
        if (removes_all)
            member->is_leaving = true;
        struct member **chain = member->is_leaving ? &round.leaving : &round.active;
        member->next_in_round = *chain;
        *chain = member;
    }
    pthread_mutex_unlock(&members->mutex);
    return round;
}

void members_remove(struct members *members, struct member *member) {
    pthread_mutex_lock(&members->mutex);
    queue_remove(&members->list, &member->link);
    pthread_mutex_unlock(&members->mutex);
    member_free(member);
}

void members_sleep(struct members *members, double until) {
    double seconds;
    double fraction = modf(fmin(until, INT32_MAX), &seconds);
    struct timespec deadline = {(time_t)seconds, (long)(fraction * 1e9)};
    pthread_mutex_lock(&members->mutex);
    if (!members->was_woken)
        pthread_cond_timedwait(&members->woken, &members->mutex, &deadline);
    members->was_woken = false;
    pthread_mutex_unlock(&members->mutex);
}
