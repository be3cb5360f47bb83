#include "server/service/jobs.h"

#include "server/fixtures/task_reader.h"
#include "server/rules/glob.h"
#include "server/service/changes.h"
#include "server/service/polls.h"
#include "server/state/tenants.h"
#include "server/stated_limits.h"
#include "util/text/unicode.h"
#include "util/text/url.h"

#include <inttypes.h>

EMBED(default_match, "fixtures/default-match.json");

const struct outline *match_for(const struct world *world, const struct tenant *tenant,
                                const char *url) {
    const struct map *layers[] = {&tenant->changes.of[KIND_MATCH], &world->base.of[KIND_MATCH]};
    for (size_t i = 0; i < COUNT_OF(layers); i++)
        for (const struct map_link *link = layers[i]->last; link; link = link->previous)
            if (glob_fits(link->key, url))
                return (const struct outline *)link;
    return NULL;
}

const char *match_document(const struct outline *match, struct arena *arena,
                           struct diagnostics *diag) {
    struct fixture stored = {.document = default_match};
    return !match || store_load_fixture(&stored, match, arena, diag) ? stored.document : NULL;
}

/* 128-bit FNV-1a of the name, a NUL and the URL. Users' tests hold these ids: never change it. */
static const char *task_id(struct arena *arena, const char *job_name, const char *url) {
    __extension__ typedef unsigned __int128 wide;
    wide hash = (wide)UINT64_C(0x6C62272E07BB0142) << 64 | UINT64_C(0x62B821756295C58D);
    const char *parts[] = {job_name, url};
    for (size_t part = 0; part < COUNT_OF(parts); part++)
        for (size_t i = 0; i == 0 || parts[part][i - 1]; i++)
            hash = (hash ^ (unsigned char)parts[part][i]) * ((wide)1 << 88 | 0x13B);
    return arena_format(arena, "%016" PRIx64 "%016" PRIx64, (uint64_t)(hash >> 64), (uint64_t)hash);
}

static bool copy_for(struct fixture *out, struct change *change, const char *url,
                     struct arena *arena) {
    const struct tenant *tenant = tenant_view(change->world, change->tenant_name);
    const char *id = span_starts_with(span_of(url), FIXTURE_URL_PREFIX)
                         ? url + strlen(FIXTURE_URL_PREFIX)
                         : NULL;
    struct outline *named = id ? tenant_find(change->world, tenant, KIND_TASK, id) : NULL;
    if (id && !named) {
        char *decoded = arena_text(arena, id);
        if (!decoded)
            return FAIL_NO_MEMORY(change->diag);
        if (url_decode(decoded, span_of(id)))
            named = tenant_find(change->world, tenant, KIND_TASK, decoded);
    }
    if (named) {
        bool ok = store_load_fixture(out, named, arena, change->diag);
        out->url = url;
        named->was_used = true; /* its copy answers for its Expect */
        return ok;
    }
    const struct outline *match = match_for(change->world, tenant, url);
    if (id && !match) /* a misspelled id must not pass for a good download */
        return unknown_task(change->tenant_name, id, change->diag);
    const char *document = match_document(match, arena, change->diag);
    return document && task_reader_read_match(out, document, url, arena, change->diag);
}

static bool start_one(struct change *change, const wds_download_task *task) {
    int32_t offender;
    if (!*task->url || !unicode_text_fits_xml(task->url, strlen(task->url), &offender))
        return FAIL(change->diag, "a start URL must be text that XML can carry, and not empty");
    struct arena arena = {0};
    struct fixture fixture;
    bool ok = copy_for(&fixture, change, task->url, &arena);
    fixture.id = task->id;
    ok = ok && change_put(change, &fixture);
    arena_free(&arena);
    return ok;
}

bool job_start(struct list *tasks, struct world *world, const char *tenant,
               const struct job_config *job, struct arena *arena, struct diagnostics *diag) {
    size_t count = job->start_urls.count;
    if (count == 0)
        return FAIL_AT(diag, "StartUrls", "needs at least one URL");
    if (count > MAX_START_URLS)
        return FAIL_AS(diag, CAUSE_TOO_LARGE, "%zu StartUrls are over the limit of %d", count,
                       MAX_START_URLS);
    wds_download_task *started = arena_array(arena, count, sizeof *started);
    *tasks = (struct list){arena_array(arena, count, sizeof(void *)), count};
    for (size_t i = 0; i < count && !arena->failed; i++) {
        started[i].url = job->start_urls.items[i];
        started[i].id = task_id(arena, job->job_name ? job->job_name : "", started[i].url);
        tasks->items[i] = &started[i];
    }
    struct change change;
    if (arena->failed)
        return FAIL_NO_MEMORY(diag);
    if (!change_begin(&change, world, tenant, diag))
        return false;
    bool ok = true;
    diagnostics_enter(diag, "StartUrls");
    for (size_t i = 0; ok && i < count; i++) {
        diagnostics_enter_index(diag, i);
        ok = start_one(&change, &started[i]);
        diagnostics_leave(diag);
    }
    diagnostics_leave(diag);
    return change_end(&change, ok);
}
