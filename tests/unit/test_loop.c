/* The event loop's timers, and its limit on descriptors. */
#include "tests/support/testing.h"

#include "util/stopwatch.h"
#include "util/threads/loop.h"

#include <semaphore.h>

static const int delays_ms[] = {30, 1, 50, 20, 40, 0, 10};

static struct timing {
    struct loop_timer timer;
    double started, fired;
} timings[COUNT_OF(delays_ms)], *in_order[COUNT_OF(delays_ms)];
static size_t fired_count;
static sem_t has_fired;

static void note_firing(void *context) {
    struct timing *timing = context;
    timing->fired = stopwatch_seconds();
    in_order[fired_count++] = timing;
    sem_post(&has_fired);
}

static void timers_fire_soonest_first_and_never_early(void **state) {
    struct diagnostics diag = {0};
    struct loop *loop;
    sem_init(&has_fired, 0, 0);
    assert_true(loop_new(&loop, &diag));
    for (size_t i = 0; i < COUNT_OF(timings); i++) {
        timings[i] = (struct timing){{note_firing, &timings[i]}, stopwatch_seconds()};
        loop_timer_start(loop, &timings[i].timer, delays_ms[i]);
        assert_true(delays_ms[i] == 0 ||
                    timings[i].timer.due_ms >= timings[i].started * 1000 + delays_ms[i]);
    }
    assert_true(loop_start(loop, &diag));
    for (size_t i = 0; i < COUNT_OF(timings); i++)
        sem_wait(&has_fired);
    loop_stop(loop);
    loop_free(loop);
    for (size_t i = 0; i < COUNT_OF(timings); i++) {
        assert_true((timings[i].fired - timings[i].started) * 1000 >= delays_ms[i]);
        assert_true(i == 0 || in_order[i - 1]->timer.due_ms <= in_order[i]->timer.due_ms);
    }
}

/* The loop watches one of its own. */
static void a_loop_watches_at_most_96_descriptors(void **state) {
    struct loop_watch watches[96] = {0};
    struct diagnostics diag = {0};
    struct loop *loop;
    assert_true(loop_new(&loop, &diag));
    for (size_t i = 0; i < 95; i++)
        assert_true(loop_watch(loop, &watches[i], &diag));
    assert_true(loop_watch(loop, &watches[0], &diag));
    assert_false(loop_watch(loop, &watches[95], &diag));
    loop_unwatch(loop, &watches[5]);
    assert_true(loop_watch(loop, &watches[95], &diag));
    loop_stop(loop);
    loop_free(loop);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timers_fire_soonest_first_and_never_early),
        cmocka_unit_test(a_loop_watches_at_most_96_descriptors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
