/* Makes every test program run only the tests that match TEST_FILTER, which tests/run.py sets. */
#include "tests/support/testing.h"

__attribute__((constructor)) static void apply_test_filter(void) {
    const char *pattern = getenv("TEST_FILTER");
    if (pattern)
        cmocka_set_test_filter(pattern);
}
