/* Finding what may be a secret where redacting leaves it: in URLs and other headers. Those are not
 * changed, since they are what a fixture is about. */
#ifndef CONTRACT_SECRETS_H
#define CONTRACT_SECRETS_H

#include "contract/wdscontract.h"
#include "util/buffer.h"
#include "util/diagnostics.h"
#include "util/map.h"
#include "util/text/span.h"

/* Set `arena`, which records any lack of memory; the rest starts at zero. */
struct secrets {
    struct arena *arena;
    struct map by_start; /* the values that were redacted */
    struct buffer decoded;
    size_t places;
};

/* Call it for each attempt, before that is redacted. */
void secrets_remember(struct secrets *secrets, const wds_download_info *attempt);
/* Then call this for each. It warns of every place, up to a limit, and never shows a value. */
void secrets_warn(struct secrets *secrets, const wds_download_info *attempt,
                  struct diagnostics *diag);
/* The same for a URL alone. */
void secrets_warn_of_url(struct secrets *secrets, const char *url, struct diagnostics *diag);
void secrets_free(struct secrets *secrets);

/* Whether a header or a parameter of this name, with a value this long, usually holds a secret. */
bool secrets_is_secret_name(struct span name, size_t value_length);

#endif
