#include "server/service/starter.h"

#include "server/fixtures/task_reader.h"
#include "server/service/report.h"
#include "server/state/entry.h"
#include "server/state/progress.h"
#include "server/stated_limits.h"
#include "server/web/address.h"

#include <inttypes.h>

static bool open_jar(struct starter *starter, bool keeps_cookies) {
    const struct call *call = starter->change.call;
    struct state *state = state_of(call);
    const char *job = starter->lineage.job;
    lock_acquire(&state->lock);
    wds_date now = tenant_now(state, starter->view.tenant);
    lock_release(&state->lock);
    if (keeps_cookies)
        starter->jar = job_jar_copy(state, starter->view.tenant, job, now, call->diag);
    else
        starter->jar = job_jar_new(job, now, call->diag);
    if (!starter->jar)
        return false;
    if (now - starter->jar->since >=
        starter->downloader.settings->reinit_period_sec * WDS_TICKS_PER_SEC) {
        cookie_jar_free(&starter->jar->cookies);
        starter->jar->since = now;
    }
    starter->downloader.jar = &starter->jar->cookies;
    return true;
}

bool starter_begin(struct starter *starter, const struct call *call, struct lineage lineage,
                   const struct job_settings *settings, bool keeps_cookies) {
    *starter = (struct starter){
        .change.call = call,
        .lineage = lineage,
        .downloader = {.site = &starter->view.site, .settings = settings, .diag = call->diag}};
    tenant_site_init(&starter->view, state_of(call), service_view_tenant(call));
    return !settings->uses_cookies || open_jar(starter, keeps_cookies);
}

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

wds_download_task *starter_name_task(const struct starter *starter, const char *url) {
    const struct call *call = starter->change.call;
    const char *id = task_id(call->arena, starter->lineage.job ? starter->lineage.job : "", url);
    wds_download_task *task = arena_alloc(call->arena, sizeof *task);
    if (!id || !task) {
        FAIL_NO_MEMORY(call->diag);
        return NULL;
    }
    *task = (wds_download_task){.id = id, .url = url};
    return task;
}

static struct entry *find_task(const struct starter *starter, const char *id) {
    return tenant_find(starter->view.state, starter->view.tenant, KIND_TASK, id);
}

struct entry *starter_give_again(const struct starter *starter, const wds_download_task *task) {
    struct entry *entry = find_task(starter, task->id);
    if (!entry || !entry->was_used)
        return entry;
    struct state *state = state_of(starter->change.call);
    lock_acquire(&state->lock);
    struct progress *progress = progress_find(starter->view.tenant, entry);
    if (progress)
        progress->polling.times_given_again++;
    lock_release(&state->lock);
    return entry;
}

/* The task that https://wdsmock.test/{id} names, with the id as written or else decoded; or NULL.
 */
static struct entry *find_named_task(struct starter *starter, const char *id) {
    struct entry *task = find_task(starter, id);
    char *decoded = task ? NULL : arena_text(&starter->scratch, id);
    return decoded && url_decode(decoded, span_of(id)) ? find_task(starter, decoded) : task;
}

/* Takes over the hold on `task`, which is NULL after an error. */
static bool add_entry(struct starter *starter, struct entry *task) {
    if (task)
        starter->size += entry_size(task);
    if (!change_add(&starter->change, task))
        return false;
    if (starter->size > MAX_STARTED_BYTES)
        return FAIL_AS(starter->change.call->diag, CAUSE_TOO_LARGE,
                       "the new tasks are over the limit of %zu MiB in all",
                       MAX_STARTED_BYTES / MIB);
    return true;
}

/* The change holds what this gives. NULL after an error. */
static struct entry *add_copy(struct starter *starter, struct entry *original,
                              const wds_download_task *task) {
    struct diagnostics *diag = starter->change.call->diag;
    struct fixture head = {.id = task->id, .url = task->url, .lineage = starter->lineage};
    struct entry *copy = entry_new_copy(original, &head, diag);
    wds_status status;
    bool ok = add_entry(starter, copy);
    if (ok && starter->jar)
        ok = entry_read_last_status(&status, copy, &starter->scratch, diag) &&
             downloader_take_cookies(&starter->downloader, &status, &starter->scratch);
    return ok ? copy : NULL;
}

static bool copy_named_task(struct starter *starter, struct entry *named,
                            const wds_download_task *task) {
    const struct call *call = starter->change.call;
    field_list_append(call->arena, &starter->copied, named);
    if (call->arena->failed)
        return FAIL_NO_MEMORY(call->diag);
    entry_hold(named);
    return add_copy(starter, named, task) != NULL;
}

/* A Match's Attempts are worked out only when its task is read. If they could then be over the
 * limit of one task, they are tried now. */
