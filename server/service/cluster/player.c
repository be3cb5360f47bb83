#include "server/service/cluster/player.h"

#include "util/stopwatch.h"

#include <math.h>

#define LOCK_POLL_SEC 0.02

struct player *player_new(const char *tenant, const char *root, const char *crawler,
                          const struct role *role) {
    struct player *player = arena_owner_new(sizeof *player);
    if (!player)
        return NULL;
    struct arena *arena = arena_of_owner(player);
    int32_t pause_ms =
        role->write_every_ms == NOT_GIVEN ? DEFAULT_WRITE_EVERY_MS : role->write_every_ms;
    player->tenant = arena_text(arena, tenant);
    player->pause_sec = pause_ms / 1000.0;
    player->member = member_of(root, crawler, role->group, arena);
    player->errand = ERRAND_BEGIN;
    if (!arena->failed)
        return player;
    player_free(player);
    return NULL;
}

void player_free(struct player *player) {
    member_free(&player->member);
    buffer_free(&player->document);
    buffer_free(&player->draft);
    buffer_free(&player->dispatched);
    arena_owner_free(player);
}

static bool is_same(struct span node, const struct buffer *text) {
    return text->size > 0 && node.length == text->size &&
           memcmp(node.start, text->data, text->size) == 0;
}

static struct pulse pulse_of(const struct player *player) {
    return (struct pulse){player->status, player->is_dead};
}

static void pause_writing(struct player *player) {
    player->next_write_at = stopwatch_seconds() + player->pause_sec;
}

/* From here on, each function is true if the player can go on to its next step now. */

static bool rest(struct player *player, double seconds) {
    player->rests_until = stopwatch_seconds() + seconds;
    return false;
}

static bool ask_for(struct player *player, enum errand errand) {
    player->errand = errand;
    return false;
}

/* After any failure, since it cannot know which nodes are still there. */
static bool start_over(struct player *player, const struct visit *visit) {
    group_unlock(&player->member.seat, visit);
    player->registered_in = 0;
    player->joined_in = 0;
    return rest(player, PLAYER_RETRY_SEC);
}

static bool join(struct player *player, const struct visit *visit) {
    if (player->joined_in == visit->connection)
        return true;
    if (player->registered_in != visit->connection &&
        !member_register(&player->member, visit, pulse_of(player),
                         span_of_buffer(&player->document), &player->stamp))
        return start_over(player, visit);
    player->registered_in = visit->connection;
    enum joining joining = group_join(&player->member.seat, visit);
    if (joining == JOINING_FAILED)
        return start_over(player, visit);
    if (joining == JOINING_WAITS)
        return rest(player, LOCK_POLL_SEC);
    player->joined_in = visit->connection;
    player->has_news = true;
    pause_writing(player);
    return true;
}

static bool read_task(struct player *player, const struct visit *visit) {
    struct operation get = {.verb = NODE_GET, .path = player->member.task_path};
    if (session_perform(visit, &get) != ANSWER_OK)
        return start_over(player, visit);
    buffer_free(&player->dispatched);
    buffer_append(&player->dispatched, get.data.start, get.data.length);
    if (player->dispatched.failed) {
        FAIL_NO_MEMORY(visit->diag);
        return start_over(player, visit);
    }
    player->stamp = get.stamp;
    pause_writing(player);
    /* Our own write, whose answer was lost with the connection. */
    if (is_same(get.data, &player->draft))
        return ask_for(player, ERRAND_COMMIT);
    if (is_same(get.data, &player->document) && !player->member.is_resuming)
        return true;
    return ask_for(player, ERRAND_TAKE);
}

static bool look_for_news(struct player *player, const struct visit *visit) {
    if (!atomic_exchange(&player->has_news, false))
        return true;
    struct operation watch = {.verb = NODE_WATCH, .path = player->member.task_path};
    struct operation watch_group = {.verb = NODE_WATCH, .path = player->member.seat.path};
    if (session_perform(visit, &watch_group) != ANSWER_OK ||
        session_perform(visit, &watch) != ANSWER_OK)
        return start_over(player, visit);
    bool is_unchanged = watch.stamp.created_ms == player->stamp.created_ms &&
                        watch.stamp.version == player->stamp.version;
    return is_unchanged || read_task(player, visit);
}

static bool beat(struct player *player, const struct visit *visit) {
    return member_show(&player->member, visit, pulse_of(player)) || start_over(player, visit);
}

static bool write_draft(struct player *player, const struct visit *visit) {
    if (player->draft.size == 0 || player->is_dead)
        return true;
    struct operation set = {.verb = NODE_SET,
                            .path = player->member.task_path,
                            .data = span_of_buffer(&player->draft),
                            .expected = &player->stamp};
    enum answer answer = session_perform(visit, &set);
    if (answer == ANSWER_CONFLICT) {
        player->has_news = true;
        return rest(player, 0);
    }
    if (answer != ANSWER_OK)
        return start_over(player, visit);
    player->stamp = set.stamp;
    pause_writing(player);
    return ask_for(player, ERRAND_COMMIT);
}

double player_play(struct player *player, const struct visit *visit) {
    bool is_ready = join(player, visit) && look_for_news(player, visit) && beat(player, visit) &&
                    write_draft(player, visit);
    if (!is_ready)
        return player->errand ? INFINITY : player->rests_until;
    if (!player->has_work || player->is_dead)
        return INFINITY;
    if (stopwatch_seconds() < player->next_write_at)
        return player->next_write_at;
    player->errand = ERRAND_DRAFT;
    return INFINITY;
}

/* With the stamp, the heir keeps a batch that was dispatched just after the dismissal. One from
 * before it must be overwritten. */
static void bequeath(const struct player *player, struct player *heir, const struct visit *visit) {
    heir->member.has_traces = true;
    if (!player->had_news && player->joined_in == visit->connection)
        heir->stamp = player->stamp;
}

bool player_leave(struct player *player, struct player *heir, const struct visit *visit) {
    struct member *member = &player->member;
    group_unlock(&member->seat, visit);
    if (!member->has_traces)
        return true;
    bool keeps_seat = heir && player->was_replaced && !player->is_dead &&
                      strcmp(heir->member.seat.path, member->seat.path) == 0;
    /* The group comes first: a Backup crashes on a Runner that is listed, but lacks a node. */
    if (!keeps_seat && !group_leave(&member->seat, visit, !player->was_replaced))
        return false;
    if (heir)
        bequeath(player, heir, visit);
    else if (!member_remove(member, visit, player->keeps_task))
        return false;
    member->has_traces = false;
    return true;
}
