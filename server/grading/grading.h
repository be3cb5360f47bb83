/* check-client, check-poller and explore: each runs the user's command for each of its cases. */
#ifndef SERVER_GRADING_GRADING_H
#define SERVER_GRADING_GRADING_H

#include "contract/fixture.h"
#include "server/wdsmock.h"
#include "util/diagnostics.h"
#include "util/text/span.h"
#include <jansson.h>

struct grading_options {
    struct strings command;
    struct strings skipped; /* the names of cases */
    double timeout_sec;     /* of one case; 0 for the default */
    int port;               /* of check-client's one server; 0 for any */
    bool is_pascal, denies_warnings;
    const char *junit; /* a path, or NULL */
};

struct explore_options {
    struct grading_options grading; /* whose cases are the faults */
    int jobs;                       /* 0 for the default */
    bool is_thorough;
    rule_set allowed;
    const char *save_folder;     /* or NULL */
    const char *auth;            /* the server's, or NULL */
    const char *db;              /* that the server has an export of, or NULL */
    struct strings server_flags; /* that give `run` the same server, but for these two */
};

/* These three return the program's exit code. The server of the first must be instant. */
int grading_explore(const struct explore_options *options, wdsmock *mock);
int grading_check_client(const struct grading_options *options);
int grading_check_poller(const struct grading_options *options);

/* For a command that has failed: says that the keys were camelCase, if it got any JSON. */
void grading_hint_at_json_case(const wdsmock *mock);

/* compare.c: whether a client's JSON means the same as the status that it was served. */

/* Reports each difference by its path. A key's case and underscores, a date's spelling and extra
 * keys do not matter, and an absent key is null. */
void compare_status(const wds_status *expected, const json_t *got, bool with_url,
                    struct diagnostics *diag);

#endif
