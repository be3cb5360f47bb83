/* The journal's ring, the events in it, and the budget that all tenants share. */
#include "tests/support/testing.h"

#include "server/state/journal.h"
#include "server/stated_limits.h"

static void add(struct journal *journal, struct journal_budget *budget, uint64_t number,
                const char *body) {
    journal_add(journal, budget, &(struct event){.number = number, .body = body});
}

static void release(struct journal *journal, struct journal_budget *budget) {
    journal_leave_budget(journal, budget);
    journal_free(journal);
}

static void an_event_is_found_by_its_number(void **state) {
    struct journal_budget budget = {0};
    struct journal journal = {0};
    assert_null(journal_with_number(&journal, 0));
    for (uint64_t count = 1; count <= 20; count++) {
        add(&journal, &budget, 2 * count, NULL);
        for (uint64_t number = 1; number <= 2 * count + 1; number++) {
            const struct event *event = journal_with_number(&journal, number);
            assert_int_equal(event ? event->number : 0, number % 2 ? 0 : number);
            assert_int_equal(journal_find(&journal, number), (number - 1) / 2);
        }
        assert_null(journal_at(&journal, count));
    }
    release(&journal, &budget);
    assert_int_equal(budget.spent, 0);
}

static void the_largest_loses_its_oldest_past_100_000_events(void **state) {
    static char body[MAX_JOURNAL_BODY_BYTES];
    struct journal_budget budget = {0};
    struct journal quiet = {0}, busy = {0};
    uint64_t number = 0;
    add(&quiet, &budget, ++number, NULL);
    while (number < 100000)
        add(&busy, &budget, ++number, NULL);
    assert_int_equal(busy.oldest, 0);
    add(&quiet, &budget, ++number, NULL);
    assert_true(quiet.oldest == 0 && busy.oldest == 1);
    assert_null(journal_at(&busy, 0));
    assert_int_equal(journal_at(&busy, 1)->number, 3);

    /* Large events push out many small ones, and the ring shrinks around those that stay. */
    memset(body, 'x', sizeof body - 1);
    for (int i = 0; i < 950; i++) {
        add(&busy, &budget, ++number, body);
        assert_between(budget.spent, MAX_JOURNAL_BYTES - 639, MAX_JOURNAL_BYTES);
    }
    assert_between(busy.capacity, busy.end - busy.oldest, 4 * (busy.end - busy.oldest));
    for (uint64_t index = busy.oldest; index < busy.end; index++)
        assert_int_equal(journal_at(&busy, index)->number, index + (index < 99999 ? 2 : 3));
    release(&busy, &budget);
    assert_int_equal(budget.spent, 2 * 640);
    release(&quiet, &budget);
}

static void an_event_is_copied_and_described(void **state) {
    static char long_text[70000];
    static const char headers[] = "Cookie\0a=1\0X\0001\0cookie\0b=2\0x\0002";
    memset(long_text, 'x', sizeof long_text - 1);
    struct event event = {.step = 2, .code = 200, .state = "Created", .was_cut = true};
    event.method = event.path = event.query = event.body = event.task = long_text;
    event.url = event.selectors = long_text;
    event.headers = (struct span){headers, sizeof headers};
    size_t size;
    struct event *copy = event_copy(&event, &size);
    const char *const texts[] = {copy->method, copy->path, copy->query,    copy->body,
                                 copy->task,   copy->url,  copy->selectors};
    const size_t lengths[] = {16, 512, 24 * 1024, 64 * 1024, 1024, 4096, 4096};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_int_equal(strlen(texts[i]), lengths[i]);
    assert_null(copy->error);

    struct arena arena = {0};
    struct span joined = event_join_headers(copy->headers, &arena);
    static const char expected[] = "Cookie\0a=1; b=2\0X\0001, 2";
    assert_int_equal(joined.length, sizeof expected);
    assert_memory_equal(joined.start, expected, sizeof expected);
    arena_free(&arena);
    free(copy);

    struct buffer line = {0};
    char reply[EVENT_REPLY_SIZE];
    event.method = event.path = event.error = "*";
    event_describe(&line, &event);
    assert_string_equal(buffer_text(&line), "* * -> 200 Created, cut short, step 2: *");
    buffer_free(&line);
    event.was_unsent = true;
    event.state = NULL;
    assert_string_equal(event_describe_reply(reply, &event),
                        "200, but the client had disconnected");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_event_is_found_by_its_number),
        cmocka_unit_test(the_largest_loses_its_oldest_past_100_000_events),
        cmocka_unit_test(an_event_is_copied_and_described),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
