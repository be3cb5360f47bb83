/* wdsclient check-server: reads raw replies as strictly as the vendor's client does. */
#include "client/cli/commands.h"

#include "client/cli/check_page.h"
#include "client/library/routes.h"

#define UNKNOWN_ID "00000000000000000000000000000000"

/* True if the reply, after any 202, is a 200. */
static bool fetch(wds_client *client, struct http_request request, struct diagnostics *diag) {
    bool allows_202 = client->api == WDS_API_V3;
    wds_error error;
    if (checker_fetch(client, request, allows_202, diag, &error) != WDS_OK)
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
        checker_read_reply(checker, &fields_of_status, false, status, diag);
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
    if (!checker_read_reply(checker, only_ids ? NULL : &fields_of_task, true, &tasks, diag))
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
    if (!checks_finish(&checker.checks))
        return EXIT_BAD_INPUT;
    return checker.checks.failed ? EXIT_BAD_INPUT : EXIT_GOOD;
}
