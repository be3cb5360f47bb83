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
    struct outline *task = outline_new(&(struct fixture){.id = "t", .step_count = 4}, NULL, 0);
    struct script_position position = {0};
    for (size_t i = 0; i < COUNT_OF(plans); i++)
        task->steps[i].plan = plans[i];
    for (size_t i = 0; i < COUNT_OF(polls); i++) {
        assert_int_equal(script_peek(&position, task, polls[i].time), polls[i].step);
        assert_int_equal(script_poll(&position, task, polls[i].time), polls[i].step);
    }
    free(task);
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_lasts_its_polls_or_its_seconds),
        cmocka_unit_test(a_clock_freezes_advances_and_runs_on),
        cmocka_unit_test(globs_fit_whole_urls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
