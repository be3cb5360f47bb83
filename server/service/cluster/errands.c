#include "server/service/cluster/errands.h"

#include "server/service/cluster/roster.h"
#include "server/service/report.h"
#include "server/service/runners.h"
#include "server/service/tenants.h"
#include "server/smoothcrawler/task_document.h"
#include "util/json/emit.h"
#include "util/json/parse.h"
#include "util/stopwatch.h"

struct duty {
    const struct call *call;
    struct player *player;
    struct crawler_progress *progress;
};

/* A Backup must be able to write it to its own node, whose path may be longer. */
static size_t room_of(const struct player *player) {
    enum { SPARE_BYTES = 64 };
    return MAX_NODE_BYTES - SPARE_BYTES - strlen(player->member.task_path);
}

/* Leaves `out` empty without memory. */
static bool write_text(struct buffer *out, const json_t *task, struct diagnostics *diag) {
    buffer_free(out);
    emit_tree(&(struct emitter){.out = out}, task);
    if (!out->failed)
        return true;
    buffer_free(out);
    return FAIL_NO_MEMORY(diag);
}

/* Takes over `text`, which is the Runner's document now. */
static void show_runner(const struct duty *duty, struct buffer text) {
    struct player *player = duty->player;
    const struct runner *runner = &duty->progress->runner;
    buffer_free(&player->document);
    player->document = text;
    player->status = member_status_of(runner->task);
    player->has_work = runner_has_work(runner);
    player->is_dead = runner_is_dead(runner);
}

static void report(const struct duty *duty, const char *message) {
    service_log_finding(duty->call,
                        (struct finding){.rule = RULE_BAD_TASK_DOCUMENT, .message = message});
    roster_complain(duty->call->service->roster, duty->player, message);
}

static bool begin(const struct duty *duty) {
    struct buffer text = {0};
    if (!write_text(&text, duty->progress->runner.task, duty->call->diag))
        return false;
    show_runner(duty, text);
    return true;
}

static bool start_draft(const struct duty *duty) {
    struct crawler_progress *progress = duty->progress;
    crawler_progress_drop_draft(progress);
    progress->draft.runner = progress->runner;
    progress->draft.runner.task = json_deep_copy(progress->runner.task);
    if (!progress->draft.runner.task)
        return FAIL_NO_MEMORY(duty->call->diag);
    return true;
}

/* A Task does not show whether the item that it names has finished, since its last detail may be of
 * an earlier batch. So a write that finishes an item ends in a line feed, for a restart to find. */
static bool write_draft(const struct duty *duty) {
    struct buffer *text = &duty->player->draft;
    if (!write_text(text, duty->progress->draft.runner.task, duty->call->diag))
        return false;
    if (duty->progress->draft.match)
        buffer_put(text, '\n');
    return true;
}

static bool rewrite_draft(const struct duty *duty, bool (*change)(struct runner *runner)) {
    if (!change(&duty->progress->draft.runner))
        return FAIL_NO_MEMORY(duty->call->diag);
    return write_draft(duty);
}

/* For a draft that is too large for the node. */
static bool shrink_draft(const struct duty *duty) {
    const struct player *player = duty->player;
    size_t size = player->draft.size;
    bool finishes_item = duty->progress->draft.match != NULL;
    if (finishes_item && !rewrite_draft(duty, runner_drop_response))
        return false;
    bool gives_up = player->draft.size > room_of(player);
    if (gives_up && !(start_draft(duty) && rewrite_draft(duty, runner_give_up)))
        return false;
    char message[DIAGNOSTIC_SIZE];
    snprintf(message, sizeof message,
             "%.300s: the next write has %zu bytes, and ZooKeeper has room for %zu, so %s; a "
             "dispatcher can clear result_detail with each batch",
             player->member.task_path, size, room_of(player),
             gives_up ? "the batch ends with the status \"error\""
                      : "the item's response is left out");
    report(duty, message);
    return true;
}

static bool make_draft(const struct duty *duty) {
    struct draft *draft = &duty->progress->draft;
    struct buffer *text = &duty->player->draft;
    /* It may have been told to die since the errand was sent. */
    if (!runner_has_work(&duty->progress->runner))
        return true;
    if (!start_draft(duty) || !runners_write(&draft->match, &draft->runner, duty->call) ||
        !write_draft(duty))
        return false;
    return text->size <= room_of(duty->player) || shrink_draft(duty);
}

