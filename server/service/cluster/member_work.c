/* What a worker does for a member, in its tenant's turn. */
#include "server/service/cluster/members.h"
#include "server/service/service_internal.h"
#include "server/service/tenants.h"
#include "server/smoothcrawler/task_document.h"
#include "util/json/emit.h"
#include "util/json/parse.h"
#include "util/stopwatch.h"

struct runner_call {
    const struct call *call;
    struct member *member;
    struct crawler_progress *progress;
};

/* A Backup must be able to write the Task to its own node, whose path may be longer. */
static size_t room_of(const struct member *member) {
    enum { SPARE_BYTES = 64 };
    return MAX_NODE_BYTES - SPARE_BYTES - strlen(member->nodes.task_path);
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
static void update_member(const struct runner_call *work, struct buffer text) {
    struct member *member = work->member;
    const struct runner *runner = &work->progress->runner;
    buffer_free(&member->document);
    member->document = text;
    member->task_state = znodes_task_state(runner->task);
    member->has_work = runner_has_work(runner);
    member->is_dead = runner_is_dead(runner);
}

static void report(const struct runner_call *work, const char *message) {
    service_note_effect(work->call, (struct effect){EFFECT_DOCUMENT_FAULTY, .text = message});
    members_set_problem(work->call->service->members, work->member, message);
}

static bool load_task(const struct runner_call *work) {
    struct buffer text = {0};
    if (!write_text(&text, work->progress->runner.task, work->call->diag))
        return false;
    update_member(work, text);
    return true;
}

static bool start_pending_write(const struct runner_call *work) {
    struct crawler_progress *progress = work->progress;
    crawler_progress_drop_write(progress);
    progress->pending.runner = progress->runner;
    progress->pending.runner.task = json_deep_copy(progress->runner.task);
    if (!progress->pending.runner.task)
        return FAIL_NO_MEMORY(work->call->diag);
    return true;
}

/* A Task does not show whether the item that it names has finished, since its last detail may be of
 * an earlier batch. So a write that finishes an item ends in a line feed, for a restart to find. */
static bool format_pending_write(const struct runner_call *work) {
    struct buffer *text = &work->member->pending_write;
    if (!write_text(text, work->progress->pending.runner.task, work->call->diag))
        return false;
    if (work->progress->pending.match)
        buffer_put(text, '\n');
    return true;
}

static bool change_pending_write(const struct runner_call *work,
                                 bool (*change)(struct runner *runner)) {
    if (!change(&work->progress->pending.runner))
        return FAIL_NO_MEMORY(work->call->diag);
    return format_pending_write(work);
}

/* For a write that is too large for the node. */
static bool shrink_pending_write(const struct runner_call *work) {
    const struct member *member = work->member;
    size_t size = member->pending_write.size;
    bool finishes_item = work->progress->pending.match != NULL;
    if (finishes_item && !change_pending_write(work, runner_drop_response))
        return false;
    bool gives_up = member->pending_write.size > room_of(member);
    if (gives_up && !(start_pending_write(work) && change_pending_write(work, runner_give_up)))
        return false;
    char message[DIAGNOSTIC_SIZE];
    snprintf(message, sizeof message,
             "%.300s: the next write has %zu bytes, and ZooKeeper has room for %zu, so %s; a "
             "dispatcher can clear result_detail with each batch",
             member->nodes.task_path, size, room_of(member),
             gives_up ? "the batch ends with the status \"error\""
                      : "the item's response is left out");
    report(work, message);
    return true;
}

static bool prepare_write(const struct runner_call *work) {
    struct pending_write *pending = &work->progress->pending;
    struct buffer *text = &work->member->pending_write;
    /* The Runner may have been told to die since the work was submitted. */
    if (!runner_has_work(&work->progress->runner))
        return true;
    if (!start_pending_write(work) ||
        !runners_write(&pending->match, &pending->runner, work->call) ||
        !format_pending_write(work))
        return false;
    return text->size <= room_of(work->member) || shrink_pending_write(work);
}

static bool commit_write(const struct runner_call *work) {
    crawler_progress_confirm_write(work->progress);
    update_member(work, work->member->pending_write);
    work->member->pending_write = (struct buffer){0};
    return true;
}

/* The dispatcher's Task, and in `text` as we would write it; NULL after an error. */
static json_t *read_dispatched(struct buffer *text, const struct runner_call *work,
                               const json_t *given, struct diagnostics *diag) {
    struct member *member = work->member;
    struct reader reader = {work->call->arena, diag, READ_FIXTURE};
    json_t *task = given ? task_document_read(&reader, given) : NULL;
    if (task && write_text(text, task, diag) && text->size > room_of(member))
        FAIL_AS(diag, CAUSE_TOO_LARGE,
                "with all its keys the Task has %zu bytes, and ZooKeeper has room for %zu",
                text->size, room_of(member));
    if (diag->count == 0)
        return task;
    json_decref(task);
    return NULL;
}

/* Takes over `text`, unless it fails. After a restart, the node may hold what this Runner wrote
 * itself. */
static bool replace_batch(const struct runner_call *work, json_t *task, const json_t *given,
                          struct buffer *text) {
    struct member *member = work->member;
    struct runner *runner = &work->progress->runner;
    const struct call *call = work->call;
    bool is_own = member->nodes.is_resuming &&
                  (task_document_has_status(task, "processing") || json_equal(task, runner->task));
    if (!crawler_progress_dispatch(work->progress, task, call->diag))
        return false;
    if (is_own)
        runner_resume(runner, span_ends_with(span_of_buffer(&member->dispatched), "\n"));
    else
        runners_start_dispatched(call, work->progress, given);
    if (!member->nodes.is_resuming)
        members_set_problem(call->service->members, member, "");
    member->keeps_task = state_has_file(state_of(call));
    buffer_free(&member->pending_write);
    update_member(work, *text);
    *text = (struct buffer){0};
    runners_note_batch(call, work->progress);
    return true;
}

static bool take_dispatched(const struct runner_call *work) {
    struct member *member = work->member;
    struct diagnostics refusal = {.file = member->nodes.task_path};
    struct buffer text = {0};
    json_t *given = parse_json(span_skip_bom(span_of_buffer(&member->dispatched)),
                               JSON_REJECT_DUPLICATES, &refusal);
    json_t *task = read_dispatched(&text, work, given, &refusal);
    bool ok = true;
    if (!task && refusal.cause == CAUSE_MEMORY)
        ok = FAIL_NO_MEMORY(work->call->diag);
    else if (!task)
        report(work, refusal.first);
    else if (runners_would_take(work->call, work->progress, task))
        ok = replace_batch(work, task, given, &text);
    if (ok)
        member->nodes.is_resuming = false;
    buffer_free(&text);
    json_decref(task);
    json_decref(given);
    return ok;
}

static void run_work(void *context) {
    static bool (*const handlers[])(const struct runner_call *work) = {
        [WORK_LOAD_TASK] = load_task,
        [WORK_PREPARE_WRITE] = prepare_write,
        [WORK_COMMIT_WRITE] = commit_write,
        [WORK_TAKE_DISPATCHED] = take_dispatched};
    struct member *member = context;
    if (member->is_leaving)
        return;
    struct arena arena = {0};
    struct diagnostics diag = {0};
    struct call call = {member->service, member->tenant, &arena, &diag, .has_turn = true};
    struct runner_call work = {&call, member, runners_start(&call, member->nodes.crawler)};
    service_touch_tenant(&call);
    if (work.progress && handlers[member->next_work](&work)) {
        member->next_work = WORK_NONE;
        buffer_free(&member->dispatched);
    } else {
        members_set_problem(call.service->members, member, diag.first);
        member->retry_at = stopwatch_seconds() + MEMBER_RETRY_SEC;
    }
    arena_free(&arena);
}

static void end_work(void *context) {
    struct member *member = context;
    struct members *members = member->service->members;
    member->is_with_worker = false; /* from here on the member may be freed */
    members_wake(members, NULL);
}

bool member_submit_work(struct service *service, struct member *member, struct diagnostics *diag) {
    member->service = service;
    member->work = (struct work){
        .link.key = member->tenant, .run = run_work, .done = end_work, .context = member};
    member->is_with_worker = true;
    if (service_submit(service, &member->work, diag))
        return true;
    member->is_with_worker = false;
    return false;
}
