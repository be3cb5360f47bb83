#include "server/service/cluster/cluster.h"

#include "server/service/cluster/errands.h"
#include "server/service/cluster/roster.h"
#include "server/service/service_internal.h"
#include "server/smoothcrawler/zookeeper/ensemble.h"
#include "util/stopwatch.h"
#include "util/threads/thread.h"

#include <math.h>
#include <stdlib.h>

#define RECONNECT_POLL_SEC 0.25
#define FIRST_WARNING_SEC 1.5
#define JOINING_WAIT_SEC 2

struct cluster {
    struct service *service;
    struct ensemble ensemble;
    struct roster roster;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_stopping;

    /* For that thread. */
    struct session *session;
    struct map own_nodes;
    struct arena scratch;
    double warns_at; /* if ZooKeeper is away then */
};

static void keep_connected(struct cluster *cluster) {
    cluster->roster.connection = session_connect(cluster->session);
    if (cluster->roster.connection) {
        cluster->warns_at = 0;
    } else if (stopwatch_seconds() >= cluster->warns_at) {
        cluster->warns_at = INFINITY;
        diagnostics_warn(&cluster->roster.log,
                         "the ZooKeeper at %.400s is away; the crawlers join when it is back",
                         cluster->ensemble.hosts);
    }
}

static struct visit begin_visit(struct cluster *cluster, struct diagnostics *diag) {
    arena_clear(&cluster->scratch);
    return (struct visit){cluster->session, cluster->roster.connection, &cluster->own_nodes,
                          &cluster->scratch, diag};
}

static struct player *heir_of(const struct player *leaving, struct player *playing) {
    struct player *heir = playing;
    while (heir && strcmp(heir->member.task_path, leaving->member.task_path) != 0)
        heir = heir->next_in_round;
    return heir;
}

/* False if ZooKeeper is away. */
static bool see_off(struct cluster *cluster, struct player *player, struct player *playing) {
    struct diagnostics diag = {0};
    struct visit visit = begin_visit(cluster, &diag);
    bool has_left = player_leave(player, heir_of(player, playing), &visit);
    if (!has_left && cluster->is_stopping)
        FAIL(&diag, "its nodes stay behind, since ZooKeeper is away");
    if (diag.count)
        roster_complain(&cluster->roster, player, diag.first);
    return has_left;
}

/* Returns when the player next has something to do. */
static double attend(struct cluster *cluster, struct player *player) {
    if (player->is_on_errand || player->is_dismissed)
        return INFINITY;
    if (stopwatch_seconds() < player->rests_until)
        return player->rests_until;
    struct diagnostics diag = {0};
    struct visit visit = begin_visit(cluster, &diag);
    unsigned had_joined_in = player->joined_in;
    double due = INFINITY;
    if (!player->errand && visit.connection)
        due = player_play(player, &visit);
    if (diag.count || (player->joined_in && player->joined_in != had_joined_in))
        roster_complain(&cluster->roster, player, diag.first);
    if (player->errand && !errands_send(cluster->service, player, &diag))
        due = stopwatch_seconds() + PLAYER_RETRY_SEC;
    return due;
}

/* Those that leave come first, since a newcomer may need their paths. Returns when the next round
 * is due. */
static double play_round(struct cluster *cluster, bool is_last) {
    struct round round = roster_begin_round(&cluster->roster, is_last);
    double soon = stopwatch_seconds() + RECONNECT_POLL_SEC;
    double due = cluster->roster.connection ? INFINITY : soon;
    while (round.leaving) {
        struct player *player = round.leaving;
        round.leaving = player->next_in_round;
        if (!see_off(cluster, player, round.playing))
            due = soon;
        else if (!player->is_on_errand)
            roster_remove(&cluster->roster, player);
    }
    for (struct player *player = round.playing; player; player = player->next_in_round)
        due = fmin(due, attend(cluster, player));
    return due;
}

static void *run_cluster(void *context) {
    struct cluster *cluster = context;
    while (!cluster->is_stopping) {
        keep_connected(cluster);
        roster_sleep(&cluster->roster, play_round(cluster, false));
    }
    play_round(cluster, true);
    return NULL;
}

static void on_news(void *context, const char *path) { roster_wake(context, path); }

static bool enter_base(struct roster *roster, const struct base *base, struct diagnostics *diag) {
    struct cast cast = {0};
    bool ok = roster_cast_base(roster, &cast, base, diag) && roster_check_room(roster, &cast, diag);
    if (ok)
        roster_enter(roster, &cast, DEFAULT_TENANT, NULL, NULL);
    roster_free_cast(&cast);
    roster_note_base(roster, base);
    return ok;
}

static bool enter_tenant(struct roster *roster, const struct tenant *tenant,
                         struct diagnostics *diag) {
    struct cast cast = {0};
    bool ok = true;
    MAP_EACH (struct entry, crawler, &tenant->changes.of[KIND_CRAWLER]) {
        ok = ok && roster_cast(roster, &cast, tenant->link.key, crawler, diag);
    }
    ok = ok && roster_check_room(roster, &cast, diag);
    if (ok)
        roster_enter_layer(roster, &cast, tenant->link.key, &tenant->changes);
    roster_free_cast(&cast);
    return ok;
}

static bool enter_loaded_crawlers(struct roster *roster, const struct state *state,
                                  struct diagnostics *diag) {
    if (!enter_base(roster, &state->base, diag))
        return false;
    MAP_EACH (struct tenant, tenant, &state->tenants) {
        if (!enter_tenant(roster, tenant, diag))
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
    struct roster *roster = &cluster->roster;
    bool is_valid = ensemble_parse(&cluster->ensemble, address, arena_of_owner(cluster), diag);
    roster_init(roster, cluster->ensemble.chroot, diag);
    if (!is_valid ||
        !session_new(&cluster->session, cluster->ensemble.hosts, on_news, roster, diag) ||
        !enter_loaded_crawlers(roster, &service->state, diag))
        return false;
    roster_resume_all(roster, service->state.store ? RESUME_ALWAYS : RESUME_AFTER_KILL);
    service->roster = roster;
    cluster->service = service;
    cluster->warns_at = stopwatch_seconds() + FIRST_WARNING_SEC;
    cluster->has_thread = thread_start(&cluster->thread, run_cluster, cluster, diag);
    return cluster->has_thread;
}

void cluster_wait_for_joining(struct cluster *cluster) {
    double deadline = stopwatch_seconds() + JOINING_WAIT_SEC;
    while (cluster && !roster_have_all_joined(&cluster->roster) && stopwatch_seconds() < deadline)
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
}

void cluster_stop(struct cluster *cluster) {
    if (!cluster || !cluster->has_thread)
        return;
    cluster->is_stopping = true;
    roster_wake(&cluster->roster, NULL);
    pthread_join(cluster->thread, NULL);
}

void cluster_free(struct cluster *cluster) {
    if (!cluster)
        return;
    session_free(cluster->session);
    roster_free(&cluster->roster);
    map_free(&cluster->own_nodes, free);
    arena_free(&cluster->scratch);
    arena_owner_free(cluster);
}
