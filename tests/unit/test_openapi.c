/* The OpenAPI document and the table of routes name the same routes. */
#include "tests/support/testing.h"

#include "server/http/routes.h"

static void every_route_is_documented_and_no_other(void **state) {
    json_t *document = json_load_file("server/http/openapi.json", JSON_REJECT_DUPLICATES, NULL);
    json_t *paths = json_object_get(document, "paths"), *operations;
    struct arena arena = {0};
    for (const struct route *route = route_table; route < route_table + route_count; route++) {
        const char *method = span_copy_lower(&arena, span_of(route->method));
        if (json_object_del(json_object_get(paths, route->pattern), method) != 0)
            fail_msg("openapi.json lacks %s %s", route->method, route->pattern);
    }
    const char *path;
    json_object_foreach (paths, path, operations) {
        if (json_object_size(operations))
            fail_msg("openapi.json has an operation on %s that is no route", path);
    }
    assert_string_equal(
        json_string_value(json_object_get(json_object_get(document, "info"), "version")),
        PROJECT_VERSION);
    arena_free(&arena);
    json_decref(document);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_route_is_documented_and_no_other)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
