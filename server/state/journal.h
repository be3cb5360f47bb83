/* The newest requests of all tenants, in a ring. No count or finding depends on it. A zeroed
 * journal is empty. */
#ifndef SERVER_STATE_JOURNAL_H
#define SERVER_STATE_JOURNAL_H

#include "server/rules/outcome.h"

struct journal {
    struct journal_slot *slots;
    uint64_t count; /* of all requests ever added, which are indexed from 0 */
};

/* Copies the texts, and returns a mark for this request. Without memory, the request is only left
 * out, and the mark is 0. */
uint64_t journal_add(struct journal *journal, uint64_t tenant_serial,
                     const struct logged_request *request);
/* Notes that the reply was never sent, if the journal still holds the request. */
void journal_note_unsent(struct journal *journal, uint64_t mark);
/* The index of the oldest request that it still holds. */
uint64_t journal_oldest(const struct journal *journal);
/* False if that request is another tenant's, or is no longer held. Its texts last until the next
 * journal_add. */
bool journal_read(struct logged_request *out, const struct journal *journal, uint64_t index,
                  uint64_t tenant_serial);
void journal_free(struct journal *journal);

#endif
