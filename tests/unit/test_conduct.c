/* The rules of conduct, on events that are made up. docs/reference/findings.md has what they should
 * say. */
#include "tests/support/testing.h"

#include "server/conduct/conduct.h"
#include "server/stated_limits.h"
#include "util/text/unicode.h"

#define SEC WDS_TICKS_PER_SEC
#define MS (SEC / 1000)
#define STATUS(name)                                                                               \
    { .state = WDS_STATE_##name, .polls = 1, .cut_after_bytes = NOT_SET }
#define HTTP(code)                                                                                 \
    { .kind = STEP_HTTP, .http_code = (code), .cut_after_bytes = NOT_SET }

enum { CREATED, BUSY, GONE, CUT, DENIED, HANDLED, STEP_COUNT };
static const struct step_plan steps[STEP_COUNT] = {
    STATUS(CREATED), HTTP(503),       HTTP(410), {.state = WDS_STATE_HANDLED, .cut_after_bytes = 1},
    STATUS(DELETED), STATUS(HANDLED),
};

static struct {
    struct finding_totals totals;
    struct conduct conduct;
    struct script script;
    struct task_history history;
    struct task_view task;
    struct moment moment;
    struct event event;
    struct observation seen;
    struct buffer report;
} t;

static int forget_all(void **state) {
    conduct_leave_totals(&t.conduct);
    assert_memory_equal(&t.totals, &(struct finding_totals){0}, sizeof t.totals);
    conduct_free(&t.conduct);
    buffer_free(&t.report);
    return 0;
}

static int begin(void **state) {
    memset(&t, 0, sizeof t);
    conduct_init(&t.conduct, "tenant", &t.totals);
    t.script = (struct script){steps, STEP_COUNT, NO_EXPECTATION, .has_steps_key = true};
    t.task = (struct task_view){"id", "url", .script = &t.script, &t.history};
    t.moment = (struct moment){1000 * SEC, 1000 * SEC, .clock_runs = true};
    return 0;
}

static void begin_again(void) {
    forget_all(NULL);
    begin(NULL);
}

static void wait_for(wds_date ticks) {
    t.moment.now += ticks;
    t.moment.client_time += ticks;
}

static void observe(struct event event, const char *retry_after, int32_t delay_ms) {
    event.number = t.event.number + 1;
    event.method = event.method ? event.method : "GET";
    event.path = event.path ? event.path : "/p";
    t.event = event;
    t.seen = (struct observation){&t.conduct, &t.event, t.moment, t.task, retry_after, delay_ms};
    conduct_observe(&t.seen);
}

static struct event poll_of(int step) {
    t.task.step = step;
    t.task.was_used = true;
    int16_t code = (int16_t)(steps[step].kind == STEP_HTTP ? steps[step].http_code : 200);
    return (struct event){.operation = OPERATION_STATUS, .step = step, .code = code};
}

static void repeat(int times, struct event event) {
    while (times-- > 0)
        observe(event, NULL, 0);
}

static struct event refusal(enum outcome outcome, int16_t code) {
    return (struct event){.operation = OPERATION_SCRAPE,
                          .outcome = outcome,
                          .step = NOT_SET,
                          .code = code,
                          .was_refused = true,
                          .error = "why"};
}

static struct event failed_by_route(enum operation_kind operation, int16_t code) {
    return (struct event){
        .operation = operation, OUTCOME_SKIPPED, FAULT_REPLACED, .step = NOT_SET, .code = code};
}

static void cause(struct effect effect) { conduct_observe_effect(&t.seen, &effect); }

static void add_line(const struct finding_sink *sink, const struct finding *finding) {
    bool is_whole = sink->context != NULL;
    buffer_format(&t.report, "%s%s%s", t.report.size ? " " : "", fixture_rule_names[finding->rule],
                  finding->is_pending ? "?" : "");
    if (is_whole)
        buffer_format(&t.report, " #%d: %s", (int)finding->request, finding->message);
}

static const char *report_with(struct finding_sink sink) {
    t.report.size = 0;
    finding_store_read(&t.conduct.findings, sink);
    conduct_report_polls(&t.task, true, sink);
    return buffer_text(&t.report);
}

/* Only their names, each with a question mark if it is pending. */
static const char *rules(void) { return report_with((struct finding_sink){add_line}); }
static const char *report(void) { return report_with((struct finding_sink){add_line, &t}); }
static const char *remarks(void) {
    const char *all = finding_store_remarks(&t.conduct.findings, "id");
    return all ? all : "";
}

static void retry_after_is_kept_to_within_a_timers_slack(void **state) {
    const struct { /* NOLINT(clang-analyzer-optin.performance.Padding): in the order of reading */
        const char *retry_after;
        int32_t delay_ms;
        bool clock_runs;
        wds_date pause;
        bool is_early;
    } cases[] = {
        {"2", 0, true, 1995 * MS, false},
        {"2", 0, true, 1995 * MS - 1, true},
        {"2", 0, false, 2 * SEC, false},
        {"2", 0, false, 2 * SEC - 1, true},
        {"1", 0, true, 0, true},
        {"0", 0, true, 0, false},
        {"soon", 0, true, 0, false},
        {"2", 500, true, 2400 * MS, true},
        {"2", 500, true, 2500 * MS, false},
        {"2", 500, true, 500 * MS, true},
        {"2", 500, true, 500 * MS - 1, false}, /* it came before the reply that said so */
    };
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        begin_again();
        t.moment.clock_runs = cases[i / 2].clock_runs;
        struct event asked = i % 2 ? poll_of(BUSY) : failed_by_route(OPERATION_START, 503);
        observe(asked, cases[i / 2].retry_after, cases[i / 2].delay_ms);
        wait_for(cases[i / 2].pause);
        repeat(2, i % 2 ? poll_of(HANDLED) : asked);
        if (cases[i / 2].is_early)
            assert_contains(report(), "ignored-retry-after #2: 1 of ");
        else
            assert_string_equal(rules(), "");
    }
}

