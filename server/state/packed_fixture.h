/* The content of a fixture in one allocation, which free() releases. It holds no pointer, so it can
 * be moved. */
#ifndef SERVER_STATE_PACKED_FIXTURE_H
#define SERVER_STATE_PACKED_FIXTURE_H

#include "server/rules/attempts.h"

struct packed_fixture {
    size_t description_at, document_at, content_at, needs_cookie_at; /* 0 for a text that is NULL */
    size_t size;                    /* of the allocation, whose start the offsets count from */
    size_t largest_reply;           /* about how many bytes a poll has to work through, at most */
    struct attempts_bound attempts; /* what working out any one step of a Match adds to that */
    size_t step_offsets[];
};

/* NULL without memory. */
struct packed_fixture *packed_fixture_new(const struct fixture *fixture);
/* Fills in the texts that are of no step, which point into `packed`. */
void packed_fixture_read_texts(const struct packed_fixture *packed, struct fixture *fixture);
/* Fills in all but the plan, and the status's Url and State. Texts point into `packed`. False
 * without memory. */
bool packed_fixture_read_step(const struct packed_fixture *packed, size_t index, struct step *step,
                              struct arena *arena);

#endif
