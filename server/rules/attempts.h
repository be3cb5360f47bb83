/* The reference model of a download: works out a step's Attempts as a downloader would. */
#ifndef SERVER_RULES_ATTEMPTS_H
#define SERVER_RULES_ATTEMPTS_H

#include "contract/fixture.h"
#include "server/rules/cookie_jar.h"

/* Gives the task this Url, and turns each step's short form into Result and IntermedResults. */
bool attempts_work_out(struct fixture *task, const char *url, struct arena *arena,
                       struct diagnostics *diag);

/* The same, an attempt at a time. */
struct download {
    struct arena *arena;
    struct cookie_jar *jar;
    const char *next_url;
    wds_date now;
    size_t added_bytes; /* limited, since short Attempts can expand to a huge history */
};

struct download attempts_begin_download(struct arena *arena, const char *url,
                                        struct cookie_jar *jar);
/* Fills in the fields that are not in `given`, and moves the download past the attempt. */
void attempts_work_out_next(struct download *download, wds_download_info *attempt, field_set given);
/* Fails if the history has passed the limit of one task, or memory has run out. */
bool attempts_check_size(const struct download *download, struct diagnostics *diag);

/* Leaves in the jar what a download with this history would. `arena` records any lack of memory. */
void attempts_take_cookies(struct cookie_jar *jar, const wds_status *status, struct arena *arena);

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
