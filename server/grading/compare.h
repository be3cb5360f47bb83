/* Whether a client's JSON means the same as the status that it was served. */
#ifndef SERVER_GRADING_COMPARE_H
#define SERVER_GRADING_COMPARE_H

#include "contract/wdscontract.h"
#include "util/diagnostics.h"

#include <jansson.h>

/* Reports each difference by its path. A key's case and underscores, a date's spelling and extra
 * keys do not matter, and an absent key is null. */
void compare_status(const wds_status *expected, const json_t *got, bool with_url,
                    struct diagnostics *diag);

#endif
