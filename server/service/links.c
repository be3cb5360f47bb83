#include "server/service/links.h"

#include "server/service/starter.h"
#include "server/stated_limits.h"
#include "server/web/address.h"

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
    const char *url = address_of_link(scratch, follower->base, value);
    const char *host = url ? address_host(scratch, url) : NULL;
    if (!host) {
        follower->has_unusable_link = true;
        return NULL;
    }
    if (job_settings_follow(follower->settings, host, follower->page_host))
        return job_settings_spelling(follower->settings, url);
    follower->has_refused_host = true;
    return NULL;
}

static bool add_task(struct list *tasks, struct follower *follower, const char *url) {
    const struct call *call = follower->call;
    if (map_find(&follower->seen, url))
        return true;
    struct map_link *seen = arena_alloc(call->arena, sizeof *seen);
    const char *kept_url = arena_text(call->arena, url);
    if (!seen || !kept_url)
        return FAIL_NO_MEMORY(call->diag);
    seen->key = kept_url;
    map_add(&follower->seen, seen);

    const wds_download_task *task = starter_name_task(&follower->starter, kept_url);
    if (!task)
        return false;
    field_list_append(call->arena, tasks, task);
    if (!follower->links->makes_tasks || starter_give_again(&follower->starter, task))
        return true;
    return starter_add(&follower->starter, task);
}

static bool add_tasks(struct list *tasks, struct follower *follower) {
    const struct call *call = follower->call;
    wds_string_list values = follower->links->values;
    size_t base_length = strlen(follower->base);
    size_t bytes = 0;
    for (size_t i = 0; i < values.count; i++)
        bytes += base_length + strlen(values.items[i]);
    if (bytes > MAX_FOUND_BYTES)
        return FAIL_AS(call->diag, CAUSE_TOO_LARGE,
                       "the links, made absolute, are over the limit of %zu MiB",
                       MAX_FOUND_BYTES / MIB);

    struct arena scratch = {0};
    bool ok = true;
    *tasks = (struct list){arena_alloc(call->arena, 0), 0};
    for (size_t i = 0; ok && i < values.count && !scratch.failed; i++) {
        arena_clear(&scratch);
        const char *url = target_of(follower, values.items[i], &scratch);
        if (url)
            ok = add_task(tasks, follower, url);
    }
    if (ok && (scratch.failed || call->arena->failed))
        ok = FAIL_NO_MEMORY(call->diag);
    arena_free(&scratch);
    return ok;
}

static bool follow(struct list *tasks, const struct call *call, const struct links *links,
                   const struct job_settings *settings) {
    const struct task *parent = links->parent;
    const char *final_url = links->status->result ? links->status->result->url : parent->url;
    const char *base = links->base ? address_of_link(call->arena, final_url, links->base) : NULL;
    const char *page_host = address_host(call->arena, final_url);
    struct follower follower = {.call = call,
                                .links = links,
                                .settings = settings,
                                .base = base ? base : final_url,
                                .page_host = page_host ? page_host : ""};
    struct lineage lineage = {.job = parent->entry->lineage.job, .parent = parent->id};
    bool ok = starter_begin(&follower.starter, call, lineage, settings, true) &&
              add_tasks(tasks, &follower);
    ok = starter_end(&follower.starter, ok);
    map_free(&follower.seen, NULL);
    if (follower.has_refused_host && links->makes_tasks)
        service_remark(call, parent->id, "CrossDomainAccess left links out");
    if (follower.has_unusable_link && links->makes_tasks)
        service_remark(call, parent->id, "some links are not http");
    return ok;
}

bool links_follow(struct list *tasks, const struct call *call, const struct links *links) {
    const struct state *state = state_of(call);
    const char *name = links->parent->entry->lineage.job;
    const struct entry *job =
        name ? tenant_find(state, service_view_tenant(call), KIND_JOB, name) : NULL;
    if (follow(tasks, call, links, job ? job->as_job->settings : state->default_settings))
        return true;
    /* What is too large here is the page's doing, not the request's. */
    if (call->diag->cause == CAUSE_TOO_LARGE)
        call->diag->cause = CAUSE_UNPROCESSABLE;
    return false;
}
