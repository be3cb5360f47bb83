/* The wdsclient program: its tables of commands and flags. */
#include "client/cli/commands.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum group { ANY = 1, STATUS = 2, START = 4, RECORD = 8, CHECK = 16, PAGE = 32 };

#define AT(member) offsetof(struct settings, member)

/* Name, name of the value, kind, groups, member, environment variable, help. */
static const struct flag flags[] = {
    {"api", "v1|v2|v3", FLAG_CHOICE, ANY, AT(api), NULL, "the API version (default: v3)"},
    {"xml", NULL, FLAG_SWITCH, ANY, AT(client.xml), NULL,
     "use XML instead of JSON, as the vendor's client does"},
    {"tenant", "NAME", FLAG_TEXT, ANY, AT(client.tenant), NULL,
     "send NAME in the X-Tenant-Id header"},
    {"cacert", "FILE", FLAG_TEXT, ANY, AT(client.cacert), NULL, "trust this PEM certificate"},
    {"timeout", "SEC", FLAG_SECONDS, ANY, AT(timeout_sec), NULL,
     "the time limit (default: 30 for a call, 60 to poll a task to its end, 20 for fetch)"},
    {"wait", NULL, FLAG_SWITCH, STATUS, AT(wait), NULL,
     "poll until the task ends, and print each change of state"},
    {"attribute", "NAME", FLAG_TEXT, PAGE, AT(attribute), NULL,
     "the attribute to read, or val for the text (default: href for crawl, val for scrape)"},
    {"json", NULL, FLAG_SWITCH, STATUS | START | PAGE, AT(json), NULL, "print JSON"},
    {"keep-secrets", NULL, FLAG_SWITCH, RECORD, AT(keep_secrets), NULL,
     "do not mask secrets in the recording"},
    {"start", "URL", FLAG_TEXT, CHECK, AT(start_url), NULL,
     "also start a job with this URL, and check its task's status, crawl and scrape"},
    {"junit", "FILE", FLAG_TEXT, CHECK, AT(junit), NULL, "also write the results as JUnit XML"},
};

/* Name, operands, fewest and most operands, groups of flags, runs_command, function, help. */
static const struct command commands[] = {
    {"ready", "SERVER", 1, 1, ANY, false, command_ready, "Exit 0 if the server is ready."},
    {"status", "SERVER ID", 2, 2, ANY | STATUS, false, command_status,
     "Print a task's state and attempts."},
    {"start", "SERVER JOB URL...", 3, SIZE_MAX, ANY | START, false, command_start,
     "Start a job, and print the id of each URL's task."},
    {"fetch", "SERVER URL", 2, 2, ANY, false, command_fetch,
     "Start a job for URL, poll its task, and print downloaded, failed or gave-up."},
    {"crawl", "SERVER ID SELECTOR", 3, 3, ANY | PAGE, false, command_crawl,
     "Follow links on a task's page, and print the id and URL of each link's task."},
    {"scrape", "SERVER ID SELECTOR", 3, 3, ANY | PAGE, false, command_scrape,
     "Print each value that a selector finds on a task's page."},
    {"record", "SERVER ID...", 2, SIZE_MAX, ANY | RECORD, false, command_record,
     "Poll tasks until they end, and print their statuses as fixtures."},
    {"check-server", "SERVER [ID...]", 1, SIZE_MAX, ANY | CHECK, false, command_check_server,
     "Check a server's raw replies against the contract."},
};

static const struct program program = {
    .name = "wdsclient",
    .summary = "A client for Web Data Source. SERVER is wds://host:port or an HTTP URL.\n"
               "SELECTOR is 'css: ...', 'xpath: ...' or '*'.",
    .commands = commands,
    .command_count = COUNT_OF(commands),
    .flags = flags,
    .flag_count = COUNT_OF(flags),
    .lookup_variable = getenv,
};

int main(int argc, char **argv) {
    struct settings settings = {.client = WDS_CLIENT_OPTIONS_INIT, .api = 2 /* v3 */};
    signal(SIGPIPE, SIG_IGN);
    return program_run(&program, argc, argv, &settings);
}
