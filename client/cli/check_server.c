/* wdsclient check-server: reads raw replies as strictly as the vendor's client does. */
#include "client/cli/commands.h"

#include "client/library/client.h"
#include "contract/errors.h"
#include "util/program/checks.h"
#include "util/text/url.h"

#include <stdio.h>

#define UNKNOWN_ID "00000000000000000000000000000000"

struct checker {
    wds_client *client;
    struct checks checks;
    struct arena arena; /* owns what is read */
};

/* transport_fetch, which also tells `diag` of each code that the vendor's client would not follow.
 * The caller decides whether an error fails the check. */
static wds_error_kind fetch_strictly(wds_client *client, struct http_request request,
                                     bool allows_202, struct diagnostics *diag, wds_error *error) {
    if (!request.url)
        return error_no_memory(error);
    /* As a warning, the request is shown only if the check fails. */
    diagnostics_warn(diag, "%s %s", request.body ? "POST" : "GET", request.url);
    if (!allows_202)
        request.is_patient = false;
    wds_error_kind kind = transport_fetch(client, request, error);
    if (client->met_202 && !allows_202)
        FAIL(diag, "answered 202, which makes the vendor's v1 and v2 clients hang");
    if (client->met_new_redirect)
        FAIL(diag, "answered 303 or 308; the vendor's client follows only 301, 302 and 307");
    const char *encoding = client->reply.content_encoding;
    if (encoding && *encoding && !text_same_word(encoding, "identity"))
        FAIL(diag, "sent Content-Encoding: %.40s, which the vendor's client never asks for",
             encoding);
    return kind;
}

/* message_read, in strict mode, of the client's last reply. */
static bool read_strictly(struct checker *checker, const struct record_type *type, bool is_list,
                          void *out, struct diagnostics *diag) {
    wds_client *client = checker->client;
    struct reader reader = {.arena = &checker->arena, .diag = diag, .mode = READ_STRICT};
    struct span body = transport_reply_body(client);
    bool wants_xml = client->format == WIRE_XML;
    bool ok = message_read(&reader, body, type, is_list, out);
    if (span_trim(body).length && message_is_xml(body) != wants_xml)
        FAIL(diag, "the body is not %s, which Accept asked for", wants_xml ? "XML" : "JSON");
    return ok;
}

/* The crawl and the scrapes that are sent, and what a 200 to each must hold. */

struct page_call {
    const char *name;
    struct http_request (*request)(wds_client *client, const char *id);
    /* Reports what is wrong with the client's last reply. */
    void (*read_reply)(struct checker *checker, struct diagnostics *diag);
};

/* A real server downloads each link that is crawled, so this asks for only a few. */
static const struct selection first_links = {.selector = "xpath: (//a[@href])[position() <= 3]"};

static const struct selection title = {.name = "Title", .selector = "css: title"};
static const struct selection links = {.name = "Links", .selector = "css: a", .attribute = "href"};
static const struct selection missing = {.name = "Missing", .selector = "css: no-such-element"};

static struct http_request crawl_request(wds_client *client, const char *id) {
    return route_crawl(client, &client->server, id, &first_links);
}

static struct http_request scrape_request(wds_client *client, const char *id) {
    return route_scrape(client, &client->server, id, &title);
}

static struct http_request scrape_multiple_request(wds_client *client, const char *id) {
    const void *selections[] = {&title, &links, &missing};
    struct list list = {selections, COUNT_OF(selections)};
    return route_scrape_multiple(client, &client->server, id, list);
}

static void read_crawl(struct checker *checker, struct diagnostics *diag) {
    wds_task_list tasks = {0};
    if (!read_strictly(checker, &fields_of_task, true, &tasks, diag))
        return;
    for (size_t i = 0; i < tasks.count; i++) {
        const char *text = tasks.items[i]->url;
        struct url url = url_split(text);
        if (!url.scheme.length || !url.host.length)
            FAIL(diag, "$[%zu].Url: expected an absolute URL, got \"%.200s\"", i, text);
    }
}

/* The one result with this name; or NULL, after reporting that there are none or several. */
static const struct scrape_result *require_result(struct list results, const char *name,
                                                  struct diagnostics *diag) {
    const struct scrape_result *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < results.count; i++) {
        const struct scrape_result *result = results.items[i];
        if (strcmp(result->name, name) == 0) {
            found = result;
            count++;
        }
    }
    if (count == 1)
        return found;
    FAIL(diag, "expected 1 result named %s, got %zu", name, count);
    return NULL;
}

