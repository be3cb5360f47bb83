/* A run of named checks, as lines on stdout and as a JUnit file. */
#ifndef UTIL_PROGRAM_CHECKS_H
#define UTIL_PROGRAM_CHECKS_H

#include "util/buffer.h"
#include "util/diagnostics.h"

/* Set the first four members; the others start at zero. */
struct checks {
    const char *suite;
    const char *junit_path; /* or NULL */
    bool is_quiet;          /* print nothing; only write the JUnit file */
    bool keeps_secrets;
    size_t passed, failed, warned;
    struct buffer cases;

    /* The current check fails if it has an error. Its warnings are shown only then, or in the JUnit
     * file of a quiet run. */
    struct diagnostics diag;
    struct buffer lines, first_error;
    double started;
    bool only_warns; /* set after check_begin: its errors are shown, but fail nothing */
};

struct diagnostics *check_begin(struct checks *checks);
void check_end(struct checks *checks, const char *name_format, ...) PRINTF_LIKE(2, 3);

/* Prints the counts and writes the file. False if it cannot be written. */
bool checks_finish(struct checks *checks);

#endif
