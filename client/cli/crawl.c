/* wdsclient crawl and scrape. */
#include "client/cli/commands.h"

#include "util/text/unicode.h"

static bool print_values(const wds_string_list *values, bool as_json) {
    if (as_json)
        return command_print_json_list(NULL, values);
    struct buffer out = {0};
    for (size_t i = 0; i < values->count; i++) {
        unicode_add_printable(&out, values->items[i]);
        buffer_put(&out, '\n');
    }
    return command_print(&out);
}

int command_crawl(void *context, struct strings operands) {
    const struct settings *settings = context;
    wds_download_task task = {.id = operands.items[1]};
    wds_client *client;
    wds_task_list *tasks = NULL;
    wds_error error;
    if (command_open_client(&client, settings, operands.items[0], &error) == WDS_OK)
        wds_task_crawl(&tasks, client, &task, operands.items[2], settings->attribute, &error);
    int code = command_exit_code(&error);
    if (tasks && !command_print_tasks(tasks, settings->json, IDS_AND_URLS))
        code = EXIT_BAD_INPUT;
    wds_task_list_free(tasks);
    wds_client_free(client);
    return code;
}

int command_scrape(void *context, struct strings operands) {
    const struct settings *settings = context;
    wds_download_task task = {.id = operands.items[1]};
    wds_client *client;
    wds_string_list *values = NULL;
    wds_error error;
    if (command_open_client(&client, settings, operands.items[0], &error) == WDS_OK)
        wds_task_scrape(&values, client, &task, operands.items[2], settings->attribute, &error);
    int code = command_exit_code(&error);
    if (values && !print_values(values, settings->json))
        code = EXIT_BAD_INPUT;
    wds_string_list_free(values);
    wds_client_free(client);
    return code;
}
