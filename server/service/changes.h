/* A change to what a tenant sees, made in its turn; in that of ALL_TENANTS, it seeds the base set.
 * It is written as it is gathered, then committed, and then shown at once. Until then it can be
 * given up, and leaves no trace. For this folder only. */
#ifndef SERVER_SERVICE_CHANGES_H
#define SERVER_SERVICE_CHANGES_H

#include "server/service/cluster/members.h"
#include "server/service/service_internal.h"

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

#endif