static void read_scrape(struct checker *checker, struct diagnostics *diag) {
    struct list items = {0};
    if (checker->client->api != WDS_API_V3)
        read_strictly(checker, NULL, true, &items, diag);
    else if (read_strictly(checker, &fields_of_scrape_result, true, &items, diag))
        require_result(items, SOLE_SCRAPE_NAME, diag);
}

static void read_scrape_multiple(struct checker *checker, struct diagnostics *diag) {
    struct list results = {0};
    if (!read_strictly(checker, &fields_of_scrape_result, true, &results, diag))
        return;
    require_result(results, title.name, diag);
    require_result(results, links.name, diag);
    const struct scrape_result *unmatched = require_result(results, missing.name, diag);
    if (unmatched && unmatched->values.count)
        FAIL(diag, "the result named %s has values, but its selector matches nothing",
             missing.name);
}

static const struct page_call page_calls[] = {
    {"crawl", crawl_request, read_crawl},
    {"scrape", scrape_request, read_scrape},
    {"scrape-multiple", scrape_multiple_request, read_scrape_multiple},
};

/* Judging a crawl or a scrape. What is right depends on how the task ends, so an answer that is not
 * a sound 200 is judged by the task's status. */

/* A mock's script may fail any request on purpose, so a wrong answer counts only if it stays. An
 * unfinished task gets more tries, since its script has steps to go. */
enum { MAX_TRIES = 10, MAX_TRIES_ONCE_FINISHED = 3 };

enum { LONGEST_RETRY_AFTER_SEC = 5 };

/* The task that is being checked. */
struct subject {
    struct checker *checker;
    const char *id;
    wds_status status; /* the latest that was sound */
};

/* What one try of a call got. */
struct answer {
    wds_error error; /* WDS_OK for any 200 */
    const char *body;
    bool is_text;
    bool took_bad_detour; /* through a code that the vendor's client does not follow */
};

enum verdict { SOUND, EXPLAINED, TASK_IS_FAILING, WRONG };

/* The vendor's v1 and v2 clients hang on a 202, so their routes must hold the request instead. */
static bool may_answer_202(const wds_client *client) {
    if (client->api == WDS_API_V2)
        return client->format != WIRE_XML;
    return client->api == WDS_API_V3;
}

static bool reply_is_text(wds_client *client) {
    const char *type = client->reply.content_type;
    if (type && !span_starts_with(span_of(type), "text/"))
        return false;
    return span_trim(transport_reply_body(client)).length > 0;
}

static void obey_retry_after(const wds_client *client) {
    if (client->reply.retry_after_sec <= LONGEST_RETRY_AFTER_SEC)
        transport_sleep(client->reply.retry_after_sec);
}

static void ask(struct subject *task, const struct page_call *call, struct answer *answer,
                struct diagnostics *diag) {
    wds_client *client = task->checker->client;
    obey_retry_after(client);
    struct http_request request = call->request(client, task->id);
    fetch_strictly(client, request, may_answer_202(client), diag, &answer->error);
    answer->took_bad_detour = diag->count > 0;
    answer->is_text = reply_is_text(client);
    answer->body = span_copy(&task->checker->arena, transport_reply_body(client));
    if (answer->error.kind == WDS_OK)
        call->read_reply(task->checker, diag);
}

/* False if the status route fails. */
static bool refresh_status(struct subject *task) {
    wds_client *client = task->checker->client;
    struct diagnostics diag = {0};
    wds_status status = {0};
    obey_retry_after(client);
    struct http_request request = route_status(client, &client->server, task->id);
    if (fetch_strictly(client, request, client->api == WDS_API_V3, &diag, NULL) != WDS_OK)
        return false;
    read_strictly(task->checker, &fields_of_status, false, &status, &diag);
    if (diag.count)
        return false;
    task->status = status;
    return true;
}

static bool status_explains_code(const struct subject *task, int code) {
    const wds_download_info *result = task->status.result;
    switch (task->status.state) {
    case WDS_STATE_HANDLED:
        if (!result)
            return code == 403 || code == 422;
        return code == (result->is_success ? 422 : 403);
    case WDS_STATE_ACCESS_DENIED_FOR_ROBOTS:
    case WDS_STATE_ALL_REQUEST_GATES_EXHAUSTED:
        return code == 403;
    case WDS_STATE_DELETED:
        return code == 404;
    case WDS_STATE_CREATED:
    case WDS_STATE_IN_PROGRESS:
        return code == 422 && !may_answer_202(task->checker->client);
    }
    return false;
}

