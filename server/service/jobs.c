#include "server/service/jobs.h"

#include "server/fixtures/job_reader.h"
#include "server/service/service_internal.h"
#include "server/state/entry.h"
#include "util/json/emit.h"

struct counted_job {
    struct map_link link;
    struct job_summary summary;
};

struct census {
    struct arena *arena;
    struct map jobs; /* of struct counted_job */
    struct list *listed;
};

static bool list_job(void *context, struct entry *entry) {
    struct census *census = context;
    if (entry->kind != KIND_JOB)
        return true;
    struct counted_job *job = arena_alloc(census->arena, sizeof *job);
    if (!job)
        return false;
    job->link.key = entry->link.key;
    job->summary = (struct job_summary){entry->link.key, entry->as_job->starts, 0};
    map_add(&census->jobs, &job->link);
    field_list_append(census->arena, census->listed, &job->summary);
    return true;
}

static bool count_task(void *context, struct entry *entry) {
    const struct census *census = context;
    struct counted_job *job =
        entry->lineage.job ? map_find(&census->jobs, entry->lineage.job) : NULL;
    if (job)
        job->summary.task_count++;
    return true;
}

bool service_list_jobs(struct list *out, const struct call *call) {
    const struct tenant *tenant = service_view_tenant(call);
    struct census census = {.arena = call->arena, .listed = out};
    *out = (struct list){0};
    tenant_each_entry(state_of(call), tenant, list_job, &census);
    tenant_each_entry(state_of(call), tenant, count_task, &census);
    map_free(&census.jobs, NULL);
    if (call->arena->failed)
        return FAIL_NO_MEMORY(call->diag);
    return true;
}

static bool count_if_of_job(void *context, struct entry *entry) {
    struct job_summary *job = context;
    if (entry_is_task_of(entry, job->name))
        job->task_count++;
    return true;
}

bool service_look_at_job(struct job_summary *out, const char **config, const struct call *call,
                         const char *name) {
    const struct entry *job =
        tenant_find(state_of(call), service_view_tenant(call), KIND_JOB, name);
    if (!job)
        return FAIL_AS(call->diag, CAUSE_NOT_FOUND, "there is no job \"%.200s\" in tenant \"%s\"",
                       name, call->tenant);
    *out = (struct job_summary){name, job->as_job->starts, 0};
    tenant_each_entry(state_of(call), service_view_tenant(call), count_if_of_job, out);

    struct fixture stored;
    struct job_parts parts = {0};
    bool ok = entry_read_fixture(&stored, job, call->arena, call->diag) &&
              job_reader_read_stored(&parts, stored.document, call->arena, call->diag);
    *config = ok ? emit_tree_as_text(call->arena, parts.config) : NULL;
    json_decref(parts.config);
    if (ok && !*config)
        return FAIL_NO_MEMORY(call->diag);
    return ok;
}
