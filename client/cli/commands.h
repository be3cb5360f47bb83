/* The wdsclient program's subcommands, and what they share. */
#ifndef CLIENT_CLI_COMMANDS_H
#define CLIENT_CLI_COMMANDS_H

#include "client/wdsclient.h"
#include "util/program/program.h"

/* What the flags set. */
struct settings {
    wds_client_options client;
    int api; /* the index of --api's choice: 0 is v1 */
    double timeout_sec;
    const char *attribute, *start_url, *junit;
    bool wait, json, keep_secrets;
};

/* Each takes a struct settings, has SERVER as its first operand, and returns the exit code. */
typedef int subcommand(void *settings, struct strings operands);
subcommand command_ready, command_status, command_start, command_fetch, command_crawl,
    command_scrape, command_record, command_check_server;

/* Prints the error, if there is one, and returns the exit code for it. */
int command_exit_code(const wds_error *error);
wds_error_kind command_open_client(wds_client **out, const struct settings *settings,
                                   const char *server, wds_error *error);
/* A name that no earlier run has used, since a job that is started again keeps its old tasks.
 * Returns `name`. */
enum { JOB_NAME_SIZE = 64 };
const char *command_new_job_name(char name[JOB_NAME_SIZE], const char *prefix);
/* Prints and frees the text; false if it ran out of memory. */
bool command_print(struct buffer *text);

#endif