static bool status_explains(const struct subject *task, const struct answer *answer) {
    if (answer->took_bad_detour)
        return false;
    if (answer->error.kind == WDS_ERROR_TIMEOUT)
        return !wds_state_is_terminal(task->status.state);
    if (answer->error.kind != WDS_ERROR_HTTP || !answer->is_text)
        return false;
    return status_explains_code(task, answer->error.http_code);
}

/* Whether the status route has just sent the very same 200, as a script's raw reply makes it. */
static bool status_repeats(const struct subject *task, const struct answer *answer) {
    if (answer->error.kind != WDS_OK || !answer->body)
        return false;
    return strcmp(answer->body, transport_reply_body(task->checker->client).start) == 0;
}

/* For an answer that is not a sound 200. A mock counts polls, so this makes one only if it must. */
static enum verdict judge(struct subject *task, const struct answer *answer) {
    if (wds_state_is_terminal(task->status.state) && status_explains(task, answer))
        return EXPLAINED;
    if (!refresh_status(task)) {
        obey_retry_after(task->checker->client);
        return wds_server_ready(task->checker->client, NULL) == WDS_OK ? TASK_IS_FAILING : WRONG;
    }
    if (status_repeats(task, answer))
        return TASK_IS_FAILING;
    return status_explains(task, answer) ? EXPLAINED : WRONG;
}

static void report_error(const struct subject *task, const struct answer *answer,
                         struct diagnostics *diag) {
    const wds_error *error = &answer->error;
    if (error->kind == WDS_OK)
        return;
    FAIL(diag, "%s", error->message);
    if (error->kind == WDS_ERROR_HTTP && !answer->is_text)
        FAIL(diag, "an error's body must be text, and not empty");
    if (!status_explains_code(task, error->http_code))
        FAIL(diag, "the task's status (%s) does not explain that error",
             wds_state_name(task->status.state));
}

/* One try. `diag` has errors afterwards only if the verdict is WRONG or TASK_IS_FAILING. */
static enum verdict try_call(struct subject *task, const struct page_call *call,
                             struct answer *answer, struct diagnostics *diag) {
    ask(task, call, answer, diag);
    if (answer->error.kind == WDS_OK && diag->count == 0)
        return SOUND;
    enum verdict verdict = judge(task, answer);
    if (verdict != EXPLAINED)
        report_error(task, answer, diag);
    return verdict;
}

/* False if the call timed out, as the next one would too. */
static bool check_call(struct subject *task, const struct page_call *call) {
    struct checks *checks = &task->checker->checks;
    char forgiven[DIAGNOSTIC_SIZE] = ""; /* what was wrong with the latest try that was wrong */
    struct answer answer;
    enum verdict verdict = WRONG;
    int tries_left = MAX_TRIES;
    while (verdict == WRONG && tries_left > 0) {
        if (wds_state_is_terminal(task->status.state) && tries_left > MAX_TRIES_ONCE_FINISHED)
            tries_left = MAX_TRIES_ONCE_FINISHED;
        tries_left--;
        struct diagnostics *diag = check_begin(checks);
        verdict = try_call(task, call, &answer, diag);
        if (diag->count)
            snprintf(forgiven, sizeof forgiven, "%s", diag->first);
    }
    if (verdict == TASK_IS_FAILING)
        check_begin(checks); /* drops the errors, which are not this route's */
    check_end(checks, "%s of %s", call->name, task->id);

    if (verdict == TASK_IS_FAILING)
        printf("     not counted as a failure, because the status route also fails or reports the "
               "same error: %s\n",
               forgiven);
    else if (verdict != WRONG && *forgiven)
        printf("     an earlier try failed: %s\n", forgiven);
    if (verdict == EXPLAINED)
        printf("     the server gave no page, as expected for a task that is %s: %s\n",
               wds_state_name(task->status.state), answer.error.message);
    return answer.error.kind != WDS_ERROR_TIMEOUT;
}

