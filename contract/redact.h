/* Taking credentials out of an attempt that was seen in real traffic. */
#ifndef CONTRACT_REDACT_H
#define CONTRACT_REDACT_H

#include "contract/wdscontract.h"
#include "util/arena.h"

/* Replaces the values of cookies, in headers too, and of Authorization headers. The attempt and its
 * lists must be writable memory of `arena`, which records any lack of memory. */
void redact_attempt(const wds_download_info *attempt, struct arena *arena);

#endif
