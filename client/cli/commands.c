#include "client/cli/commands.h"

#include "contract/json/write.h"
#include "util/text/unicode.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

int command_exit_code(const wds_error *error) {
    if (error->kind == WDS_OK)
        return EXIT_GOOD;
    program_print_error(error->message);
    return EXIT_BAD_INPUT;
}

wds_error_kind command_open_client(wds_client **out, const struct settings *settings,
                                   const char *server, wds_error *error) {
    wds_client_options options = settings->client;
    options.api = (wds_api)(settings->api + 1);
    options.timeout_sec = settings->timeout_sec;
    return wds_client_new(out, server, &options, error);
}

const char *command_new_job_name(char name[JOB_NAME_SIZE], const char *prefix) {
    snprintf(name, JOB_NAME_SIZE, "%s-%lld-%d", prefix, (long long)time(NULL), (int)getpid());
    return name;
}

bool command_print(struct buffer *text) {
    bool ok = !text->failed;
    if (ok)
        fputs(buffer_text(text), stdout);
    else
        program_print_error("out of memory");
    fflush(stdout);
    buffer_free(text);
    return ok;
}

bool command_print_json_list(const struct record_type *type, const void *list) {
    struct buffer out = {0};
    struct emitter json = {.out = &out, .pretty = true};
    write_json_list(&json, type, list);
    buffer_put(&out, '\n');
    return command_print(&out);
}

bool command_print_tasks(const wds_task_list *tasks, bool as_json, enum task_columns columns) {
    if (as_json)
        return command_print_json_list(&fields_of_task, tasks);
    struct buffer out = {0};
    for (size_t i = 0; i < tasks->count; i++) {
        unicode_add_printable(&out, tasks->items[i]->id);
        if (columns == IDS_AND_URLS) {
            buffer_put(&out, '\t');
            unicode_add_printable(&out, tasks->items[i]->url);
        }
        buffer_put(&out, '\n');
    }
    return command_print(&out);
}