static void a_reply_that_never_came_binds_nobody(void **state) {
    for (int is_of_route = 0; is_of_route < 2; is_of_route++) {
        struct event asked = is_of_route ? failed_by_route(OPERATION_CRAWL, 503) : poll_of(BUSY);
        observe(asked, "9", 0);
        conduct_observe_disconnect(&t.seen);
        repeat(1, is_of_route ? asked : poll_of(HANDLED));
        assert_string_equal(rules(), "");
    }
    struct event cut = poll_of(BUSY);
    cut.fault = FAULT_CUT;
    observe(cut, "9", 0);
    repeat(1, poll_of(HANDLED));
    assert_string_equal(rules(), "");

    /* Leaving another request is no excuse. */
    observe(failed_by_route(OPERATION_START, 503), "9", 0);
    repeat(1, poll_of(HANDLED));
    conduct_observe_disconnect(&t.seen);
    repeat(1, failed_by_route(OPERATION_START, 503));
    assert_string_equal(rules(), "ignored-retry-after");
}

static void a_hot_loop_is_over_twenty_in_a_second(void **state) {
    repeat(20, poll_of(CREATED));
    wait_for(995 * MS);
    repeat(20, poll_of(BUSY));
    repeat(2, poll_of(HANDLED));
    assert_string_equal(rules(), "");
    wait_for(995 * MS - 1);
    repeat(3, poll_of(CUT));
    wait_for(SEC);
    repeat(1, poll_of(CREATED));
    repeat(1, poll_of(HANDLED));
    assert_contains(report(), "hot-loop #43: 23 of the task's polls came within one second");

    begin_again();
    repeat(30, failed_by_route(OPERATION_READY, 503));
    assert_string_equal(rules(), "");
    begin_again();
    repeat(30, failed_by_route(OPERATION_START, 404));
    assert_string_equal(rules(), "retried-permanent-error");
    begin_again();
    repeat(21, failed_by_route(OPERATION_START, 0));
    assert_contains(report(), "hot-loop #21: 21 of the repeats of GET /p came");
}

