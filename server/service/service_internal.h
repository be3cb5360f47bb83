/* The inside of a service, shared by the files of this folder. */
#ifndef SERVER_SERVICE_SERVICE_INTERNAL_H
#define SERVER_SERVICE_SERVICE_INTERNAL_H

#include "server/fixtures/readers.h"
#include "server/service/cluster/members.h"
#include "server/service/operations.h"
#include "server/state/crawler_progress.h"
#include "server/state/tasks.h"
#include "server/state/tenants.h"

struct service {
    struct state state;
    struct workers *workers;
    struct parsers *parsers;
    struct members *members; /* NULL without a ZooKeeper */
    atomic_bool is_stopping;
    bool keeps_secrets, is_instant;
    struct map idle_connections; /* for the rules of conduct, on the HTTP thread */
    struct loader_paths paths;   /* in the service's own arena */
    struct diagnostics log;      /* only its listener is used */
};

static inline struct state *state_of(const struct call *call) { return &call->service->state; }

static inline bool is_for_base_set(const struct call *call) {
    return strcmp(call->tenant, ALL_TENANTS) == 0;
}

/* The tenant of the call's rows in the database. */
static inline const char *stored_name_of(const struct call *call) {
    return is_for_base_set(call) ? BASE_SET : call->tenant;
}

/* service.c */

/* tenant_view, for a call that has the turn but not the lock. It asserts the turn. */
const struct tenant *service_view_tenant(const struct call *call);
/* In the turn: finds a task, or reports that there is none. */
bool service_find_task(struct task *out, const struct call *call, const char *id);
/* These two report an error, and are false. The second needs the turn, and tells a crawler's item
 * from no task at all. */
bool service_fail_no_task(const struct call *call, const char *id);
bool service_fail_not_stored(const struct call *call, const char *id);

/* tenants.c */

/* With the lock: the call's tenant, made now if it is new. At the limit of live tenants, the
 * longest-idle one that has no changes gives way. NULL after an error. */
struct tenant *service_admit_tenant(const struct call *call);
/* The same for a call that has the turn but not the lock. */
struct tenant *service_get_tenant(const struct call *call);
/* With the lock: the same for a request that was refused, which must not take a live tenant's room,
 * so a new tenant is only provisional. NULL if there is no room even for that. */
struct tenant *service_admit_provisionally(const struct call *call);

/* reports.c */

/* With the lock: copies a tenant's findings, as it is about to go, if the state keeps them. With
 * its turn, this lets go of the lock now and then. */
void service_keep_findings(struct state *state, const struct tenant *tenant, bool has_turn);

/* events.c */

/* With the lock: appends the event of the call's operation, and has it judged with its effects.
 * `tenant` is the call's if that is live and was touched under this hold of the lock; else NULL. */
void service_append_event(const struct call *call, struct tenant *tenant);
/* These two need the turn. They add to the event of the call's operation or, if it has none, have
 * the effect judged now. Its texts are copied; all else must last as long as the call. */
void service_note_effect(const struct call *call, struct effect effect);
void service_note_effect_on_task(const struct call *call, enum effect_kind kind,
                                 struct entry *task);

/* The work of the operations, in the turn. Each fills in the operation's `found`. */

/* new_tasks.c */
bool service_start_job(const struct call *call);

/* What a crawl's selector found on a page. */
struct links {
    const struct task *parent;
    const wds_status *status;        /* the parent's */
    const char *base;                /* the page's <base href>, or NULL */
    const struct encoding *encoding; /* the page's, or NULL */
    wds_string_list values;
};

bool service_follow_links(const struct call *call, const struct links *links);

/* jobs.c: after a start that has succeeded. If it repeats a start URL of the job's latest run, it
 * begins a new run. */
void jobs_note_start(const struct call *call, const char *job);

/* queries.c: a crawl or a scrape. It may set the operation to wait. */
bool service_query(const struct call *call);

/* changes.c: a change to what a tenant sees, made in its turn; in that of ALL_TENANTS, it seeds the
 * base set. It is written as it is gathered, then committed, and then shown at once. Until then it
 * can be given up, and leaves no trace. */

/* Set `call`; the rest starts at zero. */
struct change {
    const struct call *call;
    struct layer entries;
    struct new_members members; /* its crawlers that will join a group on ZooKeeper */
    struct store_change stored;
};

/* Takes over the hold on `entry`, which replaces any earlier one of its id, and writes it. False
 * after an error, or if it is NULL. */
bool change_add(struct change *change, struct entry *entry);
bool change_add_fixture(struct change *change, const struct fixture *fixture);
/* If `keep`, its entries replace those of the same id, whose scripts restart. Frees the change, and
 * returns whether it took effect. */
bool change_end(struct change *change, bool keep);

/* After a test has changed its fixtures: what was refused before may be there now, and the next
 * test may be starting. A change to the base set does this by itself, for every tenant. */
void change_forget_refusals(const struct call *call);

/* In the turn of ALL_TENANTS: shows a change that needs no more writing, and releases what that
 * replaces. The caller frees the change. */
bool change_base_set(const struct call *call, struct base *change);

/* runners.c: the Runner of each crawler of a tenant. Every call needs the turn. */

/* NULL after an error. */
struct entry *runners_find_crawler(const struct call *call, const char *name);
/* The caller releases out->task, whatever this returns. */
bool runners_read_submitted(struct crawler_parts *out, const struct call *call,
                            const struct entry *crawler);

/* The crawler's progress, if its Runner has the document; else NULL. */
struct crawler_progress *runners_find(const struct call *call, const char *name);
/* The same, after giving it the document if need be. NULL after an error. */
struct crawler_progress *runners_start(const struct call *call, const char *name);

/* Makes the next write of a Runner that has work. If that finishes an item, *match is the Match
 * that decided it, held; else NULL. */
bool runners_write(struct entry **match, struct runner *runner, const struct call *call);

/* A dispatcher has written `task`. False if a real Runner would overwrite that; either way, it
 * notes what is lost. `progress` may be NULL. */
bool runners_would_take(const struct call *call, const struct crawler_progress *progress,
                        const json_t *task);
/* These two start a Runner that has just got its document where a real one would, and note what
 * that loses. The first is for a dispatcher's document, which was written as `given`. */
void runners_start_dispatched(const struct call *call, struct crawler_progress *progress,
                              const json_t *given);
void runners_start_backup(const struct call *call, struct crawler_progress *progress);
/* Tells the rules of conduct of a Runner's new batch. */
void runners_note_batch(const struct call *call, const struct crawler_progress *progress);

#endif
