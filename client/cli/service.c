/* wdsclient ready, status and start. */
#include "client/cli/commands.h"

#include "client/library/calls.h"
#include "contract/json/write.h"
#include "contract/records.h"
#include "util/text/unicode.h"

#include <stdio.h>

int command_ready(void *settings, struct strings operands) {
    wds_client *client;
    wds_error error;
    if (command_open_client(&client, settings, operands.items[0], &error) == WDS_OK &&
        wds_server_ready(client, &error) == WDS_OK)
        puts("ready");
    wds_client_free(client);
    return command_exit_code(&error);
}

static void describe_attempt(struct buffer *out, size_t number, const wds_download_info *attempt) {
    buffer_format(out, "  %zu. ", number);
    unicode_add_printable(out, attempt->method);
    buffer_put(out, ' ');
    unicode_add_printable(out, attempt->url);
    if (attempt->http_status_code)
        buffer_format(out, " -> %d", attempt->http_status_code);
    else
        buffer_add(out, " -> no response");
    if (attempt->reason_phrase && *attempt->reason_phrase) {
        buffer_put(out, ' ');
        unicode_add_printable(out, attempt->reason_phrase);
    }
    buffer_format(out, " in %g s", attempt->download_time_sec);
    if (attempt->wait_time_sec > 0)
        buffer_format(out, ", after waiting %g s", attempt->wait_time_sec);
    buffer_add(out, attempt->via_proxy ? ", via proxy\n" : "\n");
}

/* The printed JSON has the contract's fields and no others. */
static void forget_extras(wds_status *status) {
    status->extra = NULL;
    for (size_t i = 0; i < record_attempt_count(status); i++)
        ((wds_download_info *)record_attempt_at(status, i))->extra = NULL;
}

static bool print_status(wds_status *status, bool as_json) {
    struct buffer out = {0};
    if (as_json) {
        forget_extras(status);
        struct emitter json = {.out = &out, .pretty = true};
        write_json_record(&json, &fields_of_status, status, ALL_FIELDS);
        buffer_put(&out, '\n');
    } else {
        buffer_format(&out, "%s\n", wds_state_name(status->state));
        for (size_t i = 0; i < record_attempt_count(status); i++)
            describe_attempt(&out, i + 1, record_attempt_at(status, i));
    }
    return command_print(&out);
}

/* Prints each new state, but leaves the terminal one to print_status. With --json all of them go to
 * stderr, so that stdout holds only the document. */
static void show_change(void *context, const wds_status *status) {
    const struct settings *settings = context;
    if (!settings->json && wds_state_is_terminal(status->state))
        return;
    fprintf(settings->json ? stderr : stdout, "%s\n", wds_state_name(status->state));
    fflush(stdout);
}

int command_status(void *context, struct strings operands) {
    struct settings *settings = context;
    wds_download_task task = {.id = operands.items[1]};
    wds_wait_options wait = {.version = WDS_WAIT_OPTIONS_VERSION,
                             .timeout_sec = settings->timeout_sec,
                             .on_change = show_change,
                             .context = settings};
    wds_client *client;
    wds_status *status = NULL;
    wds_error error;
    /* One poll that hangs must not use up a long wait, so each poll keeps the default timeout. */
    if (settings->wait && settings->timeout_sec > DEFAULT_CALL_SEC)
        settings->timeout_sec = 0;
    if (command_open_client(&client, settings, operands.items[0], &error) == WDS_OK) {
        if (settings->wait)
            wds_task_wait(&status, client, &task, &wait, &error);
        else
            wds_task_status(&status, client, &task, &error);
    }
    int code = command_exit_code(&error);
    if (status && !print_status(status, settings->json))
        code = EXIT_BAD_INPUT;
    wds_status_free(status);
    wds_client_free(client);
    return code;
}

int command_start(void *context, struct strings operands) {
    const struct settings *settings = context;
    wds_client *client;
    wds_task_list *tasks = NULL;
    wds_error error;
    if (command_open_client(&client, settings, operands.items[0], &error) == WDS_OK)
        wds_job_start(&tasks, client, operands.items[1], operands.items + 2, operands.count - 2,
                      &error);
    int code = command_exit_code(&error);
    if (tasks && !command_print_tasks(tasks, settings->json, IDS_ONLY))
        code = EXIT_BAD_INPUT;
    wds_task_list_free(tasks);
    wds_client_free(client);
    return code;
}