static void three_polls_after_the_end_are_allowed(void **state) {
    repeat(4, poll_of(HANDLED));
    struct event looks = poll_of(HANDLED), lost = looks;
    looks.only_looks = true;
    lost.fault = FAULT_REPLACED;
    repeat(1, looks);
    repeat(1, lost);
    repeat(1, poll_of(HANDLED));
    conduct_observe_disconnect(&t.seen);
    assert_string_equal(rules(), "");
    cause((struct effect){EFFECT_TASK_GIVEN_AGAIN, t.task});
    repeat(1, poll_of(HANDLED));
    assert_string_equal(rules(), "");
    repeat(1, poll_of(HANDLED));
    assert_string_equal(report(),
                        "polled-after-terminal #9: polled 5 more times after the task was "
                        "Handled; that state is terminal, so stop polling");
    t.script.has_steps_key = false;
    assert_string_equal(rules(), "");

    begin_again();
    repeat(9, poll_of(DENIED)); /* it is not the last step */
    assert_string_equal(rules(), "");
    t.script.step_count = CUT + 1;
    repeat(9, poll_of(CUT));
    assert_string_equal(rules(), "");
}

static void what_is_left_undone_is_pending_until_the_end(void **state) {
    const char *const described[] = {"Created", "HTTP 503", "HTTP 410", "Handled", NULL, NULL};
    for (int step = 0; step < STEP_COUNT; step++) {
        begin_again();
        repeat(1, poll_of(step));
        assert_string_equal(rules(), described[step] ? "gave-up-early?" : "");
        if (described[step])
            assert_contains(report(), described[step]);
    }
    repeat(1, poll_of(BUSY));
    assert_string_equal(report_with((struct finding_sink){add_line, &t, .is_final = true}),
                        "gave-up-early #2: the client stopped polling before the task had "
                        "finished; its last answer was HTTP 503");
    t.script.step_count = BUSY + 1;
    assert_string_equal(rules(), "");

    begin_again();
    t.task.was_used = true; /* by a crawl */
    assert_string_equal(rules(), "");
}

static void an_expectation_includes_its_bounds(void **state) {
    t.script.expect = (struct expectation){2, 3};
    const char *const after[] = {"expectation?", "", "", "expectation"};
    for (size_t i = 0; i < COUNT_OF(after); i++) {
        repeat(1, poll_of(HANDLED));
        assert_string_equal(rules(), after[i]);
    }
    t.script.expect.allowed = RULE_BIT(RULE_EXPECTATION);
    assert_string_equal(rules(), "");
    t.script.expect = (struct expectation){0, 0};
    assert_contains(report(), "the task's poll count is 4, but MaxPolls is 0");
}

static void a_restart_keeps_the_wrong_and_forgives_the_undone(void **state) {
    for (int goes_on = 0; goes_on < 2; goes_on++) {
        begin_again();
        t.task.job = "job";
        t.script.expect = (struct expectation){9, 0};
        observe(poll_of(BUSY), "9", 0);
        cause((struct effect){EFFECT_LINKS_NOT_HTTP});
        conduct_restart_task(&t.conduct, &t.task, goes_on);
        t.script.expect = (struct expectation)NO_EXPECTATION;
        repeat(1, poll_of(HANDLED));
        assert_string_equal(rules(), goes_on ? "expectation ignored-retry-after" : "expectation");
        assert_contains(report(), "MaxPolls is 0 (job \"job\", url)");
        assert_string_equal(remarks(), "");
        assert_int_equal(t.history.polls, 1);
    }
}