static bool copy_match(struct starter *starter, struct entry *match,
                       const wds_download_task *task) {
    struct diagnostics *diag = starter->change.call->diag;
    struct entry *copy = add_copy(starter, match, task);
    if (!copy)
        return false;
    if (entry_most_worked_out(copy) <= MAX_TASK_BYTES / copy->script.step_count)
        return true;
    struct fixture worked_out;
    diag->task = match->link.key;
    bool ok = entry_read_fixture(&worked_out, copy, &starter->scratch, diag);
    diag->task = NULL;
    return ok;
}

static bool keep_warning(struct starter *starter, const wds_download_task *task,
                         const char *message) {
    const struct call *call = starter->change.call;
    struct finding *warning = arena_alloc(call->arena, sizeof *warning);
    if (warning)
        *warning = (struct finding){.rule = RULE_BLOCKED_BY_SETTING,
                                    .task = task->id,
                                    .message = arena_text(call->arena, message)};
    field_list_append(call->arena, &starter->warnings, warning);
    if (call->arena->failed)
        return FAIL_NO_MEMORY(call->diag);
    return true;
}

static bool download(struct starter *starter, const wds_download_task *task) {
    struct downloaded got;
    if (!downloader_get(&got, &starter->downloader, task->url, &starter->scratch))
        return false;
    if (got.blocked && !keep_warning(starter, task, got.blocked))
        return false;
    struct step steps[] = {{.plan = ONE_POLL, .status.state = WDS_STATE_CREATED},
                           {.plan = ONE_POLL, .status.state = WDS_STATE_IN_PROGRESS},
                           {.plan = ONE_POLL, .status = got.status}};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        steps[i].plan.state = steps[i].status.state;
    if (!got.page && got.status.result && got.status.result->is_success)
        steps[COUNT_OF(steps) - 1].content = PAGE_OF_NO_SITE; /* a redirect led there */
    struct fixture fixture = {.scripted = true,
                              .id = task->id,
                              .url = task->url,
                              .lineage = starter->lineage,
                              .expect = NO_EXPECTATION,
                              .steps = steps,
                              .step_count = COUNT_OF(steps)};
    struct entry *entry = entry_new(&fixture, starter->change.call->diag);
    if (entry && got.page)
        entry->page = (struct content_place){entry_hold(got.page), got.response};
    return add_entry(starter, entry);
}

static bool is_on_a_site(struct starter *starter, const char *url) {
    const struct site *site = &starter->view.site;
    const char *normal = address_normalise(&starter->scratch, url);
    const char *host = normal ? address_host(&starter->scratch, normal) : NULL;
    return host && site->has_host(site->context, host);
}

bool starter_add(struct starter *starter, const wds_download_task *task) {
    const struct call *call = starter->change.call;
    arena_clear(&starter->scratch);
    bool names_a_task = span_starts_with(span_of(task->url), FIXTURE_URL_PREFIX);
    const char *id = names_a_task ? task->url + strlen(FIXTURE_URL_PREFIX) : NULL;
    struct entry *named = id ? find_named_task(starter, id) : NULL;
    if (starter->scratch.failed)
        return FAIL_NO_MEMORY(call->diag);

    if (named)
        return copy_named_task(starter, named, task);
    struct entry *match = tenant_find_match(starter->view.state, starter->view.tenant, task->url);
    if (match)
        return copy_match(starter, match, task);
    if (is_on_a_site(starter, task->url))
        return download(starter, task);
    if (starter->scratch.failed)
        return FAIL_NO_MEMORY(call->diag);
    /* A misspelled id must not pass for a good download. But a fixture's page may link anywhere. */
    if (id && !starter->lineage.parent)
        return service_fail_not_stored(call, id);
    return copy_match(starter, state_of(call)->default_match, task);
}

static void keep_jar(struct starter *starter) {
    const struct call *call = starter->change.call;
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    struct tenant *tenant = map_find(&state->tenants, call->tenant);
    lock_release(&state->lock);
    if (tenant) {
        job_jar_keep(tenant, starter->jar);
        starter->jar = NULL;
    }
}

bool starter_end(struct starter *starter, bool keep) {
    bool is_empty =
        layer_count(&starter->change.entries) + layer_count(&starter->change.unwritten) == 0;
    bool is_stored = change_end(&starter->change, keep && !is_empty);
    bool ok = is_empty ? keep : is_stored;
    if (ok && starter->jar)
        keep_jar(starter);
    job_jar_free(starter->jar);
    for (size_t i = 0; ok && i < starter->warnings.count; i++)
        service_log_finding(starter->change.call,
                            *(const struct finding *)starter->warnings.items[i]);
    /* A task that was copied need not be polled itself: the copy has its Expect. */
    for (size_t i = 0; i < starter->copied.count; i++) {
        struct entry *named = (struct entry *)starter->copied.items[i];
        if (ok)
            named->was_used = true;
        entry_release(named);
    }
    downloader_free(&starter->downloader);
    arena_free(&starter->scratch);
    return ok;
}
