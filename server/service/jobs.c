#include "server/service/jobs.h"

#include "server/fixtures/task_reader.h"
#include "server/service/changes.h"
#include "server/state/entry_content.h"
#include "server/stated_limits.h"
#include "util/text/unicode.h"
#include "util/text/url.h"

#include <inttypes.h>

struct job {
    struct change change;
    const struct tenant *tenant;
    struct entry **named_tasks; /* for each start URL: the task that it names, held; or NULL */
};

/* 128-bit FNV-1a of the name and the URL, each with its NUL. Users' tests hold these ids: never
 * change it. */
static const char *task_id(struct arena *arena, const char *job_name, const char *url) {
    __extension__ typedef unsigned __int128 wide;
    const wide prime = (wide)1 << 88 | 0x13B;
    wide hash = (wide)UINT64_C(0x6C62272E07BB0142) << 64 | UINT64_C(0x62B821756295C58D);
    const char *parts[] = {job_name, url};
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        size_t size = strlen(parts[part]) + 1;
        for (size_t i = 0; i < size; i++)
            hash = (hash ^ (unsigned char)parts[part][i]) * prime;
    }
    return arena_format(arena, "%016" PRIx64 "%016" PRIx64, (uint64_t)(hash >> 64), (uint64_t)hash);
}

/* The task that https://wdsmock.test/{id} names, with the id as written or else decoded; or NULL.
 */
static bool find_named_task(struct entry **out, const struct job *job, const char *id) {
    const struct call *call = job->change.call;
    *out = tenant_find(state_of(call), job->tenant, KIND_TASK, id);
    if (*out)
        return true;
    char *decoded = arena_text(call->arena, id);
    if (!decoded)
        return FAIL_NO_MEMORY(call->diag);
    if (url_decode(decoded, span_of(id)))
        *out = tenant_find(state_of(call), job->tenant, KIND_TASK, decoded);
    return true;
}

/* A Match's Attempts are worked out only when its task is read. If they could then be over the
 * limit of one task, they are tried now. */
static bool check_size(const struct entry *task, struct diagnostics *diag) {
    if (entry_most_worked_out(task) <= MAX_TASK_BYTES / task->script.step_count)
        return true;
    struct arena scratch = {0};
    struct fixture worked_out;
    diag->task = task->source->link.key;
    bool ok = entry_read_fixture(&worked_out, task, &scratch, diag);
    diag->task = NULL;
    arena_free(&scratch);
    return ok;
}

static bool start_task(struct job *job, const wds_download_task *task, struct entry **named) {
    const struct call *call = job->change.call;
    int32_t offender;
    if (!*task->url || !unicode_text_fits_xml(task->url, strlen(task->url), &offender))
        return FAIL(call->diag, "a start URL must be text that XML can carry, and not empty");
    bool names_a_task = span_starts_with(span_of(task->url), FIXTURE_URL_PREFIX);
    const char *id = names_a_task ? task->url + strlen(FIXTURE_URL_PREFIX) : NULL;
    if (id && !find_named_task(named, job, id))
        return false;
    if (*named) {
        entry_hold(*named);
        return change_add(&job->change, entry_new_copy(*named, task->id, task->url, call->diag));
    }

    struct entry *match = tenant_find_match(state_of(call), job->tenant, task->url);
    if (id && !match) /* a misspelled id must not pass for a good download */
        return service_fail_not_stored(call, id);
    struct entry *copy = entry_new_copy(match ? match : state_of(call)->default_match, task->id,
                                        task->url, call->diag);
    return change_add(&job->change, copy) && check_size(copy, call->diag);
}

static bool start_tasks(struct job *job, const struct list *tasks) {
    struct diagnostics *diag = job->change.call->diag;
    bool ok = true;
    diagnostics_enter(diag, "StartUrls");
    for (size_t i = 0; ok && i < tasks->count; i++) {
        diagnostics_enter_index(diag, i);
        ok = start_task(job, tasks->items[i], &job->named_tasks[i]);
        diagnostics_leave(diag);
    }
    diagnostics_leave(diag);
    ok = change_end(&job->change, ok);

    /* A task that was copied need not be polled itself: the copy has its Expect. */
    for (size_t i = 0; i < tasks->count; i++) {
        if (ok && job->named_tasks[i])
            job->named_tasks[i]->was_used = true;
        entry_release(job->named_tasks[i]);
    }
    return ok;
}

bool service_start_job(struct list *tasks, const struct call *call,
                       const struct job_config *config) {
    size_t count = config->start_urls.count;
    if (count == 0)
        return FAIL_AT(call->diag, "StartUrls", "needs at least one URL");
    if (count > MAX_START_URLS)
        return FAIL_AS(call->diag, CAUSE_TOO_LARGE, "%zu StartUrls are over the limit of %d", count,
                       MAX_START_URLS);
    struct arena *arena = call->arena;
    struct job job = {.change = {.call = call, .job = config->job_name ? config->job_name : ""},
                      .tenant = service_view_tenant(call),
                      .named_tasks = arena_array(arena, count, sizeof(void *))};
    wds_download_task *started = arena_array(arena, count, sizeof *started);
    *tasks = (struct list){arena_array(arena, count, sizeof(void *)), count};
    for (size_t i = 0; i < count && !arena->failed; i++) {
        started[i].url = config->start_urls.items[i];
        started[i].id = task_id(arena, job.change.job, started[i].url);
        tasks->items[i] = &started[i];
    }
    if (arena->failed)
        return FAIL_NO_MEMORY(call->diag);
    return start_tasks(&job, tasks);
}
