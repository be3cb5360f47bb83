/* The edges of scripts, clocks and globs. test_scenario.c has their ordinary use. */
#include "tests/support/testing.h"

#include "contract/records.h"
#include "contract/text/dates.h"
#include "server/rules/clock.h"
#include "server/rules/glob.h"
#include "server/rules/script.h"

#define SEC WDS_TICKS_PER_SEC

static void a_timed_step_ends_at_its_last_tick(void **state) {
    const struct step_plan plans[] = {{.polls = NOT_SET, .seconds = 30},
                                      {.polls = 2, .seconds = 9},
                                      {.polls = NOT_SET, .seconds = 5}};
    const struct script script = {plans, COUNT_OF(plans)};
    static const struct {
        struct script_position position;
        wds_date now;
        size_t step;
        double seconds_left;
    } cases[] = {
        {{0, 0, 0}, 0, 0, 0},
        {{0, 0, 0}, 100 * SEC, 0, 0},
        {{0, 1, 10 * SEC}, 79 * SEC / 2, 0, 0.5},
        {{0, 1, 10 * SEC}, 40 * SEC, 1, 0},
        {{0, 1, 10 * SEC}, 41 * SEC, 1, 0},
        {{1, 1, 0}, 0, 1, 0},
        {{2, 1, 0}, 0, 2, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(script_peek(&cases[i].position, &script, cases[i].now), cases[i].step);
        assert_true(script_seconds_left(&cases[i].position, &script, cases[i].now) ==
                    cases[i].seconds_left);
    }
    struct script_position position = {0};
    script_poll(&position, &script, 10 * SEC);
    script_poll(&position, &script, 20 * SEC);
    assert_true(script_seconds_left(&position, &script, 20 * SEC) == 20);
}

static void a_crawl_passes_only_unfinished_steps_that_last_for_polls(void **state) {
    static const struct {
        struct step_plan second;
        size_t stops_at;
    } cases[] = {
        {{STEP_STATUS, WDS_STATE_IN_PROGRESS, .polls = 9}, 2},
        {{STEP_STATUS, WDS_STATE_IN_PROGRESS, .polls = NOT_SET}, 1},
        {{STEP_STATUS, WDS_STATE_HANDLED, .polls = 1}, 1},
        {{STEP_HTTP, WDS_STATE_CREATED, .polls = 1}, 1},
    };
    const struct step_plan created = {STEP_STATUS, WDS_STATE_CREATED, .polls = 1};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct step_plan plans[] = {created, cases[i].second, created};
        struct script_position position = {0};
        assert_int_equal(script_pass_polls(&position, &(struct script){plans, 3}, SEC),
                         cases[i].stops_at);
        assert_int_equal(position.served, 1);
        assert_int_equal(position.started, SEC);
    }
}

static void only_a_status_is_handled_or_the_last_status(void **state) {
    const struct step_plan plans[] = {
        {STEP_DROP}, {STEP_STATUS}, {STEP_STATUS, WDS_STATE_DELETED}, {STEP_HTTP}};
    assert_null(script_last_status(&(struct script){plans, 1}));
    assert_ptr_equal(script_last_status(&(struct script){plans + 1, 1}), &plans[1]);
    assert_ptr_equal(script_last_status(&(struct script){plans, 4}), &plans[2]);
    for (size_t i = 0; i < COUNT_OF(plans); i++)
        assert_int_equal(script_is_handled(&plans[i]), i == 1);
}

static void a_clients_time_counts_advances_but_never_freezes(void **state) {
    struct clock clock = {0};
    clock_advance(&clock, 2, 10 * SEC);
    clock_advance(&clock, 3, 10 * SEC);
    assert_int_equal(clock_after_delay(clock_moment(&clock, 11 * SEC), 1500), 17.5 * SEC);
    clock_set_frozen(&clock, true, 11 * SEC);
    assert_int_equal(clock_after_delay(clock_moment(&clock, 20 * SEC), 1500), 16 * SEC);
    assert_int_equal(clock_moment(&clock, 20 * SEC).client_time, 25 * SEC);
    clock_set_frozen(&clock, false, 20 * SEC);
    clock_advance(&clock, 1e12, 20 * SEC);
    assert_int_equal(clock_read(&clock, 21 * SEC), DATE_MAX);
}

