#include "server/state/job_jars.h"

#include "server/rules/attempts.h"
#include "server/state/entry.h"
#include "server/state/tenants.h"

#include <stdlib.h>

struct job_jar *job_jar_new(const char *job, wds_date now, struct diagnostics *diag) {
    struct job_jar *jar = map_new_with_texts(sizeof *jar, &job, 1);
    if (jar)
        *jar = (struct job_jar){.link.key = job, .cookies.has_caps = true, .since = now};
    else
        FAIL_NO_MEMORY(diag);
    return jar;
}

struct refill {
    struct job_jar *jar;
    struct arena scratch;
    struct diagnostics *diag;
};

static bool take_cookies_of(void *context, struct entry *task) {
    struct refill *refill = context;
    wds_status status;
    if (!entry_is_task_of(task, refill->jar->link.key))
        return true;
    arena_clear(&refill->scratch);
    if (!entry_read_last_status(&status, task, &refill->scratch, refill->diag))
        return false;
    attempts_take_cookies(&refill->jar->cookies, &status, &refill->scratch);
    return !refill->scratch.failed;
}

struct job_jar *job_jar_copy(const struct state *state, const struct tenant *tenant,
                             const char *job, wds_date now, struct diagnostics *diag) {
    const struct job_jar *kept = map_find(&tenant->jars, job);
    struct refill refill = {job_jar_new(job, kept ? kept->since : now, diag), .diag = diag};
    bool ok = refill.jar != NULL;
    if (ok && kept)
        cookie_jar_copy(&refill.jar->cookies, &kept->cookies, &refill.scratch);
    else if (ok)
        ok = tenant_each_entry(state, tenant, take_cookies_of, &refill);
    if (refill.scratch.failed)
        ok = FAIL_NO_MEMORY(diag);
    arena_free(&refill.scratch);
    if (ok)
        return refill.jar;
    job_jar_free(refill.jar);
    return NULL;
}

void job_jar_free(void *jar) {
    if (jar)
        cookie_jar_free(&((struct job_jar *)jar)->cookies);
    free(jar);
}

void job_jar_keep(struct tenant *tenant, struct job_jar *jar) {
    job_jar_forget(tenant, jar->link.key);
    map_add(&tenant->jars, &jar->link);
}

void job_jar_forget(struct tenant *tenant, const char *job) {
    struct job_jar *jar = map_find(&tenant->jars, job);
    if (jar)
        map_remove(&tenant->jars, &jar->link);
    job_jar_free(jar);
}
