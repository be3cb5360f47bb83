/* The six states of a download task. */
#ifndef CONTRACT_STATES_H
#define CONTRACT_STATES_H

#include "contract/wdscontract.h"
#include "util/text/span.h"

enum { STATE_COUNT = 6 };

#define STATE_NAMES                                                                                \
    "Created, InProgress, Handled, AccessDeniedForRobots, AllRequestGatesExhausted or Deleted"

extern const struct state_info {
    const char *name;
    wds_state state;
    bool terminal;
} state_table[STATE_COUNT];

/* By its name in any case, or by its number. */
bool state_parse(wds_state *out, struct span text);
bool state_from_number(wds_state *out, int64_t number);

#endif