static bool commit(const struct duty *duty) {
    crawler_progress_keep_draft(duty->progress);
    show_runner(duty, duty->player->draft);
    duty->player->draft = (struct buffer){0};
    return true;
}

/* The dispatcher's Task, and in `text` as we would write it; NULL after an error. */
static json_t *read_dispatched(struct buffer *text, const struct duty *duty, const json_t *given,
                               struct diagnostics *diag) {
    struct player *player = duty->player;
    struct reader reader = {duty->call->arena, diag, READ_FIXTURE};
    json_t *task = given ? task_document_read(&reader, given) : NULL;
    if (task && write_text(text, task, diag) && text->size > room_of(player))
        FAIL_AS(diag, CAUSE_TOO_LARGE,
                "with all its keys the Task has %zu bytes, and ZooKeeper has room for %zu",
                text->size, room_of(player));
    if (diag->count == 0)
        return task;
    json_decref(task);
    return NULL;
}

/* Takes over `text`, unless it fails. After a restart, the node may hold what this Runner wrote
 * itself. */
static bool replace_batch(const struct duty *duty, json_t *task, const json_t *given,
                          struct buffer *text) {
    struct player *player = duty->player;
    struct runner *runner = &duty->progress->runner;
    const struct call *call = duty->call;
    bool is_own = player->member.is_resuming &&
                  (task_document_has_status(task, "processing") || json_equal(task, runner->task));
    if (!crawler_progress_dispatch(duty->progress, task, call->diag))
        return false;
    if (is_own)
        runner_resume(runner, span_ends_with(span_of_buffer(&player->dispatched), "\n"));
    else
        runners_start_dispatched(call, duty->progress, given);
    if (!player->member.is_resuming)
        roster_complain(call->service->roster, player, "");
    player->keeps_task = state_of(call)->store != NULL;
    buffer_free(&player->draft);
    show_runner(duty, *text);
    *text = (struct buffer){0};
    runners_check_numbers(call, player->member.seat.crawler, task);
    return true;
}

static bool take(const struct duty *duty) {
    struct player *player = duty->player;
    struct diagnostics refusal = {.file = player->member.task_path};
    struct buffer text = {0};
    json_t *given = parse_json(span_skip_bom(span_of_buffer(&player->dispatched)),
                               JSON_REJECT_DUPLICATES, &refusal);
    json_t *task = read_dispatched(&text, duty, given, &refusal);
    bool ok = true;
    if (!task && refusal.cause == CAUSE_MEMORY)
        ok = FAIL_NO_MEMORY(duty->call->diag);
    else if (!task)
        report(duty, refusal.first);
    else if (runners_would_take(duty->call, duty->progress, task))
        ok = replace_batch(duty, task, given, &text);
    if (ok)
        player->member.is_resuming = false;
    buffer_free(&text);
    json_decref(task);
    json_decref(given);
    return ok;
}

static void run_errand(void *context) {
    static bool (*const errands[])(const struct duty *duty) = {[ERRAND_BEGIN] = begin,
                                                               [ERRAND_DRAFT] = make_draft,
                                                               [ERRAND_COMMIT] = commit,
                                                               [ERRAND_TAKE] = take};
    struct player *player = context;
    if (player->is_dismissed)
        return;
    struct arena arena = {0};
    struct diagnostics diag = {0};
    struct call call = {player->service, player->tenant, &arena, &diag, .has_turn = true};
    struct duty duty = {&call, player, runners_start(&call, player->member.seat.crawler)};
    service_touch_tenant(&call);
    if (duty.progress && errands[player->errand](&duty)) {
        player->errand = NO_ERRAND;
        buffer_free(&player->dispatched);
    } else {
        roster_complain(call.service->roster, player, diag.first);
        player->rests_until = stopwatch_seconds() + PLAYER_RETRY_SEC;
    }
    arena_free(&arena);
}

static void end_errand(void *context) {
    struct player *player = context;
    struct roster *roster = player->service->roster;
    player->is_on_errand = false; /* from here on it may be freed */
    roster_wake(roster, NULL);
}

bool errands_send(struct service *service, struct player *player, struct diagnostics *diag) {
    player->service = service;
    player->work = (struct work){
        .link.key = player->tenant, .run = run_errand, .done = end_errand, .context = player};
    player->is_on_errand = true;
    if (service_submit(service, &player->work, diag))
        return true;
    player->is_on_errand = false;
    return false;
}
