/* Cases as files, in tests/cases: each input stands beside the output that it must give.
 *
 *   # A comment, between cases.
 *   [kind option] template      starts a section. The option and the template are optional
 *   input => output             a case on one line
 *   first line of the input
 *   second line
 *   => first line of the output
 *   => second line
 *
 * The input is put in place of $() in the template. $(0D0A) is those bytes, and $(3*ab) is ababab.
 * In an output, ... is any text within one line. */
#ifndef TESTS_SUPPORT_CASES_H
#define TESTS_SUPPORT_CASES_H

#include "tests/support/testing.h"

#include "util/text/span.h"

struct test_case {
    const char *option;         /* of its section; may be empty */
    struct span input;          /* a NUL follows it */
    const char *first, *second; /* the input's parts around " | "; without that, second is NULL */
    FILE *out;                  /* for the output; a final line break does not count */
};

struct case_kind {
    const char *name;
    void (*run)(const struct test_case *test);
};

#define CASE_KIND(function)                                                                        \
    { #function, function }

/* Runs every case of the file, and names each that fails. `kinds` ends with a zeroed item. */
void run_cases(const char *file_name, const struct case_kind *kinds);

#endif
