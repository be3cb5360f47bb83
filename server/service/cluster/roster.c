#include "server/service/cluster/roster.h"

#include "server/smoothcrawler/names.h"
#include "server/stated_limits.h"
#include "util/masking/masking.h"
#include "util/text/unicode.h"

#include <math.h>

static struct player *player_at(struct queue_link *link) {
    return link ? CONTAINER_OF(link, struct player, in_roster) : NULL;
}

/* With the mutex: loops with the variable `player`. */
#define EACH_PLAYER(roster)                                                                        \
    for (struct player *player = player_at((roster)->players.first); player;                       \
         player = player_at(player->in_roster.next))

void roster_init(struct roster *roster, const char *chroot, const struct diagnostics *log) {
    *roster = (struct roster){.chroot = chroot,
                              .log = {.listener = log->listener, .context = log->context}};
    pthread_mutex_init(&roster->mutex, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&roster->woken, &attributes);
    pthread_condattr_destroy(&attributes);
}

static void free_players(struct queue *players) {
    while (players->first)
        player_free(player_at(queue_pop(players)));
}

void roster_free(struct roster *roster) {
    free_players(&roster->players);
    pthread_cond_destroy(&roster->woken);
    pthread_mutex_destroy(&roster->mutex);
}

void roster_free_cast(struct cast *cast) { free_players(&cast->players); }

/* With the mutex. */
static struct player *find(struct roster *roster, const char *tenant, const char *name) {
    EACH_PLAYER (roster) {
        if (!player->is_dismissed && strcmp(player->member.seat.crawler, name) == 0 &&
            strcmp(player->tenant, tenant) == 0)
            return player;
    }
    return NULL;
}

bool roster_has(struct roster *roster, const char *tenant, const char *name) {
    if (!roster)
        return false;
    pthread_mutex_lock(&roster->mutex);
    bool has = find(roster, tenant, name) != NULL;
    pthread_mutex_unlock(&roster->mutex);
    return has;
}

static bool has_group(const struct entry *crawler) {
    return !crawler->is_removed && crawler->as_crawler->role.group;
}

bool roster_cast(struct roster *roster, struct cast *cast, const char *tenant,
                 const struct entry *crawler, struct diagnostics *diag) {
    if (!roster || !has_group(crawler))
        return true;
    struct buffer root = {0};
    buffer_add(&root, roster->chroot);
    if (strcmp(tenant, DEFAULT_TENANT) != 0) {
        buffer_add(&root, "/t/");
        names_add_escaped(&root, tenant);
    }
    const char *name = crawler->link.key;
    struct player *player =
        root.failed ? NULL
                    : player_new(tenant, buffer_text(&root), name, &crawler->as_crawler->role);
    buffer_free(&root);
    if (!player)
        return FAIL_NO_MEMORY(diag);
    queue_append(&cast->players, &player->in_roster);
    if (!roster_has(roster, tenant, name))
        cast->newcomers++;
    return true;
}

static bool plays_in(const struct base *base, const struct entry *crawler) {
    return has_group(crawler) && base_find(base, KIND_CRAWLER, crawler->link.key) == crawler;
}

bool roster_cast_base(struct roster *roster, struct cast *cast, const struct base *base,
                      struct diagnostics *diag) {
    for (size_t level = 0; level < BASE_LEVELS; level++) {
        MAP_EACH (struct entry, crawler, &base->levels[level].of[KIND_CRAWLER]) {
            if (plays_in(base, crawler) &&
                !roster_cast(roster, cast, DEFAULT_TENANT, crawler, diag))
                return false;
        }
    }
    return true;
}

void roster_note_base(struct roster *roster, const struct base *base) {
    if (!roster)
        return;
    bool plays = false;
    for (size_t level = 0; level < BASE_LEVELS; level++) {
        MAP_EACH (struct entry, crawler, &base->levels[level].of[KIND_CRAWLER]) {
            plays = plays || plays_in(base, crawler);
        }
    }
    roster->plays_base = plays;
}

bool roster_check_room(struct roster *roster, const struct cast *cast, struct diagnostics *diag) {
    size_t count = cast->newcomers;
    if (count == 0)
        return true;
    pthread_mutex_lock(&roster->mutex);
    EACH_PLAYER (roster) {
        if (!player->is_dismissed)
            count++;
    }
    pthread_mutex_unlock(&roster->mutex);
    if (count <= MAX_PLAYED_CRAWLERS)
        return true;
    return FAIL_AS(diag, CAUSE_CAPACITY,
                   "over the limit of %d crawlers on ZooKeeper, in all tenants together; a reset "
                   "frees a tenant's",
                   MAX_PLAYED_CRAWLERS);
}

/* With the mutex. */
static void wake(struct roster *roster) {
    roster->was_woken = true;
    pthread_cond_signal(&roster->woken);
}

/* If it was dismissed before and has not left yet, a reset outweighs a replacement. */
static void dismiss(struct player *player, bool is_replaced) {
    player->was_replaced = is_replaced && (player->was_replaced || !player->is_dismissed);
    player->had_news = player->had_news || player->has_news;
    player->keeps_task = false;
    player->is_dismissed = true;
}

