#include "client/cli/check_page.h"

#include "client/cli/page_calls.h"
#include "client/library/routes.h"

#include <stdio.h>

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
    checker_fetch(client, request, may_answer_202(client), diag, &answer->error);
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
    if (checker_fetch(client, request, client->api == WDS_API_V3, &diag, NULL) != WDS_OK)
        return false;
    checker_read_reply(task->checker, &fields_of_status, false, &status, &diag);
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

static bool server_is_ready(wds_client *client) {
    obey_retry_after(client);
    return wds_server_ready(client, NULL) == WDS_OK;
}

/* For an answer that is not a sound 200. A mock counts polls, so this makes one only if it must. */
static enum verdict judge(struct subject *task, const struct answer *answer) {
    if (wds_state_is_terminal(task->status.state) && status_explains(task, answer))
        return EXPLAINED;
    if (!refresh_status(task))
        return server_is_ready(task->checker->client) ? TASK_IS_FAILING : WRONG;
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
        FAIL(diag, "the task's status (%s) does not explain that",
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
        printf("     not judged, as the status route fails too or says the same: %s\n", forgiven);
    else if (verdict != WRONG && *forgiven)
        printf("     an earlier try failed: %s\n", forgiven);
    if (verdict == EXPLAINED)
        printf("     no page, and the task is %s: %s\n", wds_state_name(task->status.state),
               answer.error.message);
    return answer.error.kind != WDS_ERROR_TIMEOUT;
}

void check_page(struct checker *checker, const char *id, const wds_status *status) {
    struct subject task = {.checker = checker, .id = id, .status = *status};
    size_t done = 0;
    bool is_answering = true;
    while (is_answering && done < PAGE_CALL_COUNT)
        is_answering = check_call(&task, &page_calls[done++]);
    for (size_t i = done; i < PAGE_CALL_COUNT; i++)
        printf("     %s is not tried after a timeout\n", page_calls[i].name);
}
