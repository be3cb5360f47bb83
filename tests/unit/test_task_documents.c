/* SmoothCrawler's Task document and its Runner, and the names and addresses of ZooKeeper. */
#include "tests/support/quoted_json.h"

#include "server/smoothcrawler/batch_runner.h"
#include "server/smoothcrawler/names.h"
#include "server/smoothcrawler/task_document.h"
#include "server/smoothcrawler/zookeeper/znodes.h"

static struct arena arena;
static struct diagnostics diag;

/* Clears `diag`. NULL if the document is refused. */
static json_t *read_as(enum read_mode mode, const char *text) {
    json_t *given = from_quoted(&arena, text);
    diag = (struct diagnostics){0};
    json_t *task = task_document_read(&(struct reader){&arena, &diag, mode}, given);
    json_decref(given);
    assert_int_equal(task == NULL, diag.count > 0);
    return task;
}

static void a_document_is_completed_or_refused(void **state) {
    static const char *const cases[][2] = {
        {"{}", "{'running_content':[],'cookie':{},'authorization':{},'in_progressing_id':'-1','"
               "running_result':{'success_count':0,'fail_count':0},'running_status':'nothing','"
               "result_detail':[]}"},
        {"{'running_content': [{'task_id': ' 7', 'url': 'u'}]}",
         "[{'task_id':' 7','url':'u','method':'GET','parameters':null,'header':null,'body':null}]"},
        {"{'result_detail': [{}]}",
         "[{'task_id':null,'state':null,'status_code':null,'response':null,'error_msg':null}]"},
        {"{'cookies': {'a': 1}}", "'cookie':{'a':1}"},
        {"{'in_progressing_id': 3}", "'in_progressing_id':'3'"},
        {"{'running_status': 'running'}", "'running_status':'processing'"},
        {"{'running_status': 'other'}", "'running_status':'other'"},
        {"{'running_result': {'fail_count': 2147483647}}", "'fail_count':2147483647"},
        {"[]", "expected an object"},
        {"{'other': 1}", "$.other: unknown key"},
        {"{'cookies': {}, 'cookie': {}}", "$.cookies: cookies and cookie cannot be used together"},
        {"{'cookie': []}", "$.cookie: expected an object"},
        {"{'authorization': 1}", "$.authorization: expected an object"},
        {"{'in_progressing_id': 1.0}", "$.in_progressing_id: must be a whole number, written"},
        {"{'in_progressing_id': 'a'}", "$.in_progressing_id: expected a whole number"},
        {"{'running_status': 1}", "$.running_status: expected text"},
        {"{'running_result': {'success_count': -1}}", "$.running_result.success_count: "},
        {"{'running_result': {'fail_count': 2147483648}}", "$.running_result.fail_count: "},
        {"{'result_detail': {}}", "$.result_detail: expected an array of objects"},
        {"{'running_content': [{'url': 'u'}]}", "$.running_content[0].task_id: is required"},
        {"{'running_content': [{'task_id': true, 'url': 'u'}]}", "[0].task_id: expected"},
        {"{'running_content': [{'task_id': 0, 'url': ''}]}", "[0].url: must not be empty"},
        {"{'running_content': [{'task_id': 0, 'url': 1}]}", "[0].url: expected"},
        {"{'running_content': [{'task_id': 1, 'url': 'u'}, {'task_id': '01', 'url': 'u'}, "
         "{'task_id': 2, 'url': 'u'}]}",
         "$.running_content[1].task_id: 1 is used twice"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *task = read_as(READ_FIXTURE, cases[i][0]);
        const char *outcome = task ? to_quoted(&arena, task) : diag.first;
        assert_contains(outcome, cases[i][1]);
        assert_between(diag.count, 0, 1);
        json_decref(task);
    }
}

static void a_stored_counter_may_have_passed_the_limit(void **state) {
    static const struct {
        long long count;
        bool is_read;
    } cases[] = {
        {-1, false}, {INT32_MAX + 1LL, true}, {UINT32_MAX, true}, {UINT32_MAX + 1LL, false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *form = "{'running_result': {'fail_count': %lld}}";
        json_t *task = read_as(READ_MESSAGE, arena_format(&arena, form, cases[i].count));
        assert_int_equal(task != NULL, cases[i].is_read);
        json_decref(task);
    }
}

/* A whole document, whose items have the task_ids 5, 6 and 7. */
static json_t *document_at(int in_progress, const char *status, const char *details) {
    const char *form =
        "{'running_content': [{'task_id': 5, 'url': 'a'}, {'task_id': 6, 'url': 'b'}, {'task_id': "
        "7, 'url': 'c'}], 'in_progressing_id': %d, 'running_status': '%s', 'result_detail': [%s], "
        "'running_result': {'success_count': 1, 'fail_count': 1}}";
    return read_as(READ_FIXTURE, arena_format(&arena, form, in_progress, status, details));
}

static const char *fault_for_a_real_runner(json_t *given) {
    json_t *task = read_as(READ_FIXTURE, to_quoted(&arena, given));
    bool is_fit = task_document_check_as_real(given, task, &diag);
    assert_int_equal(diag.count, !is_fit);
    json_decref(task);
    return diag.first;
}

static void a_real_runner_needs_every_key_and_a_method_that_it_knows(void **state) {
    static const char *const methods[] = {"GET", "post", "PUT", "DELETE", "HEAD", "OPTIONS"};
    json_t *given = document_at(0, "nothing", "");
    json_t *item = json_array_get(json_object_get(given, RUNNING_CONTENT), 1);
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        json_object_set_new(item, "method", json_string(methods[i]));
        assert_string_equal(fault_for_a_real_runner(given), "");
    }
    json_object_set_new(item, "method", json_string("PATCH"));
    assert_contains(fault_for_a_real_runner(given), "$.running_content[1].method: must be GET");
    json_object_del(item, "body");
    assert_contains(fault_for_a_real_runner(given), "$.running_content[1].body: is missing");
    json_object_del(json_object_get(given, RUNNING_RESULT), FAIL_COUNT);
    assert_contains(fault_for_a_real_runner(given), "$.running_result.fail_count: is missing");
    json_object_del(given, "cookie");
    assert_contains(fault_for_a_real_runner(given), "$.cookie: is missing");
    json_decref(given);
}

/* A letter for each item: waiting, running or finished. */
static const char *phases_of(const struct batch_position *position) {
    char *letters = arena_alloc(&arena, 4);
    for (size_t i = 0; i < 3; i++)
        letters[i] = "wrf"[batch_item_phase(position, i)];
    return letters;
}

static void a_fixture_starts_at_a_task_id_and_a_real_runner_at_a_list_index(void **state) {
    static const struct {
        int in_progress;
        bool is_stopped;
        const char *status, *details;
        size_t at;
        const char *phases;
        size_t real_start;
    } cases[] = {
        {6, false, "nothing", "", 1, "www", 3},
        {7, false, "processing", "", 2, "ffr", 3},
        {6, false, "processing", "{'task_id': 6}", 1, "frw", 3},
        {6, true, "processing", "{'task_id': 5}, {'task_id': 6}", 1, "ffw", 3},
        {6, true, "processing", "{'task_id': 6}, {'task_id': 5}", 1, "frw", 3},
        {0, false, "processing", "", 0, "www", 0},
        {2, false, "nothing", "", 0, "www", 2},
        {-1, false, "nothing", "", 0, "www", 2},
        {-3, false, "nothing", "", 0, "www", 0},
        {-4, false, "nothing", "", 0, "www", 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *task = document_at(cases[i].in_progress, cases[i].status, cases[i].details);
        struct batch *batch = batch_new(task, cases[i].is_stopped);
        assert_string_equal(batch->items[2].url, "c");
        assert_int_equal(batch->start.at, cases[i].at);
        assert_string_equal(phases_of(&batch->start), cases[i].phases);
        assert_int_equal(batch->real_start, cases[i].real_start);
        batch_free(batch);
        json_decref(task);
    }
}

static void a_batch_is_misnumbered_unless_it_counts_from_zero(void **state) {
    static const char *const cases[][3] = {
        {"0", "'1'", ""}, {"1", "0", "[0] has the task_id 1"}, {"0", "2", "[1] has the task_id 2"}};
    const char *form =
        "{'running_content': [{'task_id': %s, 'url': 'a'}, {'task_id': %s, 'url': 'b'}]}";
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char why[DIAGNOSTIC_SIZE] = "";
        json_t *task = read_as(READ_FIXTURE, arena_format(&arena, form, cases[i][0], cases[i][1]));
        assert_int_equal(batch_is_misnumbered(why, task, "c"), *cases[i][2] != '\0');
        assert_contains(why, cases[i][2]);
        json_decref(task);
    }
}

static struct runner runner_of(json_t *task) {
    const struct batch *batch = batch_new(task, false);
    return (struct runner){batch, batch->start, task, .last_write = INT64_MAX};
}

static void free_runner(struct runner runner) {
    batch_free((struct batch *)runner.batch);
    json_decref(runner.task);
}

static void an_outcome_becomes_a_detail_and_a_count(void **state) {
    static const struct {
        wds_state state;
        int code; /* -1: no Result */
        const char *content, *detail;
    } cases[] = {
        {WDS_STATE_HANDLED, 200, "a", "'done','status_code':200,'response':'a','error_msg':null"},
        {WDS_STATE_HANDLED, 299, NULL, "'done','status_code':200,'response':''"},
        {WDS_STATE_HANDLED, 200, PAGE_OF_NO_SITE, "'done','status_code':200,'response':''"},
        {WDS_STATE_HANDLED, 300, "a",
         "'error','status_code':500,'response':'a','error_msg':'the download gave HTTP 300'"},
        {WDS_STATE_HANDLED, 0, NULL, "null,'error_msg':'the download gave no response'"},
        {WDS_STATE_HANDLED, -1, NULL, "null,'error_msg':'the download gave no response'"},
        {WDS_STATE_DELETED, 200, NULL, "null,'error_msg':'the download ended as Deleted'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct runner runner = runner_of(document_at(6, "nothing", ""));
        wds_download_info result = {.http_status_code = cases[i].code};
        struct step outcome = {
            .status = {.state = cases[i].state, .result = cases[i].code < 0 ? NULL : &result},
            .content = cases[i].content};
        assert_true(runner_write(&runner, NULL) && runner_write(&runner, &outcome));
        const char *counts =
            strstr(cases[i].detail, "done") ? "2,'fail_count':1" : "1,'fail_count':2";
        assert_contains(to_quoted(&arena, runner.task), cases[i].detail);
        assert_contains(to_quoted(&arena, runner.task), counts);
        free_runner(runner);
    }
}

/* After each write until the Runner has no work: the phases, and a + while it is in mid-run. */
static const char *run_to_the_end(struct runner *runner) {
    struct buffer out = {0};
    while (runner_has_work(runner) && runner_write(runner, &(struct step){0}))
        buffer_format(&out, "%s%s ", phases_of(&runner->position),
                      runner->is_in_mid_run ? "+" : "");
    return arena_take(&arena, &out);
}

static void a_runner_goes_on_from_where_it_was(void **state) {
    enum start { AFRESH, IN_ITEM, AFTER_ITEM };
    static const struct {
        const char *status;
        enum start start;
        int64_t last_write;
        const char *writes;
    } cases[] = {
        {"nothing", AFRESH, 9, "wrw+ wfw+ wfr+ wff+ wff "},
        {"nothing", AFRESH, 2, "wrw+ wfw+ "},
        {"nothing", AFRESH, 0, ""},
        {"nothing", AFTER_ITEM, 1, "wrw+ "},
        {"processing", AFRESH, 2, "frw+ ffw+ "},
        {"processing", IN_ITEM, 2, "ffw+ ffr+ "},
        {"processing", AFTER_ITEM, 9, "ffr+ fff+ fff "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct runner runner = runner_of(document_at(6, cases[i].status, ""));
        runner.last_write = cases[i].last_write;
        if (cases[i].start != AFRESH)
            runner_resume(&runner, cases[i].start == AFTER_ITEM);
        const char *writes = run_to_the_end(&runner);
        assert_string_equal(writes, cases[i].writes);
        assert_int_equal(runner.writes, span_count_byte(span_of(writes), ' '));
        free_runner(runner);
    }
}

static void a_runner_that_lacks_room_drops_a_response_or_gives_up(void **state) {
    struct runner runner =
        runner_of(document_at(5, "nothing", "{'response': 'a'}, {'response': 'b'}"));
    assert_true(runner_drop_response(&runner));
    assert_contains(to_quoted(&arena, runner.task), "'response':'a','error_msg':null");
    assert_contains(to_quoted(&arena, runner.task),
                    "'response':null,'error_msg':'the response was left out");
    assert_true(runner_write(&runner, NULL) && runner_give_up(&runner));
    assert_string_equal(task_document_status(runner.task), "error");
    assert_string_equal(phases_of(&runner.position), "www");
    assert_false(runner_has_work(&runner) || runner.is_in_mid_run || runner.has_begun_item);
    free_runner(runner);
}

static void a_backup_and_a_heartbeat_go_by_the_status(void **state) {
    static const struct {
        const char *status, *task_state, *backup; /* NULL: no takeover */
    } cases[] = {
        {"processing", "processing", "'6','running_result':{'success_count':1,'fail_count':1}"},
        {"error", "error",
         "'0','running_result':{'success_count':0,'fail_count':0},'running_status':'error','result_"
         "detail':[]"},
        {"nothing", "nothing"},
        {"done", "done"},
        {"terminate", "terminate"},
        {"other", "nothing"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct runner dead = runner_of(document_at(6, cases[i].status, "{}"));
        assert_string_equal(znodes_task_state(dead.task), cases[i].task_state);
        assert_int_equal(runner_backup_takes_over(&dead), cases[i].backup != NULL);
        json_t *backup = runner_backup_document(&dead);
        if (cases[i].backup)
            assert_contains(to_quoted(&arena, backup), cases[i].backup);
        json_decref(backup);
        free_runner(dead);
    }
}

static void a_members_name_ends_in_a_separator_and_a_number(void **state) {
    static const struct {
        const char *name;
        char separator;
    } cases[] = {{"a_1", '_'}, {"a_b-09", '-'}, {"_1", '_'}, {"a1"}, {"a_"}, {"1"}, {"a_1b"}, {""}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(names_separator(cases[i].name), cases[i].separator);
        assert_int_equal(names_check_crawler(cases[i].name, &diag), cases[i].separator != 0);
    }
    assert_false(names_check_crawler("a/b_1", &diag));
    assert_true(names_check_together("a_1", "b_2", "g", &diag));
    assert_false(names_check_together("a_1", "a-2", "g", &diag));
}

/* By "ZNodes" in ZooKeeper's Programmer's Guide. */
static void what_a_nodes_name_cannot_have_is_refused_or_escaped(void **state) {
    static const char *const allowed[] = {" ~",     "...",    ".a",    "\u00A0",
                                          "\uD7FF", "\uF900", "\uFFEF"};
    static const char *const refused[][2] = {
        {"", ""},
        {".", "%2E"},
        {"..", "%2E%2E"},
        {"a/%", "a%2F%25"},
        {"\x1F", "%1F"},
        {"\x7F", "%7F"},
        {"\xC2\x9F", "%C2%9F"},
        {"\uE000", "%EE%80%80"},
        {"\uF8FF", "%EF%A3%BF"},
        {"\uFFF0", "%EF%BF%B0"},
        {"\U00010000", "%F0%90%80%80"},
        {"\xFF", "%FF"},
    };
    struct buffer path = {0};
    for (size_t i = 0; i < COUNT_OF(allowed); i++) {
        assert_true(names_check_node(allowed[i], &diag));
        names_add_escaped(&path, allowed[i]);
        assert_string_equal(arena_take(&arena, &path), allowed[i]);
    }
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        assert_false(names_check_node(refused[i][0], &diag));
        names_add_escaped(&path, refused[i][0]);
        assert_string_equal(arena_take(&arena, &path), refused[i][1]);
    }
}

static const char *ensemble_of(const char *address) {
    struct ensemble ensemble;
    diag = (struct diagnostics){0};
    if (!session_parse_ensemble(&ensemble, address, &arena, &diag))
        return "refused";
    return arena_format(&arena, "%s %s", ensemble.hosts, ensemble.chroot);
}

static void an_address_has_servers_and_then_a_chroot(void **state) {
    static const char *const cases[][2] = {
        {"a", "a:2181 "},
        {" a:1 , b:65535,c/ ", "a:1,b:65535,c:2181 "},
        {"[::1]/d/e/", "::1:2181 /d/e"},
        {"[::1]:2/d", "::1:2 /d"},
    };
    static const char *const bad[] = {"",        "/d",  "a,", ":1",   "a:",      "a:0",  "a:+1",
                                      "a:65536", "a 1", "[]", "[::1", "[::1]x1", "a//d", "a/d/.."};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(ensemble_of(cases[i][0]), cases[i][1]);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_string_equal(ensemble_of(bad[i]), "refused");
    assert_contains(ensemble_of(arena_format(&arena, "%04096d", 0)), "0:2181");
    assert_string_equal(ensemble_of(arena_format(&arena, "%04097d", 0)), "refused");
    assert_contains(diag.first, "limit of 4096 bytes");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_document_is_completed_or_refused),
        cmocka_unit_test(a_stored_counter_may_have_passed_the_limit),
        cmocka_unit_test(a_real_runner_needs_every_key_and_a_method_that_it_knows),
        cmocka_unit_test(a_fixture_starts_at_a_task_id_and_a_real_runner_at_a_list_index),
        cmocka_unit_test(a_batch_is_misnumbered_unless_it_counts_from_zero),
        cmocka_unit_test(an_outcome_becomes_a_detail_and_a_count),
        cmocka_unit_test(a_runner_goes_on_from_where_it_was),
        cmocka_unit_test(a_runner_that_lacks_room_drops_a_response_or_gives_up),
        cmocka_unit_test(a_backup_and_a_heartbeat_go_by_the_status),
        cmocka_unit_test(a_members_name_ends_in_a_separator_and_a_number),
        cmocka_unit_test(what_a_nodes_name_cannot_have_is_refused_or_escaped),
        cmocka_unit_test(an_address_has_servers_and_then_a_chroot),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
