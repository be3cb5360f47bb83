/* The map, against an array that says what it should hold. */
#include "tests/support/testing.h"

#include "util/map.h"

enum { KEYS = 20000 };

static void every_record_is_found_while_the_map_grows(void **state) {
    static struct map_link *expected[KEYS];
    struct map map = {0};
    size_t checks_while_growing = 0;
    srand48(1);
    for (int i = 0; i < 4 * KEYS; i++) {
        char key[16];
        long number = lrand48() % KEYS;
        snprintf(key, sizeof key, "%ld", number);
        assert_ptr_equal(map_find(&map, key), expected[number]);
        if (map.old_buckets)
            checks_while_growing++;
        if (expected[number]) {
            map_remove(&map, expected[number]);
            free(expected[number]);
            expected[number] = NULL;
        } else {
            expected[number] = map_add_new(&map, key, sizeof(struct map_link));
        }
    }
    assert_true(checks_while_growing > 20);
    map_free(&map, free);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_record_is_found_while_the_map_grows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
