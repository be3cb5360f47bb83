/* Making a job's tasks, of a start's URLs or of a crawl's links. Nothing is ever fetched. */
#include "server/fixtures/readers.h"
#include "server/service/service_internal.h"
#include "server/state/entry.h"
#include "server/stated_limits.h"
#include "server/web/address.h"
#include "server/web/downloader.h"
#include "util/text/unicode.h"

#include <inttypes.h>

/* The tasks that one start or crawl makes, as one change. It must stay where it is. */
struct starter {
    struct change change;
    struct lineage lineage; /* of each new task */
    struct tenant_site view;
    struct downloader downloader;
    struct job_jar *jar;   /* a copy, until the change takes effect; NULL without UseCookies */
    struct list copied;    /* the entries that URLs named, each held */
    size_t effects_before; /* of the operation; those after them count only with the change */
    struct arena scratch;
    size_t size;
};

static bool open_jar(struct starter *starter, bool keeps_cookies) {
    const struct call *call = starter->change.call;
    struct state *state = state_of(call);
    const char *job = starter->lineage.job;
    lock_acquire(&state->lock);
    wds_date now = tenant_now(state, starter->view.tenant);
    lock_release(&state->lock);
    if (keeps_cookies)
        starter->jar = tenant_copy_jar(state, starter->view.tenant, job, now, call->diag);
    else
        starter->jar = tenant_new_jar(job, now, call->diag);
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

/* starter_end must follow, whatever this returns. Without `keeps_cookies`, the jar starts empty. */
static bool starter_begin(struct starter *starter, const struct call *call, struct lineage lineage,
                          const struct job_settings *settings, bool keeps_cookies) {
    *starter = (struct starter){
        .change.call = call,
        .lineage = lineage,
        .effects_before = call->operation->effects.count,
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

/* Lists the job's task for this URL, which need not exist yet. NULL without memory. */
static wds_download_task *list_task(const struct starter *starter, const char *url) {
    const struct call *call = starter->change.call;
    const char *id = task_id(call->arena, starter->lineage.job ? starter->lineage.job : "", url);
    wds_download_task *task = arena_alloc(call->arena, sizeof *task);
    field_list_append(call->arena, &call->operation->found, task);
    if (call->arena->failed) {
        FAIL_NO_MEMORY(call->diag);
        return NULL;
    }
    *task = (wds_download_task){.id = id, .url = url};
    return task;
}

static struct entry *find_task(const struct starter *starter, const char *id) {
    return tenant_find(starter->view.state, starter->view.tenant, KIND_TASK, id);
}

/* Whether the job has the task already. If so, that is noted as this effect. */
static bool give_again(const struct starter *starter, const wds_download_task *task,
                       enum effect_kind effect) {
    struct entry *entry = find_task(starter, task->id);
    if (entry)
        service_note_effect_on_task(starter->change.call, effect, entry);
    return entry != NULL;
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
        starter->size += task->size;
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

/* The steps of the page, or else the default ones, and then the download. A page's last step ends
 * the task in place of the download if it is a terminal state. False without memory. */
static bool script_download(struct fixture *task, const struct downloaded *got, bool is_instant,
                            struct arena *arena) {
    static const struct step usual[] = {
        {.plan = {.state = WDS_STATE_CREATED, .polls = 1, .cut_after_bytes = NOT_SET},
         .status.state = WDS_STATE_CREATED},
        {.plan = {.state = WDS_STATE_IN_PROGRESS, .polls = 1, .cut_after_bytes = NOT_SET},
         .status.state = WDS_STATE_IN_PROGRESS}};
    const struct fixture *page = got->scripted_page;
    size_t usual_count = is_instant ? 0 : COUNT_OF(usual);
    size_t count = page ? page->task_step_count : usual_count;
    task->steps = arena_array(arena, count + 1, sizeof *task->steps);
    if (!task->steps)
        return false;
    memcpy(task->steps, page ? page->task_steps : usual, count * sizeof *task->steps);
    task->step_count = count;
    if (page)
        task->expect = page->expect;
    if (count && script_tells_the_end(&task->steps[count - 1].plan))
        return true;
    struct step *last = &task->steps[task->step_count++];
    *last = (struct step){.plan = ONE_POLL, .status = got->status, .content = got->content};
    last->plan.state = got->status.state;
    return true;
}

static bool download(struct starter *starter, const wds_download_task *task) {
    struct downloaded got;
    if (!downloader_get(&got, &starter->downloader, task->url, &starter->scratch))
        return false;
    if (got.blocked)
        service_note_effect(starter->change.call,
                            (struct effect){EFFECT_DOWNLOAD_BLOCKED,
                                            {task->id, task->url, .job = starter->lineage.job},
                                            .text = got.blocked});
    struct fixture fixture = {.scripted = true,
                              .id = task->id,
                              .url = task->url,
                              .lineage = starter->lineage,
                              .description = got.denial ? got.denial : got.blocked,
                              .expect = NO_EXPECTATION};
    if (!script_download(&fixture, &got, starter->change.call->service->is_instant,
                         &starter->scratch))
        return FAIL_NO_MEMORY(starter->change.call->diag);
    struct entry *entry = entry_new(&fixture, starter->change.call->diag);
    if (entry && got.page)
        entry->page = (struct content_place){entry_hold(got.page), got.response};
    return add_entry(starter, entry);
}

static bool is_on_a_site(struct starter *starter, const char *url) {
    const struct site *site = &starter->view.site;
    const char *host = address_host(&starter->scratch, address_normalise(&starter->scratch, url));
    return host && site->has_host(site->context, host);
}

/* Makes the task, in place of any of that id. */
static bool starter_add(struct starter *starter, const wds_download_task *task) {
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

/* As change_end, but a change that is empty succeeds without being stored. */
static bool starter_end(struct starter *starter, bool keep) {
    bool is_empty = layer_count(&starter->change.entries) == 0;
    bool is_stored = change_end(&starter->change, keep && !is_empty);
    bool ok = is_empty ? keep : is_stored;
    struct tenant *tenant = ok && starter->jar ? service_get_tenant(starter->change.call) : NULL;
    if (tenant)
        tenant_keep_jar(tenant, starter->jar);
    else
        tenant_free_jar(starter->jar);
    if (!ok)
        starter->change.call->operation->effects.count = starter->effects_before;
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

struct start {
    const struct call *call;
    const char *name;
    wds_string_list urls;
    struct diagnostics problems; /* of the JobConfig, which do not stop the start */
    bool earlier_start_used_cookies;
    struct starter starter;
};

static void note_problem(void *context, bool is_warning, const char *line) {
    (void)is_warning;
    struct start *start = context;
    if (start->problems.count <= MAX_TENANT_FINDINGS)
        service_note_effect(
            start->call, (struct effect){EFFECT_CONFIG_IGNORED, .text = line, .name = start->name});
}

/* The job as it will be after this start; NULL after an error. */
static struct entry *new_job(struct start *start, struct span body) {
    const struct call *call = start->call;
    json_t *sent = job_config_parse(body, call->diag);
    if (!sent)
        return NULL;
    const struct entry *earlier =
        tenant_find(state_of(call), service_view_tenant(call), KIND_JOB, start->name);
    int32_t starts = earlier ? earlier->as_job->starts : 0;
    start->earlier_start_used_cookies = earlier && earlier->as_job->settings->uses_cookies;
    struct job_parts parts = {.name = start->name,
                              .starts = starts < INT32_MAX ? starts + 1 : starts,
                              .config = job_config_tidy(sent, KEEP_BAD_SETTINGS, &start->problems)};
    json_decref(sent);
    struct fixture fixture;
    struct entry *job = NULL;
    if (!parts.config ||
        (!call->service->keeps_secrets && !job_config_redact_passwords(parts.config)))
        FAIL_NO_MEMORY(call->diag);
    else if (job_reader_make_fixture(&fixture, &parts, call->arena, call->diag))
        job = entry_new(&fixture, call->diag);
    json_decref(parts.config);
    return job;
}

static bool remove_if_of_job(void *context, struct entry *entry) {
    struct start *start = context;
    struct starter *starter = &start->starter;
    if (!entry_is_task_of(entry, starter->lineage.job))
        return true;
    service_note_effect_on_task(start->call, EFFECT_TASK_REMOVED, entry);
    return change_add(&starter->change, entry_new_removal(entry, starter->change.call->diag));
}

static void check_is_absolute(struct start *start, size_t index) {
    struct arena scratch = {0};
    const char *url = start->urls.items[index];
    if (!address_normalise(&scratch, url) && !scratch.failed)
        FAIL(&start->problems, "$.StartUrls[%zu]: \"%.200s\" is not an absolute http or https URL",
             index, url);
    arena_free(&scratch);
}

static bool start_url(struct start *start, size_t index) {
    struct starter *starter = &start->starter;
    const struct call *call = start->call;
    const char *url = start->urls.items[index];
    int32_t offender;
    if (!*url || !unicode_text_fits_xml(url, strlen(url), &offender))
        return FAIL(call->diag, "a start URL must be text that XML can carry, and not empty");
    check_is_absolute(start, index);
    const wds_download_task *task = list_task(starter, url);
    if (!task)
        return false;
    enum restart_mode restart = starter->downloader.settings->restart;
    enum effect_kind effect =
        restart == RESTART_NOT_GIVEN ? EFFECT_TASK_CONTINUED : EFFECT_TASK_GIVEN_AGAIN;
    if (restart != RESTART_FROM_SCRATCH && give_again(starter, task, effect))
        return true;
    return starter_add(starter, task);
}

static bool start_urls(struct start *start) {
    struct diagnostics *diag = start->call->diag;
    bool ok = true;
    diagnostics_enter(diag, "StartUrls");
    for (size_t i = 0; ok && i < start->urls.count; i++) {
        diagnostics_enter_index(diag, i);
        ok = start_url(start, i);
        diagnostics_leave(diag);
    }
    diagnostics_leave(diag);
    return ok;
}

/* Takes over the hold on `job`. */
static bool start_job(struct start *start, struct entry *job) {
    const struct call *call = start->call;
    const struct job_settings *settings = job->as_job->settings;
    struct starter *starter = &start->starter;
    bool keeps_cookies =
        start->earlier_start_used_cookies && settings->restart != RESTART_FROM_SCRATCH;
    bool ok =
        starter_begin(starter, call, (struct lineage){.job = start->name}, settings, keeps_cookies);
    ok = change_add(&starter->change, job) && ok;
    if (ok && settings->restart == RESTART_FROM_SCRATCH)
        ok = tenant_each_entry(state_of(call), service_view_tenant(call), remove_if_of_job, start);
    if (ok)
        ok = start_urls(start);
    return starter_end(starter, ok);
}

bool service_start_job(const struct call *call) {
    struct operation *op = call->operation;
    const struct job_config *config = op->input.job;
    size_t count = config->start_urls.count;
    if (count == 0)
        return FAIL_AT(call->diag, "StartUrls", "needs at least one URL");
    if (count > MAX_START_URLS)
        return FAIL_AS(call->diag, CAUSE_TOO_LARGE, "%zu StartUrls are over the limit of %d", count,
                       MAX_START_URLS);

    struct start start = {.call = call,
                          .name = config->job_name ? config->job_name : "",
                          .urls = config->start_urls,
                          .problems = {.listener = note_problem, .context = &start}};
    struct entry *job = new_job(&start, op->input.body);
    if (!job || !start_job(&start, job)) {
        op->effects.count = 0;
        return false;
    }
    jobs_note_start(call, start.name);
    if (op->found.count == 1)
        op->event.task = ((const wds_download_task *)op->found.items[0])->id;
    return true;
}

struct follower {
    const struct call *call;
    const struct links *links;
    const struct job_settings *settings;
    const char *base, *page_host;
    struct starter starter;
    struct map seen; /* the URLs so far */
    bool has_refused_host, has_unusable_link;
};

/* Where the value leads, or NULL if that is not to be followed. */
static const char *target_of(struct follower *follower, const char *value, struct arena *scratch) {
    const char *url = address_of_link(scratch, follower->base, value, follower->links->encoding);
    const char *host = address_host(scratch, url);
    if (!host) {
        follower->has_unusable_link = true;
        return NULL;
    }
    if (job_settings_follow(follower->settings, host, follower->page_host))
        return job_settings_spelling(follower->settings, url);
    follower->has_refused_host = true;
    return NULL;
}

static bool add_link(struct follower *follower, const char *url) {
    const struct call *call = follower->call;
    if (map_find(&follower->seen, url))
        return true;
    struct map_link *seen = arena_alloc(call->arena, sizeof *seen);
    const char *kept_url = arena_text(call->arena, url);
    if (!seen || !kept_url)
        return FAIL_NO_MEMORY(call->diag);
    seen->key = kept_url;
    map_add(&follower->seen, seen);

    const wds_download_task *task = list_task(&follower->starter, kept_url);
    if (!task)
        return false;
    if (call->operation->event.only_looks ||
        give_again(&follower->starter, task, EFFECT_TASK_GIVEN_AGAIN))
        return true;
    return starter_add(&follower->starter, task);
}

static bool add_links(struct follower *follower) {
    const struct call *call = follower->call;
    wds_string_list values = follower->links->values;
    size_t base_length = span_of(follower->base).length;
    size_t bytes = 0;
    for (size_t i = 0; i < values.count; i++)
        bytes += base_length + strlen(values.items[i]);
    if (bytes > MAX_FOUND_BYTES)
        return FAIL_AS(call->diag, CAUSE_TOO_LARGE,
                       "the links, made absolute, are over the limit of %zu MiB",
                       MAX_FOUND_BYTES / MIB);

    struct arena scratch = {0};
    bool ok = true;
    call->operation->found = (struct list){arena_alloc(call->arena, 0), 0};
    for (size_t i = 0; ok && i < values.count && !scratch.failed; i++) {
        arena_clear(&scratch);
        const char *url = target_of(follower, values.items[i], &scratch);
        if (url)
            ok = add_link(follower, url);
    }
    if (ok && (scratch.failed || call->arena->failed))
        ok = FAIL_NO_MEMORY(call->diag);
    arena_free(&scratch);
    return ok;
}

static bool follow(const struct call *call, const struct links *links,
                   const struct job_settings *settings) {
    const struct task *parent = links->parent;
    const wds_download_info *result = links->status->result;
    const char *final_url = address_normalise(call->arena, result ? result->url : parent->url);
    const char *base =
        links->base ? address_of_link(call->arena, final_url, links->base, links->encoding) : NULL;
    const char *page_host = address_host(call->arena, final_url);
    struct follower follower = {.call = call,
                                .links = links,
                                .settings = settings,
                                .base = base ? base : final_url,
                                .page_host = page_host ? page_host : ""};
    struct lineage lineage = {.job = parent->entry->lineage.job, .parent = parent->id};
    bool ok =
        starter_begin(&follower.starter, call, lineage, settings, true) && add_links(&follower);
    ok = starter_end(&follower.starter, ok);
    map_free(&follower.seen, NULL);
    if (follower.has_refused_host && !call->operation->event.only_looks)
        service_note_effect(call, (struct effect){.kind = EFFECT_LINKS_OFF_HOST});
    if (follower.has_unusable_link && !call->operation->event.only_looks)
        service_note_effect(call, (struct effect){.kind = EFFECT_LINKS_NOT_HTTP});
    return ok;
}

bool service_follow_links(const struct call *call, const struct links *links) {
    const struct state *state = state_of(call);
    const char *name = links->parent->entry->lineage.job;
    const struct entry *job =
        name ? tenant_find(state, service_view_tenant(call), KIND_JOB, name) : NULL;
    if (follow(call, links, job ? job->as_job->settings : state->default_settings))
        return true;
    /* What is too large here is the page's doing, not the request's. */
    if (call->diag->cause == CAUSE_TOO_LARGE)
        call->diag->cause = CAUSE_UNPROCESSABLE;
    return false;
}
