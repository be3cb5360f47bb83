/* Reading and removing one fixture: a task, a Match, a page or a Route. Both calls need the turn.
 */
#ifndef SERVER_SERVICE_FIXTURES_H
#define SERVER_SERVICE_FIXTURES_H

#include "server/service/service.h"

/* A page's id may be spelled in any way that its "Page" may. */
bool service_read_fixture(struct fixture *out, const struct call *call, enum fixture_kind kind,
                          const char *id);
/* One of the base set is only hidden from the tenant. In the turn of ALL_TENANTS, this removes one
 * that was seeded into the base set. */
bool service_remove_fixture(const struct call *call, enum fixture_kind kind, const char *id);

#endif
