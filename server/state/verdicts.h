/* A tenant's findings: those in its log, and those that its counters show. Every call needs the
 * lock. */
#ifndef SERVER_STATE_VERDICTS_H
#define SERVER_STATE_VERDICTS_H

#include "server/state/state.h"

/* As verdicts_report, for a tenant that has no changes. It holds on to the lock. */
void verdicts_report_unchanged(const struct state *state, const struct tenant *tenant,
                               struct finding_sink sink);

/* These two also need the turn, and let go of the lock now and then. */
/* All findings about the tenant's own requests and tasks. */
void verdicts_report(struct state *state, const struct tenant *tenant, struct finding_sink sink);
/* The tasks of the base set that `tenant`, whose name is `name`, sees and nobody has used. */
void verdicts_report_base_set(struct state *state, const struct tenant *tenant, const char *name,
                              struct finding_sink sink);

#endif