/* Runs one check for each call. `status` is the latest that the task gave. */
static void check_page(struct checker *checker, const char *id, const wds_status *status) {
    struct subject task = {.checker = checker, .id = id, .status = *status};
    size_t done = 0;
    bool is_answering = true;
    while (is_answering && done < COUNT_OF(page_calls))
        is_answering = check_call(&task, &page_calls[done++]);
    for (size_t i = done; i < COUNT_OF(page_calls); i++)
        printf("     %s is not tried after a timeout\n", page_calls[i].name);
}

/* The checks */

/* True if the reply, after any 202, is a 200. */
static bool fetch(wds_client *client, struct http_request request, struct diagnostics *diag) {
    bool allows_202 = client->api == WDS_API_V3;
    wds_error error;
    if (fetch_strictly(client, request, allows_202, diag, &error) != WDS_OK)
        return FAIL(diag, "%s", error.message);
    return true;
}

static void check_ready(struct checker *checker) {
    struct diagnostics *diag = check_begin(&checker->checks);
    fetch(checker->client, route_ready(checker->client), diag);
    check_end(&checker->checks, "ready");
}

/* True if the check passes, and then `status` is filled in. */
static bool check_status(struct checker *checker, const char *id, wds_status *status) {
    wds_client *client = checker->client;
    struct diagnostics *diag = check_begin(&checker->checks);
    if (fetch(client, route_status(client, &client->server, id), diag))
        read_strictly(checker, &fields_of_status, false, status, diag);
    check_end(&checker->checks, "status of %s", id);
    return diag->count == 0;
}

static void check_unknown_task(struct checker *checker) {
    wds_client *client = checker->client;
    struct diagnostics *diag = check_begin(&checker->checks);
    wds_status *status;
    wds_error error;
    wds_download_task task = {.id = UNKNOWN_ID};
    wds_error_kind kind = wds_task_status(&status, client, &task, &error);
    if (kind != WDS_ERROR_HTTP || error.http_code != 404)
        FAIL(diag, "expected 404, got %s", error.kind ? error.message : "a status");
    wds_status_free(status);
    check_end(&checker->checks, "an unknown task");
}

/* Starts a job of one URL. Returns the id of its task, or NULL after reporting why not. */
static const char *start_job(struct checker *checker, const char *url, struct diagnostics *diag) {
    wds_client *client = checker->client;
    char name[JOB_NAME_SIZE];
    struct job_config job = {.job_name = command_new_job_name(name, "wdsclient-check"),
                             .start_urls = {.items = &url, .count = 1}};
    struct list tasks = {0};
    bool only_ids = client->api == WDS_API_V3;
    if (!fetch(client, route_start(client, &job), diag))
        return NULL;
    if (!read_strictly(checker, only_ids ? NULL : &fields_of_task, true, &tasks, diag))
        return NULL;
    if (tasks.count != 1) {
        FAIL(diag, "expected 1 task for 1 start URL, got %zu", tasks.count);
        return NULL;
    }
    const char *id = only_ids ? tasks.items[0] : ((const wds_download_task *)tasks.items[0])->id;
    if (id && !*id) {
        FAIL(diag, "$[0]: the id is empty");
        return NULL;
    }
    return id;
}

static void check_start(struct checker *checker, const char *url) {
    struct diagnostics *diag = check_begin(&checker->checks);
    const char *id = start_job(checker, url, diag);
    check_end(&checker->checks, "start");
    wds_status status = {0};
    if (id && check_status(checker, id, &status))
        check_page(checker, id, &status);
}

int command_check_server(void *context, struct strings operands) {
    const struct settings *settings = context;
    struct checker checker = {
        .checks = {.suite = "wdsclient.check-server", .junit_path = settings->junit}};
    wds_error error;
    if (command_open_client(&checker.client, settings, operands.items[0], &error) != WDS_OK)
        return command_exit_code(&error);
    checker.client->never_reuses = true;
    check_ready(&checker);
    if (operands.count == 1 && !settings->start_url)
        check_unknown_task(&checker);
    for (size_t i = 1; i < operands.count; i++) {
        check_status(&checker, operands.items[i], &(wds_status){0});
        arena_clear(&checker.arena);
    }
    if (settings->start_url)
        check_start(&checker, settings->start_url);
    wds_client_free(checker.client);
    arena_free(&checker.arena);
    return checks_finish(&checker.checks) && !checker.checks.failed ? EXIT_GOOD : EXIT_BAD_INPUT;
}
