/* Scripts, clocks and globs. They take the time as an argument, so nothing here sleeps. */
#include "tests/support/testing.h"

#include "server/rules/clock.h"
#include "server/rules/glob.h"
#include "server/rules/script.h"

#define SEC WDS_TICKS_PER_SEC

static void a_step_lasts_its_polls_or_its_seconds(void **state) {
    const struct step_plan plans[] = {{.polls = 2},
                                      {.polls = NOT_SET, .seconds = 30},
                                      {.polls = NOT_SET, .seconds = 5},
                                      {.polls = 1}};
    /* However late a poll comes, no step is skipped: its seconds count from its first poll. */
    const struct {
        wds_date time;
        size_t step;
    } polls[] = {{0, 0},         {0, 0},         {100 * SEC, 1}, {130 * SEC - 1, 1},
                 {900 * SEC, 2}, {905 * SEC, 3}, {905 * SEC, 3}, {9000 * SEC, 3}};
    const struct script script = {plans, COUNT_OF(plans)};
    struct script_position position = {0};
    for (size_t i = 0; i < COUNT_OF(polls); i++) {
        assert_int_equal(script_peek(&position, &script, polls[i].time), polls[i].step);
        assert_int_equal(script_poll(&position, &script, polls[i].time), polls[i].step);
    }
}

static void a_clock_freezes_advances_and_runs_on(void **state) {
    struct clock clock = {0};
    assert_int_equal(clock_read(&clock, 5 * SEC), 5 * SEC);
    clock_set_frozen(&clock, true, 10 * SEC);
    assert_int_equal(clock_read(&clock, 50 * SEC), 10 * SEC);
    clock_advance(&clock, 1.5, 60 * SEC);
    clock_set_frozen(&clock, false, 70 * SEC);
    assert_int_equal(clock_read(&clock, 71 * SEC), 12.5 * SEC);
}

static void globs_fit_whole_urls(void **state) {
    assert_true(glob_fits("https://*.example.com/private/*", "https://a.example.com/private/x/y"));
    assert_false(glob_fits("https://*.example.com/private/*", "https://example.com/private/x"));
    assert_true(glob_fits("http://[::1]/?", "http://[::1]/é"));
    assert_false(glob_fits("*.png", "https://example.com/a.png?x"));
    assert_false(
        glob_fits("*a*a*a*a*a*a*a*a*a*a*b", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"));
}

static void random_text(char *out, size_t most, const char *letters, unsigned *seed) {
    size_t length = 1 + rand_r(seed) % most;
    for (size_t i = 0; i < length; i++)
        out[i] = letters[rand_r(seed) % strlen(letters)];
    out[length] = '\0';
}

static bool is_not(const void *hidden, const void *owner) { return owner != hidden; }

static void the_index_finds_the_glob_that_trying_all_would(void **state) {
    enum { GLOBS = 400, TEXTS = 5000, LONGEST = 12 };
    static char patterns[GLOBS][LONGEST + 1];
    static struct indexed_glob globs[GLOBS];
    struct glob_index index = {0};
    unsigned seed = 1;
    for (size_t i = 0; i < GLOBS; i++) {
        do
            random_text(patterns[i], LONGEST, "aabbcc/?*", &seed);
        while (strcspn(patterns[i], "abc/") > 1 || strlen(patterns[i]) < 6); /* else all fit */
        globs[i] = (struct indexed_glob){.pattern = patterns[i], .owner = patterns[i]};
        glob_index_add(&index, &globs[i]);
    }
    for (size_t i = 2; i < GLOBS; i += 3)
        glob_index_remove(&index, &globs[i]);
    size_t found = 0;
    for (size_t t = 0; t < TEXTS; t++) {
        char text[LONGEST + 1];
        random_text(text, LONGEST, "abc/", &seed);
        const char *newest = NULL, *next = NULL;
        for (size_t i = 0; i < GLOBS; i++) {
            if (i % 3 != 2 && glob_fits(patterns[i], text)) {
                next = newest;
                newest = patterns[i];
            }
        }
        assert_ptr_equal(glob_index_find(&index, text, is_not, NULL), newest);
        assert_ptr_equal(glob_index_find(&index, text, is_not, newest), next);
        found += newest != NULL;
    }
    assert_between(found, TEXTS / 10, TEXTS - TEXTS / 10);
    glob_index_free(&index);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_lasts_its_polls_or_its_seconds),
        cmocka_unit_test(a_clock_freezes_advances_and_runs_on),
        cmocka_unit_test(globs_fit_whole_urls),
        cmocka_unit_test(the_index_finds_the_glob_that_trying_all_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
