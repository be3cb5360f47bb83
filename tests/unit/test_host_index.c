/* Which hosts have pages. */
#include "tests/support/testing.h"

#include "server/state/host_index.h"

static void a_host_is_listed_until_its_last_page_goes(void **state) {
    enum { COUNT = 3 };
    for (int first_to_go = 0; first_to_go < COUNT; first_to_go++) {
        struct map hosts = {0};
        struct hosted_page pages[COUNT];
        for (int i = 0; i < COUNT; i++) {
            pages[i].link.key = "h";
            host_index_add(&hosts, &pages[i]);
        }
        for (int i = 0; i < COUNT; i++) {
            assert_int_equal(hosts.count, 1);
            host_index_remove(&hosts, &pages[(first_to_go + i) % COUNT]);
        }
        assert_null(map_find(&hosts, "h"));
        map_free(&hosts, NULL);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_host_is_listed_until_its_last_page_goes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
