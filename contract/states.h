/* The six states of a download task. */
#ifndef CONTRACT_STATES_H
#define CONTRACT_STATES_H

#include "contract/wdscontract.h"
#include "util/text/span.h"

#define STATE_NAMES                                                                                \
    "Created, InProgress, Handled, AccessDeniedForRobots, AllRequestGatesExhausted or Deleted"

/* By its name in any case, or by its number. */
bool state_parse(wds_state *out, struct span text);
bool state_from_number(wds_state *out, int64_t number);

#endif