static void each_error_has_its_rule_and_its_remark(void **state) {
    const struct {
        enum outcome outcome;
        int16_t code;
        const char *rule, *remark;
    } cases[] = {
        {OUTCOME_FAILED, 422, "", "a scrape got 422"},
        {OUTCOME_BAD_REQUEST, 413, "bad-request", "a scrape got 413"},
        {OUTCOME_NO_CREDENTIALS, 401, "bad-request", ""},
        {OUTCOME_UNKNOWN_ROUTE, 405, "unknown-route", ""},
        {OUTCOME_UNKNOWN_TASK, 404, "unknown-task", ""},
        {OUTCOME_NO_PAGE, 403, "", ""},
        {OUTCOME_NO_SUCH_SITE, 422, "no-such-site", "a scrape got 422"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin_again();
        t.task.job = "job";
        repeat(1, refusal(cases[i].outcome, cases[i].code));
        assert_string_equal(rules(), cases[i].rule);
        assert_string_equal(remarks(), cases[i].remark);
        assert_true(t.history.was_asked_about);
    }
}

static void some_errors_blame_nobody(void **state) {
    struct event icon = refusal(OUTCOME_UNKNOWN_ROUTE, 404);
    struct event look = refusal(OUTCOME_NO_SUCH_SITE, 422);
    struct event replaced = refusal(OUTCOME_BAD_REQUEST, 503);
    icon.path = "/favicon.ico";
    icon.only_looks = look.only_looks = true;
    replaced.was_refused = false;
    replaced.operation = OPERATION_START;
    t.task.job = "job";
    repeat(9, icon);
    repeat(1, look);
    repeat(1, replaced);
    assert_string_equal(rules(), "");
    assert_string_equal(remarks(), "");
    assert_false(t.history.was_asked_about);

    t.task.job = NULL; /* only a job's tasks have remarks */
    repeat(1, refusal(OUTCOME_FAILED, 422));
    assert_string_equal(remarks(), "");
}

static void three_repeats_after_a_permanent_error_are_allowed(void **state) {
    for (int16_t code = 399; code <= 430; code++) {
        bool is_permanent = code == 400 || code == 401 || code == 403 || code == 404 || code == 410;
        begin_again();
        repeat(4, refusal(OUTCOME_NO_PAGE, code));
        assert_string_equal(rules(), "");
        repeat(1, refusal(OUTCOME_NO_PAGE, code));
        assert_string_equal(rules(), is_permanent ? "retried-permanent-error" : "");
    }
    begin_again();
    repeat(4, refusal(OUTCOME_NO_CREDENTIALS, 401));
    assert_string_equal(rules(), "bad-request");
    repeat(1, refusal(OUTCOME_NO_CREDENTIALS, 401));
    assert_contains(report(), "GET /p was sent 4 more times after it got 401");
    repeat(1, (struct event){.operation = OPERATION_SCRAPE, .code = 200});
    assert_string_equal(rules(), "");

    repeat(4, refusal(OUTCOME_NO_PAGE, 403));
    conduct_forget_failures(&t.conduct);
    repeat(4, refusal(OUTCOME_NO_PAGE, 403));
    assert_string_equal(rules(), "");
}

static void a_request_is_the_same_by_all_but_a_polls_query(void **state) {
    const char *const texts[] = {"a", "b", "c", "d", "e"};
    for (int part = 0; part < 5; part++) {
        begin_again();
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            struct event event = refusal(OUTCOME_NO_PAGE, 404);
            const char **parts[] = {&event.method, &event.path, &event.query, &event.body,
                                    &event.query};
            *parts[part] = texts[i];
            event.operation = part == 4 ? OPERATION_STATUS : OPERATION_CRAWL;
            repeat(1, event);
        }
        assert_string_equal(rules(), part == 4 ? "retried-permanent-error" : "");
    }
}

static void the_same_fault_again_is_counted(void **state) {
    for (int i = 0; i < 2; i++) {
        observe(failed_by_route(OPERATION_START, 503), "9", 0);
        repeat(1, (struct event){.operation = OPERATION_START, .code = 200});
    }
    assert_string_equal(report(), "ignored-retry-after #2: 1 of the repeats of GET /p came sooner "
                                  "than Retry-After allowed (2 times)");
    assert_int_equal(t.conduct.failed_requests.count, 0);
}