static void a_date_in_a_header_counts_from_the_reply(void **state) {
    static const char *const cases[][2] = {
        {"{now}", "Wed, 01 Jan 2025 00:00:02 GMT"},
        {"{now+30}", "Wed, 01 Jan 2025 00:00:32 GMT"},
        {"{now-1}", "Wed, 01 Jan 2025 00:00:01 GMT"},
        {"{now+x}", "{now+x}"},
        {"{now+30", "{now+30"},
        {"{new+30}", "{new+30}"},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *values[] = {cases[i][0], "plain", cases[i][0]};
        const wds_http_header *headers[] = {&(wds_http_header){"A", {values, 1}},
                                            &(wds_http_header){"B", {values + 1, 2}}};
        struct step step = {.plan.delay_ms = 2000, .headers = {headers, 2}};
        assert_true(clock_fill_header_dates(
            &step, (struct moment){DEFAULT_DATE, .clock_runs = true}, &arena));
        assert_string_equal(values[0], cases[i][1]);
        assert_string_equal(values[2], cases[i][1]);
    }
    arena_free(&arena);
}

static bool always(const void *context, const void *owner) { return true; }

/* An index of few globs tries them all, and one of many looks them up. */
static void an_index_of_any_size_finds_the_newest_glob_that_fits(void **state) {
    static const struct {
        const char *pattern, *text;
        bool fits;
    } cases[] = {
        {"a**", "a", true},
        {"*", "", true},
        {"?", "é", true},
        {"?", "", false},
        {"*??", "é", false},
        {"a", "A", false},
        {"a", "ab", false},
        {"*ab", "aab", true},
        {"*b", "ab", true},
        {"*12345678", "012345678", true},
        {"123456789", "123456789", true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct indexed_glob globs[40];
        struct glob_index index = {0};
        for (size_t count = 0; count < COUNT_OF(globs); count++) {
            globs[count] = (struct indexed_glob){.pattern = count < 2 ? cases[i].pattern : "other",
                                                 .owner = &globs[count]};
            glob_index_add(&index, &globs[count]);
            assert_ptr_equal(glob_index_find(&index, cases[i].text, always, NULL),
                             cases[i].fits ? &globs[count > 0] : NULL);
        }
        glob_index_free(&index);
    }
}

static void the_index_files_globs_that_start_alike_apart(void **state) {
    struct indexed_glob globs[] = {{.pattern = "https://a.test/1"},
                                   {.pattern = "https://a.test/2"},
                                   {.pattern = "*https://*3"}};
    struct glob_index index = {0};
    for (size_t i = 0; i < COUNT_OF(globs); i++) {
        glob_index_add(&index, &globs[i]);
        assert_contains(globs[i].pattern, globs[i].piece);
        for (size_t earlier = 0; earlier < i; earlier++)
            assert_string_not_equal(globs[i].piece, globs[earlier].piece);
    }
    glob_index_free(&index);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_timed_step_ends_at_its_last_tick),
        cmocka_unit_test(a_crawl_passes_only_unfinished_steps_that_last_for_polls),
        cmocka_unit_test(only_a_status_is_handled_or_the_last_status),
        cmocka_unit_test(a_clients_time_counts_advances_but_never_freezes),
        cmocka_unit_test(a_date_in_a_header_counts_from_the_reply),
        cmocka_unit_test(an_index_of_any_size_finds_the_newest_glob_that_fits),
        cmocka_unit_test(the_index_files_globs_that_start_alike_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
