/* The containers of util/, and its diagnostics. */
#include "tests/support/testing.h"

#include "util/diagnostics.h"
#include "util/map.h"
#include "util/queue.h"
#include "util/text/span.h"

enum { KEYS = 20000 };

/* An array says what the map should hold. */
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

/* The first letter of each key, checked both ways. */
static const char *keys_of(const struct map *map) {
    static char keys[16];
    size_t count = 0;
    MAP_EACH (struct map_link, link, map) {
        assert_ptr_equal(link->next ? link->next->previous : map->last, link);
        keys[count++] = link->key[0];
    }
    keys[count] = '\0';
    assert_int_equal(map->count, count);
    return keys;
}

static void a_map_keeps_its_order_and_records_that_share_a_key(void **state) {
    /* Without buckets, and with them. */
    static const char *const lists[] = {"abca", "abcdefga"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        struct map map = {0};
        for (const char *key = lists[i]; *key; key++)
            map_add_new(&map, (char[]){*key, '\0'}, sizeof(struct map_link));
        assert_string_equal(keys_of(&map), lists[i]);
        struct map_link *found = map_find(&map, "a"), *other = map_find_next(&map, found);
        assert_true(other != found && other->key[0] == 'a' && !map_find_next(&map, other));
        map_remove(&map, found);
        map_remove(&map, other);
        assert_int_equal(strncmp(keys_of(&map), lists[i] + 1, strlen(lists[i]) - 2), 0);
        assert_null(map_find(&map, "a"));
        free(found);
        free(other);
        map_free(&map, free);
        assert_string_equal(keys_of(&map), "");
    }
}

static int released;

static void release(void *record) {
    released++;
    free(record);
}

static void keys_with_one_hash_are_told_apart(void **state) {
    struct map map = {0};
    struct map_link *first = map_add_new(&map, "k24956", sizeof *first);
    assert_null(map_find(&map, "k149454"));
    struct map_link *second = map_add_new(&map, "k149454", sizeof *second);
    assert_int_equal(first->hash, second->hash);
    assert_ptr_equal(map_find(&map, "k149454"), second);
    map_free(&map, release);
    assert_int_equal(released, 2);
}

static void a_digest_keeps_its_texts_apart(void **state) {
    static const char *const lists[][2] = {
        {"ab", "c"}, {"a", "bc"}, {"abc", NULL}, {NULL, "abc"}, {"ab", "d"}};
    char first[MAP_DIGEST_SIZE], second[MAP_DIGEST_SIZE];
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (size_t j = 0; j < COUNT_OF(lists); j++)
            assert_int_equal(
                !strcmp(map_digest(first, lists[i], 2), map_digest(second, lists[j], 2)), i == j);
}

static void a_record_holds_copies_of_its_texts(void **state) {
    const char *texts[] = {"ab", NULL, "c"};
    char *record = map_new_with_texts(2, texts, COUNT_OF(texts));
    assert_memory_equal(record, "\0\0ab\0c", 7);
    assert_true(texts[0] == record + 2 && !texts[1] && texts[2] == record + 5);
    free(record);
}

static void a_queue_stays_linked_both_ways(void **state) {
    struct queue_link links[4];
    struct queue queue = {0};
    queue_append(&queue, &links[1]);
    queue_insert_after(&queue, NULL, &links[0]);
    queue_append(&queue, &links[3]);
    queue_insert_after(&queue, &links[1], &links[2]);
    for (size_t i = 1; i < COUNT_OF(links); i++)
        assert_true(links[i - 1].next == &links[i] && links[i].previous == &links[i - 1]);
    queue_remove(&queue, &links[1]);
    queue_remove(&queue, &links[3]);
    assert_true(queue.last == &links[2] && links[2].previous == &links[0]);
    assert_ptr_equal(queue_pop(&queue), &links[0]);
    assert_ptr_equal(queue_pop(&queue), &links[2]);
    assert_true(!queue_pop(&queue) && !queue.last);
}

