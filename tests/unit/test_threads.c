/* The event loop, the pool of workers and the fair lock. Semaphores order the events, not sleeps.
 */
#include "tests/support/testing.h"

#include "util/stopwatch.h"
#include "util/threads/lock.h"
#include "util/threads/loop.h"
#include "util/threads/workers.h"

#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <time.h>
#include <unistd.h>

static struct diagnostics diag;
static struct loop *loop;
static sem_t happened, may_go_on;
static pthread_mutex_t events_mutex = PTHREAD_MUTEX_INITIALIZER;
static char events[32];

static int set_up(void **state) {
    memset(events, 0, sizeof events);
    sem_init(&happened, 0, 0);
    sem_init(&may_go_on, 0, 0);
    return !loop_new(&loop, &diag);
}

static int tear_down(void **state) {
    loop_stop(loop);
    loop_free(loop);
    return 0;
}

/* Adds the context's first letter to `events`. */
static void note(void *context) {
    pthread_mutex_lock(&events_mutex);
    events[strlen(events)] = *(const char *)context;
    pthread_mutex_unlock(&events_mutex);
    sem_post(&happened);
}

static void await_events(int count) {
    struct timespec deadline = {time(NULL) + 120, 0};
    for (int i = 0; i < count; i++)
        assert_int_equal(sem_timedwait(&happened, &deadline), 0);
}

static void timers_fire_in_order_and_never_early(void **state) {
    struct loop_timer timers[] = {{note, "c"}, {note, "a"}, {note, "x"}, {note, "b"}};
    const int delays_ms[] = {3600000, 0, 1, 20};
    double started = stopwatch_seconds();
    for (size_t i = 0; i < COUNT_OF(timers); i++)
        loop_timer_start(loop, &timers[i], delays_ms[i]);
    loop_timer_stop(loop, &timers[2]);
    loop_timer_start(loop, &timers[0], 30);
    assert_true(loop_start(loop, &diag));
    await_events(3);
    loop_stop(loop);
    assert_string_equal(events, "abc");
    assert_true(stopwatch_seconds() - started >= 0.030);
}

static struct loop_watch readable;
static struct loop_timer busy;

static void note_and_unwatch(void *context, short ready) {
    loop_unwatch(loop, &readable);
    note(ready == POLLIN ? context : "?");
}

static void restart_at_once(void *context) { loop_timer_start(loop, &busy, 0); }

static void descriptors_and_calls_get_through_beside_a_busy_timer(void **state) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    readable = (struct loop_watch){ends[0], POLLIN, note_and_unwatch, "r"};
    busy = (struct loop_timer){restart_at_once};
    struct loop_call calls[] = {{note, "1"}, {note, "2"}};
    assert_true(loop_watch(loop, &readable, &diag));
    loop_timer_start(loop, &busy, 0);
    assert_true(loop_start(loop, &diag));
    assert_int_equal(write(ends[1], "x", 1), 1);
    await_events(1);
    loop_post(loop, &calls[0]);
    loop_post(loop, &calls[1]);
    await_events(2);
    loop_stop(loop);
    assert_string_equal(events, "r12"); /* the pipe is still readable, but no longer watched */
    close(ends[0]);
    close(ends[1]);
}

static void wait_then_note(void *context) {
    sem_wait(&may_go_on);
    note(context);
}

static void do_nothing(void *context) {}

static void one_key_keeps_its_order_and_holds_up_no_other(void **state) {
    struct workers *pool = workers_new(4);
    struct work work[] = {{{"a"}, wait_then_note, do_nothing, "1"},
                          {{"a"}, note, do_nothing, "2"},
                          {{"a"}, note, do_nothing, "3"},
                          {{"b"}, note, do_nothing, "b"}};
    for (size_t i = 0; i < COUNT_OF(work); i++)
        assert_true(workers_submit(pool, &work[i], &diag));
    await_events(1);
    sem_post(&may_go_on);
    assert_true(workers_run(pool, "a", note, "4", &diag));
    workers_free(pool);
    assert_string_equal(events, "b1234");
}

static struct lock lock;

static void *note_under_lock(void *context) {
    lock_acquire(&lock);
    note(context);
    lock_release(&lock);
    return NULL;
}

static void a_yield_lets_the_waiter_go_first(void **state) {
    pthread_t thread;
    lock_init(&lock);
    lock_acquire(&lock);
    assert_false(lock_has_waiters(&lock));
    pthread_create(&thread, NULL, note_under_lock, "w");
    while (!lock_has_waiters(&lock))
        sched_yield();
    note("1");
    lock_yield(&lock);
    note("2");
    lock_release(&lock);
    pthread_join(thread, NULL);
    lock_destroy(&lock);
    assert_string_equal(events, "1w2");
}

#define LOOP_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(timers_fire_in_order_and_never_early),
        LOOP_TEST(descriptors_and_calls_get_through_beside_a_busy_timer),
        LOOP_TEST(one_key_keeps_its_order_and_holds_up_no_other),
        LOOP_TEST(a_yield_lets_the_waiter_go_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
