/* The cases of check-poller, from poller_cases.json. */
#ifndef SERVER_GRADING_POLLER_CASES_H
#define SERVER_GRADING_POLLER_CASES_H

#include "server/fixtures/task_reader.h"
#include "util/diagnostics.h"
#include "util/text/span.h"

/* Each case has one task, which a job for this URL copies. */
#define POLLER_CASE_TASK "page"
#define POLLER_CASE_URL FIXTURE_URL_PREFIX POLLER_CASE_TASK

/* In a case's fixtures, the seconds of a Retry-After. */
#define POLLER_CASE_WAIT "WAIT"

struct poller_case {
    const char *name, *about;
    const char *auth; /* "user:password", or NULL */
    const char *fixtures;
    const char *pascal_fixtures; /* the same, unless a Body spells out JSON keys */
    struct strings ends;         /* the words that a right poller may print */
};

struct poller_cases {
    struct poller_case *items;
    size_t count;
};

bool poller_cases_read(struct poller_cases *out, struct arena *arena, struct diagnostics *diag);
/* With `wait_sec` in place of any POLLER_CASE_WAIT. NULL without memory. */
const char *poller_case_fixtures(const struct poller_case *played, bool is_pascal, int wait_sec,
                                 struct arena *arena);
/* Reports it if the last line of `output` is not one of the case's ends. */
void poller_case_check_end(const struct poller_case *expected, struct span output, int exit_code,
                           struct diagnostics *diag);

#endif
