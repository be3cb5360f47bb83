/* check-client and check-poller: each runs the user's command for each of its cases. */
#ifndef SERVER_GRADING_GRADING_H
#define SERVER_GRADING_GRADING_H

#include "server/wdsmock.h"
#include "util/text/span.h"

struct grading_options {
    struct strings command;
    struct strings skipped; /* the names of cases */
    double timeout_sec;     /* of one case; 0 for the default */
    int port;               /* of check-client's one server; 0 for any */
    bool is_pascal, denies_warnings;
    const char *junit; /* a path, or NULL */
};

/* These two return the program's exit code. */
int grading_check_client(const struct grading_options *options);
int grading_check_poller(const struct grading_options *options);

/* For a command that has failed: says that the keys were camelCase, if it got any JSON. */
void grading_hint_at_json_case(const wdsmock *mock);

#endif