static void past_a_limit_findings_are_only_counted(void **state) {
    char text[16];
    for (int i = 0; i < MAX_TENANT_FINDINGS + 2; i++) {
        struct event unknown = refusal(OUTCOME_UNKNOWN_TASK, 404);
        snprintf(text, sizeof text, "/%d", i);
        unknown.path = unknown.error = text;
        repeat(1, unknown);
        cause((struct effect){EFFECT_SELECTED, .text = text});
    }
    assert_int_equal(t.conduct.failed_requests.count, MAX_TENANT_FINDINGS);
    assert_int_equal(t.conduct.selectors.count, MAX_TENANT_FINDINGS);
    repeat(1, refusal(OUTCOME_NO_CREDENTIALS, 401));
    assert_contains(report(), "unknown-task #1000: /999 selector-matched-nothing");
    assert_contains(report(),
                    "\"/999\" has found nothing on any page unknown-task #0: 2 more findings");
    assert_null(strstr(report(), "bad-request"));

    begin_again();
    t.totals = (struct finding_totals){{MAX_NOTED_FINDINGS - 1}, MAX_NOTED_FINDINGS};
    repeat(9, refusal(OUTCOME_UNKNOWN_TASK, 404));
    repeat(1, refusal(OUTCOME_UNKNOWN_ROUTE, 404));
    repeat(1, (struct event){.outcome = OUTCOME_UNKNOWN_ROUTE, .error = "another"});
    assert_contains(report(), "why (10 times) unknown-route #0: 1 more findings");
    t.totals = (struct finding_totals){{1}};
}

static void a_selector_is_cleared_by_any_page(void **state) {
    t.task.job = "job";
    repeat(1, (struct event){.operation = OPERATION_SCRAPE, .code = 200});
    cause((struct effect){EFFECT_SELECTED, .text = "a"});
    cause((struct effect){EFFECT_SELECTED, .text = "a"});
    cause((struct effect){EFFECT_SELECTED, .text = "a", .name = "src"});
    assert_string_equal(rules(), "selector-matched-nothing selector-matched-nothing");
    cause((struct effect){EFFECT_SELECTED, .text = "a", .count = 1});
    cause((struct effect){EFFECT_SELECTED, .text = "a"});
    assert_string_equal(report(), "selector-matched-nothing #1: the selector \"a\" has found "
                                  "nothing with the attribute src on any page (job \"job\", url)");
    cause((struct effect){EFFECT_SELECTED, .text = "b", .count = 1});
    cause((struct effect){EFFECT_LINKS_OFF_HOST});
    conduct_observe_disconnect(&t.seen);
    assert_string_equal(remarks(),
                        "no match found by a\nno src found by a\nCrossDomainAccess left links out");
    t.event.was_unsent = true;
    conduct_observe_disconnect(&t.seen);
    assert_contains(remarks(), "out\nthe client left before a reply");
}

static void only_the_first_remarks_are_kept(void **state) {
    char remark[300];
    for (int i = 0; i < 20; i++) {
        snprintf(remark, sizeof remark, "%02d\n%0200d", i % 10, 0);
        finding_store_add_remark(&t.conduct.findings, "id", remark);
    }
    assert_contains(remarks(), "0\n04");
    assert_null(strstr(remarks(), "\n05"));
    assert_string_equal(strrchr(remarks(), '\n'), "\nmore remarks than are kept");
    /* Each is two digits, an escaped line break, 200 digits and the line break that ends it. */
    assert_int_equal(strlen(remarks()), (size_t)5 * 205 + strlen("more remarks than are kept"));
}

static void long_texts_stay_apart_and_whole_characters_when_abridged(void **state) {
    char text[401] = "", first[64], second[64];
    for (size_t i = 0; i < 200; i++)
        memcpy(text + 2 * i, "é", 3);
    for (size_t size = 32; size <= sizeof first; size++) {
        assert_true(strlen(finding_abridge(first, size, text)) < size);
        assert_true(unicode_is_printable(first));
        assert_int_equal(first[strlen(first) - 1], ')');
    }
    text[201]++;
    assert_string_not_equal(finding_abridge(second, sizeof second, text), first);
    assert_string_equal(finding_abridge(first, sizeof first, text + 338), text + 338);
}