static void a_buffer_always_has_room_for_its_nul(void **state) {
    struct buffer buffer = {0};
    assert_string_equal(buffer_text(&buffer), "");
    for (int step = 0; step < 3; step++) {
        for (int i = 0; i < 700; i++) {
            if (step == 0)
                buffer_put(&buffer, 'a');
            else
                buffer_format(&buffer, "%*s", step == 1 ? 1 : i, "b");
            assert_true(buffer.capacity > buffer.size);
            assert_int_equal(strlen(buffer_text(&buffer)), buffer.size);
        }
        buffer_free(&buffer);
    }
    assert_true(buffer_reserve(&buffer, 5000) && buffer.capacity > 5000);
    assert_false(buffer_reserve(&buffer, SIZE_MAX));
    assert_true(buffer.failed && !buffer_reserve(&buffer, 1));

    struct arena arena = {0};
    assert_true(!arena_take(&arena, &buffer) && arena.failed && !buffer.data);
}

static void an_arena_gives_zeroed_aligned_memory_that_does_not_overlap(void **state) {
    static const size_t sizes[] = {0, 1, 7, 8, 9, 8150, 1, 8192, 8193, 20000, 3};
    char *parts[COUNT_OF(sizes)];
    struct arena arena = {0};
    for (int use = 0; use < 2; use++) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            parts[i] = arena_alloc(&arena, sizes[i]);
            assert_true(parts[i] && (uintptr_t)parts[i] % 8 == 0);
            for (size_t at = 0; at < sizes[i]; at++)
                parts[i][at] = (char)(parts[i][at] + i + 1);
        }
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            for (size_t at = 0; at < sizes[i]; at++)
                assert_int_equal(parts[i][at], i + 1);
        assert_true(!arena_array(&arena, SIZE_MAX / 2 + 2, 2) && arena.failed);
        arena_clear(&arena);
        assert_true(arena.blocks && !arena.failed);
    }
    /* A large block is not kept. */
    arena_alloc(&arena, 20000);
    arena_clear(&arena);
    assert_null(arena.blocks);
}

static void lists_of_texts_are_searched_exactly_and_copied(void **state) {
    const char *names[] = {"a", "b", "c"};
    struct arena arena = {0};
    struct strings copy = text_list_copy(&arena, (struct strings){names, 2});
    assert_true(copy.count == 2 && copy.items[1] != names[1]);
    assert_int_equal(text_list_index(copy.items, 2, "a"), 0);
    assert_int_equal(text_list_index(copy.items, 2, "b"), 1);
    assert_int_equal(text_list_index(names, 2, "c"), -1);
    assert_int_equal(text_list_index(names, 2, "A"), -1);
    assert_int_equal(text_list_index(names, 2, NULL), -1);
    arena_free(&arena);
}

static void count_line(void *count, bool is_warning, const char *line) { ++*(int *)count; }

static void diagnostics_keep_the_first_error(void **state) {
    int lines = 0;
    struct diagnostics diag = {count_line, &lines};
    diagnostics_warn(&diag, "a warning");
    assert_true(diag.count == 0 && !*diag.first);
    FAIL_AS(&diag, CAUSE_CONFLICT, "the\nfirst");
    FAIL_NO_MEMORY(&diag);
    assert_true(diag.count == 2 && lines == 3 && diag.cause == CAUSE_CONFLICT);
    assert_string_equal(diag.first, "the\\nfirst");
}

static void a_file_name_of_over_400_bytes_loses_its_start(void **state) {
    char name[402], expected[500];
    snprintf(name, sizeof name, "ab%399s", "c");
    for (int skipped = 0; skipped < 2; skipped++) {
        struct diagnostics diag = {.file = name + skipped};
        FAIL(&diag, "cause");
        snprintf(expected, sizeof expected, "%s%s: cause", skipped ? "" : "...", name + 1);
        assert_string_equal(diag.first, expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_record_is_found_while_the_map_grows),
        cmocka_unit_test(a_map_keeps_its_order_and_records_that_share_a_key),
        cmocka_unit_test(keys_with_one_hash_are_told_apart),
        cmocka_unit_test(a_digest_keeps_its_texts_apart),
        cmocka_unit_test(a_record_holds_copies_of_its_texts),
        cmocka_unit_test(a_queue_stays_linked_both_ways),
        cmocka_unit_test(a_buffer_always_has_room_for_its_nul),
        cmocka_unit_test(an_arena_gives_zeroed_aligned_memory_that_does_not_overlap),
        cmocka_unit_test(lists_of_texts_are_searched_exactly_and_copied),
        cmocka_unit_test(diagnostics_keep_the_first_error),
        cmocka_unit_test(a_file_name_of_over_400_bytes_loses_its_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
