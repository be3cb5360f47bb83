/* Taking the secrets out of attempts that were seen in real traffic, before they become fixtures.
 */
#ifndef CONTRACT_TRAFFIC_H
#define CONTRACT_TRAFFIC_H

#include "contract/wdscontract.h"
#include "util/diagnostics.h"
#include "util/map.h"
#include "util/text/span.h"

/* Set the first two members; the others start at zero. */
struct traffic {
    struct arena *arena; /* it records any lack of memory */
    bool keeps_urls;     /* as a site must, since they are where its pages are */
    struct map by_start; /* the values of cookies and of Authorization headers */
    struct buffer decoded;
    size_t warnings;
};

/* Call it for every attempt, before any is masked. */
void traffic_remember(struct traffic *traffic, const wds_download_info *attempt);
/* Masks the attempt, whose lists must be writable. Then it warns of each place that may still hold
 * a secret, up to a limit, and never shows a value. */
void traffic_mask(struct traffic *traffic, wds_download_info *attempt, struct diagnostics *diag);
/* The same for a URL alone. */
const char *traffic_mask_url(struct traffic *traffic, const char *url, struct diagnostics *diag);
void traffic_free(struct traffic *traffic);

#endif