void roster_enter(struct roster *roster, struct cast *cast, const char *tenant,
                  bool (*is_new)(const void *context, const char *name), const void *context) {
    if (!roster)
        return;
    pthread_mutex_lock(&roster->mutex);
    EACH_PLAYER (roster) {
        if (strcmp(player->tenant, tenant) == 0 &&
            (!is_new || is_new(context, player->member.seat.crawler)))
            dismiss(player, is_new != NULL);
    }
    while (cast->players.first) {
        struct player *player = player_at(queue_pop(&cast->players));
        if (!is_new || is_new(context, player->member.seat.crawler))
            queue_append(&roster->players, &player->in_roster);
        else
            player_free(player);
    }
    wake(roster);
    pthread_mutex_unlock(&roster->mutex);
}

static bool is_in_layer(const void *layer, const char *name) {
    return layer_find(layer, KIND_CRAWLER, name) != NULL;
}

void roster_enter_layer(struct roster *roster, struct cast *cast, const char *tenant,
                        const struct layer *layer) {
    if (layer->of[KIND_CRAWLER].count > 0)
        roster_enter(roster, cast, tenant, is_in_layer, layer);
}

void roster_resume_all(struct roster *roster, enum resumption resumption) {
    EACH_PLAYER (roster) {
        player->member.resumption = resumption;
    }
}

void roster_kill(struct roster *roster, const char *tenant, const char *name) {
    if (!roster)
        return;
    pthread_mutex_lock(&roster->mutex);
    struct player *player = find(roster, tenant, name);
    if (player)
        player->is_dead = true;
    wake(roster);
    pthread_mutex_unlock(&roster->mutex);
}

static bool has_joined(const struct player *player, unsigned connection) {
    return connection && player->joined_in == connection;
}

void roster_describe(struct crawler_summary *out, struct roster *roster, const char *tenant,
                     struct arena *arena) {
    if (!roster)
        return;
    pthread_mutex_lock(&roster->mutex);
    const struct player *player = find(roster, tenant, out->name);
    unsigned connection = roster->connection;
    if (player) {
        out->node = arena_text(arena, player->member.task_path);
        out->problem = *player->problem ? arena_text(arena, player->problem) : NULL;
        out->connection = connection ? "joining" : "away";
        if (has_joined(player, connection))
            out->connection = "joined";
    }
    pthread_mutex_unlock(&roster->mutex);
}

void roster_complain(struct roster *roster, struct player *player, const char *problem) {
    struct buffer masked = {0};
    char line[DIAGNOSTIC_SIZE];
    masking_add_error(&masked, span_of(problem));
    unicode_copy_printable(line, sizeof line, buffer_text(&masked));
    buffer_free(&masked);

    pthread_mutex_lock(&roster->mutex);
    bool is_new = strcmp(player->problem, line) != 0;
    memcpy(player->problem, line, strlen(line) + 1);
    pthread_mutex_unlock(&roster->mutex);
    if (is_new && *line)
        diagnostics_warn(&roster->log, "crawler \"%.80s\" of tenant \"%.80s\": %s",
                         player->member.seat.crawler, player->tenant, line);
}

void roster_wake(struct roster *roster, const char *path) {
    pthread_mutex_lock(&roster->mutex);
    if (path)
        EACH_PLAYER (roster) {
            if (strcmp(player->member.task_path, path) == 0 ||
                strcmp(player->member.seat.path, path) == 0)
                player->has_news = true;
        }
    wake(roster);
    pthread_mutex_unlock(&roster->mutex);
}

bool roster_have_all_joined(struct roster *roster) {
    bool have_joined = true;
    pthread_mutex_lock(&roster->mutex);
    EACH_PLAYER (roster) {
        if (!player->is_dismissed && !has_joined(player, roster->connection))
            have_joined = false;
    }
    pthread_mutex_unlock(&roster->mutex);
    return have_joined;
}

struct round roster_begin_round(struct roster *roster, bool dismisses_all) {
    struct round round = {0};
    pthread_mutex_lock(&roster->mutex);
    for (struct queue_link *link = roster->players.last; link; link = link->previous) {
        struct player *player = player_at(link);
        if (dismisses_all)
            player->is_dismissed = true;
        struct player **chain = player->is_dismissed ? &round.leaving : &round.playing;
        player->next_in_round = *chain;
        *chain = player;
    }
    pthread_mutex_unlock(&roster->mutex);
    return round;
}

void roster_remove(struct roster *roster, struct player *player) {
    pthread_mutex_lock(&roster->mutex);
    queue_remove(&roster->players, &player->in_roster);
    pthread_mutex_unlock(&roster->mutex);
    player_free(player);
}

void roster_sleep(struct roster *roster, double until) {
    double seconds;
    double fraction = modf(fmin(until, INT32_MAX), &seconds);
    struct timespec deadline = {(time_t)seconds, (long)(fraction * 1e9)};
    pthread_mutex_lock(&roster->mutex);
    if (!roster->was_woken)
        pthread_cond_timedwait(&roster->woken, &roster->mutex, &deadline);
    roster->was_woken = false;
    pthread_mutex_unlock(&roster->mutex);
}
