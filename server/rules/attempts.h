/* The reference model of a download: works out a step's Attempts as a downloader would. */
#ifndef SERVER_RULES_ATTEMPTS_H
#define SERVER_RULES_ATTEMPTS_H

#include "contract/fixture.h"
#include "util/arena.h"
#include "util/diagnostics.h"

/* Gives the task this Url, and turns each step's short form into Result and IntermedResults. */
bool attempts_work_out(struct fixture *task, const char *url, struct arena *arena,
                       struct diagnostics *diag);

/* Working out a step adds at most `fixed` bytes, and `per_url_byte` for each byte of the URL. */
struct attempts_bound {
    size_t fixed, per_url_byte;
};
/* Raises the bound, if need be, to hold for this step too. */
void attempts_raise_bound(struct attempts_bound *bound, const struct step *step);

/* Splits a whole history: in state Handled the last attempt is Result, the others IntermedResults;
 * in any other state all are IntermedResults. */
void attempts_into_status(wds_status *status, wds_download_info_list attempts);

#endif
