/* Taking credentials out of an attempt that was seen in real traffic. */
#ifndef CONTRACT_REDACT_H
#define CONTRACT_REDACT_H

#include "contract/wdscontract.h"
#include "util/arena.h"

#define REDACTED "redacted"

/* Replaces the values of cookies, in headers too, and of Authorization headers. The attempt and its
 * lists must be writable memory of `arena`, which records any lack of memory. */
void redact_attempt(const wds_download_info *attempt, struct arena *arena);
/* The same for one value of a header; `value` itself if it is no secret. */
const char *redact_header_value(const char *name, const char *value, struct arena *arena);

#endif
