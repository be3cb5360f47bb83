/* The cache of rendered replies. Here a reply is a counter of how often it was freed. */
#include "tests/support/testing.h"

#include "server/state/cache.h"

enum { SIZE = 10, FITTING = 4, TASKS = 8 };

struct scene {
    struct cache cache;
    struct cache_list lists[TASKS];
    int frees[TASKS];
};

static const struct cache_key key = {0};

static void count_free(void *reply) { ++*(int *)reply; }

static int set_up(void **state) {
    struct scene *scene = calloc(1, sizeof *scene);
    cache_init(&scene->cache, FITTING * SIZE, 13, count_free);
    *state = scene;
    return 0;
}

static int tear_down(void **state) {
    struct scene *scene = *state;
    for (size_t i = 0; i < TASKS; i++)
        cache_forget(&scene->lists[i]);
    cache_destroy(&scene->cache);
    free(scene);
    return 0;
}

static bool offer(struct scene *scene, size_t task) {
    struct cached *cached =
        cache_add(&scene->cache, &scene->lists[task], key, &scene->frees[task], SIZE);
    cache_release(cached);
    return cached != NULL;
}

static bool has(struct scene *scene, size_t task) {
    struct cached *cached = cache_find(&scene->cache, &scene->lists[task], key);
    cache_release(cached);
    return cached != NULL;
}

static void fill(struct scene *scene, size_t first_task) {
    for (size_t i = 0; i < FITTING; i++)
        assert_true(offer(scene, first_task + i));
}

static void a_full_cache_evicts_the_oldest_reply_that_is_not_in_demand(void **state) {
    struct scene *scene = *state;
    fill(scene, 0);
    assert_true(has(scene, 0));
    int refusals = 0;
    while (refusals < 100 && !offer(scene, FITTING))
        refusals++;
    assert_between(refusals, 1, 99);
    const int frees[TASKS] = {[1] = 1};
    assert_memory_equal(scene->frees, frees, sizeof frees);
    for (size_t i = 0; i <= FITTING; i++)
        assert_int_equal(has(scene, i), i != 1);
}

static void forgotten_replies_make_room(void **state) {
    struct scene *scene = *state;
    fill(scene, 0);
    for (size_t i = 0; i < FITTING; i++) {
        cache_forget(&scene->lists[i]);
        assert_int_equal(scene->frees[i], 1);
    }
    fill(scene, FITTING);
}

static void a_reply_in_use_outlives_its_eviction(void **state) {
    struct scene *scene = *state;
    offer(scene, 0);
    struct cached *cached = cache_find(&scene->cache, &scene->lists[0], key);
    cache_forget(&scene->lists[0]);
    assert_int_equal(scene->frees[0], 0);
    cache_release(cached);
    assert_int_equal(scene->frees[0], 1);
}

static void a_value_of_over_half_the_room_is_refused(void **state) {
    struct scene *scene = *state;
    size_t half = FITTING * SIZE / 2;
    assert_null(cache_add(&scene->cache, scene->lists, key, scene->frees, half + 1));
    cache_release(cache_add(&scene->cache, scene->lists, key, scene->frees, half));
    assert_true(has(scene, 0));
}

static void a_list_keeps_its_newest_values_by_step_and_variant(void **state) {
    enum { LONGEST = 32 };
    struct scene *scene = *state;
    for (unsigned i = 0; i <= LONGEST; i++)
        cache_release(cache_add(&scene->cache, scene->lists, (struct cache_key){i / 2, i % 2},
                                scene->frees, 1));
    for (unsigned i = 0; i <= LONGEST + 1; i++) {
        struct cached *found =
            cache_find(&scene->cache, scene->lists, (struct cache_key){i / 2, i % 2});
        assert_int_equal(found != NULL, i > 0 && i <= LONGEST);
        cache_release(found);
    }
}

#define CACHE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        CACHE_TEST(a_full_cache_evicts_the_oldest_reply_that_is_not_in_demand),
        CACHE_TEST(forgotten_replies_make_room),
        CACHE_TEST(a_reply_in_use_outlives_its_eviction),
        CACHE_TEST(a_value_of_over_half_the_room_is_refused),
        CACHE_TEST(a_list_keeps_its_newest_values_by_step_and_variant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