static void a_start_warns_once_of_each_rule(void **state) {
    const struct {
        enum effect_kind kind;
        struct task_view task;
        const char *rule;
    } cases[] = {
        {EFFECT_TASK_REMOVED, {.step = CREATED, .was_announced = true}, "restarted-job"},
        {EFFECT_TASK_REMOVED, {.step = BUSY, .was_announced = true}, "restarted-job"},
        {EFFECT_TASK_REMOVED, {.step = CUT, .was_announced = true}, "restarted-job"},
        {EFFECT_TASK_REMOVED, {.step = GONE, .was_announced = true}, ""},
        {EFFECT_TASK_REMOVED, {.step = DENIED, .was_announced = true}, ""},
        {EFFECT_TASK_REMOVED, {.step = CREATED}, ""},
        {EFFECT_TASK_CONTINUED, {.step = HANDLED, .was_used = true}, "continued-job"},
        {EFFECT_TASK_CONTINUED, {.is_from_earlier_run = true}, "continued-job"},
        {EFFECT_TASK_CONTINUED, {.step = HANDLED}, ""},
        {EFFECT_TASK_CONTINUED, {.step = CREATED, .was_used = true}, ""},
        {EFFECT_TASK_GIVEN_AGAIN, {.step = HANDLED, .was_used = true}, ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin_again();
        repeat(1, (struct event){.operation = OPERATION_START, .code = 200});
        struct script waiving = t.script;
        waiving.expect.allowed = ALL_RULES;
        struct effect effect = {cases[i].kind, cases[i].task};
        const char *const ids[] = {"waives", "first", "second"};
        for (size_t n = 0; n < COUNT_OF(ids); n++) {
            effect.task.id = ids[n];
            effect.task.script = n ? &t.script : &waiving;
            cause(effect);
        }
        assert_string_equal(rules(), cases[i].rule);
    }
}

static void a_job_is_never_polled_if_none_of_its_tasks_is(void **state) {
    struct task_history asked = {.was_asked_about = true}, unasked = {0};
    const struct task_view tasks[] = {
        {"a1", "u1", "ignored", .history = &unasked},
        {"a2", "u2", "ignored", .was_announced = true},
        {"a3", "u3", "ignored", .was_announced = true},
        {"b1", "u4", "polled", .was_announced = true},
        {"b2", "u5", "polled", .was_used = true},
        {"c", "u6", "failed", .history = &asked, .was_announced = true},
        {"d", "u7", "its reply was lost"},
        {"of no job", .was_announced = true},
    };
    struct arena arena = {0};
    struct map jobs = {0};
    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        conduct_count_toward_job(&jobs, &tasks[i], &arena);
    conduct_report_jobs(&jobs, (struct finding_sink){add_line, &t});
    assert_string_equal(buffer_text(&t.report),
                        "never-polled? #0: the job was started, but none of its tasks has been "
                        "polled, crawled or scraped so far (job \"ignored\", u2)");
    map_free(&jobs, NULL);
    arena_free(&arena);
}

static void over_ten_idle_connections_are_a_leak(void **state) {
    const struct {
        int count;
        bool side_by_side, are_closed;
        const char *while_open, *afterwards;
    } cases[] = {
        {10, false, true, "", ""},
        {11, false, true, "leaked-connections", "leaked-connections"},
        {12, false, false, "leaked-connections", ""}, /* they were used again */
        {12, true, true, "leaked-connections", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct connection_history connections[12] = {0};
        struct map idle = {0};
        begin_again();
        for (int n = 0; n < cases[i].count; n++) {
            repeat(1, (struct event){.connection = n + 1, .code = 200});
            conduct_observe_first_reply(&t.seen, &idle, &connections[n],
                                        cases[i].side_by_side ? cases[i].count : n + 1);
        }
        assert_string_equal(rules(), cases[i].while_open);
        for (int n = cases[i].count; n-- > 0;) {
            assert_string_equal(conduct_tenant_of(&connections[n]), "tenant");
            conduct_observe_idle_end(&t.conduct, &idle, &connections[n], cases[i].are_closed);
            if (n == 11)
                assert_string_equal(rules(), "leaked-connections");
            if (n == 10)
                assert_string_equal(rules(), cases[i].afterwards);
        }
        assert_int_equal(idle.count, 0);
        map_free(&idle, NULL);
    }
}

static void a_leak_may_outlast_its_tenant(void **state) {
    struct connection_history connections[11] = {0};
    struct map idle = {0};
    for (size_t n = 0; n < COUNT_OF(connections); n++) {
        repeat(1, (struct event){.connection = n + 1, .code = 200});
        conduct_observe_first_reply(&t.seen, &idle, &connections[n], n + 1);
    }
    for (size_t n = 0; n < COUNT_OF(connections); n++) {
        conduct_observe_idle_end(NULL, &idle, &connections[n], false);
        assert_null(conduct_tenant_of(&connections[n]));
    }
    map_free(&idle, NULL);
}

static void only_a_poll_that_reached_the_script_is_counted_or_excused(void **state) {
    struct event skipped = failed_by_route(OPERATION_STATUS, 503), crawl = poll_of(BUSY);
    struct event cut = crawl;
    crawl.operation = OPERATION_CRAWL;
    cut.fault = FAULT_CUT;
    t.task.job = "job";
    observe(poll_of(BUSY), "9", 0);
    repeat(1, skipped);
    repeat(1, crawl);
    conduct_observe_disconnect(&t.seen);
    assert_int_equal(t.history.polls, 1);
    repeat(1, poll_of(HANDLED));
    assert_string_equal(rules(), "ignored-retry-after");
    assert_string_equal(remarks(), "a poll got 503");

    cut.step = HANDLED;
    repeat(1, cut);
    conduct_observe_disconnect(&t.seen);
    assert_int_equal(t.history.polls_at_end, 1);

    /* The history may have begun again before the client leaves. */
    repeat(1, poll_of(HANDLED));
    conduct_restart_task(&t.conduct, &t.task, false);
    conduct_observe_disconnect(&t.seen);
    assert_int_equal(t.history.polls_at_end, 0);

    repeat(1, (struct event){.operation = OPERATION_START, .was_unsent = true});
    conduct_observe_disconnect(&t.seen);
    t.task.history = NULL; /* as of a crawler's item */
    repeat(1, poll_of(BUSY));
    repeat(1, skipped);
    assert_string_equal(remarks(), "");
}

static void only_a_used_task_that_is_given_again_allows_another_poll(void **state) {
    for (enum effect_kind kind = EFFECT_TASK_REMOVED; kind <= EFFECT_DOWNLOAD_BLOCKED; kind++) {
        begin_again();
        repeat(1, (struct event){.operation = OPERATION_START, .code = 200});
        t.task.was_announced = true;
        cause((struct effect){kind, t.task, .text = "why"});
        assert_int_equal(strstr(rules(), "restarted-job") != NULL, kind == EFFECT_TASK_REMOVED);
        t.task.was_used = true;
        cause((struct effect){kind, t.task, .text = "why"});
        assert_int_equal(t.history.times_given_again,
                         kind == EFFECT_TASK_GIVEN_AGAIN || kind == EFFECT_TASK_CONTINUED);
    }
}

static void a_task_that_goes_on_has_each_fault_reported_once(void **state) {
    observe(poll_of(BUSY), "9", 0);
    repeat(1, poll_of(BUSY));
    assert_contains(report(), "to its end so far; its last answer was HTTP 503");
    t.script.expect.min_polls = 1;
    conduct_restart_task(&t.conduct, &t.task, true);
    t.task.was_used = false; /* so conduct_report_unused speaks for it */
    assert_string_equal(rules(), "ignored-retry-after");
}

static void a_route_that_does_not_exist_may_be_retried_too_often(void **state) {
    repeat(5, refusal(OUTCOME_UNKNOWN_ROUTE, 404));
    assert_string_equal(rules(), "unknown-route retried-permanent-error");
}

static void add_task_length(const struct finding_sink *sink, const struct finding *finding) {
    buffer_format(&t.report, "%s %zu", finding->tenant, strlen(finding->task));
}

static void a_kept_finding_has_its_own_texts_and_the_longest_id(void **state) {
    char id[MAX_ID_BYTES + 2] = "", tenant[] = "mine";
    struct finding_sink sink = finding_store_sink(&t.conduct.findings);
    sink.task = &(struct task_view){memset(id, 'x', sizeof id - 1)};
    sink.tenant = tenant;
    finding_report(sink, RULE_UNKNOWN_TASK, "why");
    id[0] = tenant[0] = '\0';
    assert_string_equal(report_with((struct finding_sink){add_task_length}), "mine 1024");
}

static void a_full_store_counts_all_but_a_warning_that_may_be_withdrawn(void **state) {
    struct finding_sink sink = finding_store_sink(&t.conduct.findings);
    t.conduct.findings.limit = 0;
    finding_report(sink, RULE_BAD_REQUEST, "why");
    sink.key = "key";
    finding_report(sink, RULE_IGNORED_RETRY_AFTER, "why");
    finding_report(sink, RULE_HOT_LOOP, "why");
    assert_string_equal(rules(), "ignored-retry-after bad-request");
}

static void a_remark_that_is_kept_already_takes_no_room(void **state) {
    char remark[160];
    for (int i = 0; i < 7; i++) {
        snprintf(remark, sizeof remark, "%0142d", i);
        finding_store_add_remark(&t.conduct.findings, "id", remark);
    }
    finding_store_add_remark(&t.conduct.findings, "id", remark);
    assert_int_equal(strlen(remarks()), 1000);
    finding_store_add_remark(&t.conduct.findings, "id", "another");
    assert_string_equal(remarks() + 1000, "\nmore remarks than are kept");
}

static void what_quotes_a_request_is_masked(void **state) {
    struct event bad = refusal(OUTCOME_BAD_REQUEST, 400);
    bad.error = "invalid token near 'SECRET'";
    repeat(1, bad);
    cause((struct effect){EFFECT_CONFIG_IGNORED, .text = bad.error, .name = "job"});
    cause((struct effect){EFFECT_DOCUMENT_FAULTY, .text = bad.error});
    assert_string_equal(rules(), "bad-task-document bad-request bad-job-config");
    assert_null(strstr(report(), "SECRET"));
}

#define CONDUCT_TEST(test) cmocka_unit_test_setup_teardown(test, begin, forget_all)

int main(void) {
    const struct CMUnitTest tests[] = {
        CONDUCT_TEST(retry_after_is_kept_to_within_a_timers_slack),
        CONDUCT_TEST(a_reply_that_never_came_binds_nobody),
        CONDUCT_TEST(a_hot_loop_is_over_twenty_in_a_second),
        CONDUCT_TEST(three_polls_after_the_end_are_allowed),
        CONDUCT_TEST(what_is_left_undone_is_pending_until_the_end),
        CONDUCT_TEST(an_expectation_includes_its_bounds),
        CONDUCT_TEST(a_restart_keeps_the_wrong_and_forgives_the_undone),
        CONDUCT_TEST(each_error_has_its_rule_and_its_remark),
        CONDUCT_TEST(some_errors_blame_nobody),
        CONDUCT_TEST(three_repeats_after_a_permanent_error_are_allowed),
        CONDUCT_TEST(a_request_is_the_same_by_all_but_a_polls_query),
        CONDUCT_TEST(the_same_fault_again_is_counted),
        CONDUCT_TEST(past_a_limit_findings_are_only_counted),
        CONDUCT_TEST(a_selector_is_cleared_by_any_page),
        CONDUCT_TEST(only_the_first_remarks_are_kept),
        CONDUCT_TEST(long_texts_stay_apart_and_whole_characters_when_abridged),
        CONDUCT_TEST(a_start_warns_once_of_each_rule),
        CONDUCT_TEST(a_job_is_never_polled_if_none_of_its_tasks_is),
        CONDUCT_TEST(over_ten_idle_connections_are_a_leak),
        CONDUCT_TEST(a_leak_may_outlast_its_tenant),
        CONDUCT_TEST(only_a_poll_that_reached_the_script_is_counted_or_excused),
        CONDUCT_TEST(only_a_used_task_that_is_given_again_allows_another_poll),
        CONDUCT_TEST(a_task_that_goes_on_has_each_fault_reported_once),
        CONDUCT_TEST(a_route_that_does_not_exist_may_be_retried_too_often),
        CONDUCT_TEST(a_kept_finding_has_its_own_texts_and_the_longest_id),
        CONDUCT_TEST(a_full_store_counts_all_but_a_warning_that_may_be_withdrawn),
        CONDUCT_TEST(a_remark_that_is_kept_already_takes_no_room),
        CONDUCT_TEST(what_quotes_a_request_is_masked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
