/* An item of a crawler's batch, as a struct task. It is Created before its turn, InProgress during
 * it, and afterwards has the outcome of the Match that fits its URL. Every call needs the tenant's
 * turn. */
#ifndef SERVER_STATE_CRAWLER_ITEM_H
#define SERVER_STATE_CRAWLER_ITEM_H

#include "server/state/task.h"

/* `id` is borrowed. */
struct task crawler_item_of(const struct state *state, const struct tenant *tenant,
                            struct entry *crawler, size_t index, const char *id);

/* The Match that would decide the outcome of this URL now. It has a status step. */
struct entry *crawler_item_choose_match(const struct state *state, const struct tenant *tenant,
                                        const char *url);
/* That Match's last status step. */
bool crawler_item_read_outcome(struct step *out, const struct entry *match, const char *url,
                               struct arena *arena, struct diagnostics *diag);

#endif
