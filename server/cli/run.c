/* wdsmock run: serves for the life of one command, and reports on its conduct. */
#include "server/cli/commands.h"

#include "server/cli/child.h"
#include "server/rules/findings.h"
#include "util/program/checks.h"
#include "util/text/unicode.h"
#include "util/text/url.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

static int refuse_rule(const char *name) {
    struct buffer message = {0};
    buffer_add(&message, "there is no rule \"");
    unicode_add_printable(&message, name);
    buffer_add(&message, "\"; --allow takes");
    for (size_t i = 0; i < FINDING_RULE_COUNT; i++)
        buffer_format(&message, "%s %s", i ? "," : "", finding_rule_names[i]);
    int code = program_bad_usage(buffer_text(&message));
    buffer_free(&message);
    return code;
}

/* Sets WDS_SERVER and WDS_URL for the command. False without memory. */
static bool export_addresses(const wdsmock *mock, const wdsmock_options *options) {
    struct buffer server = {0};
    struct span user;
    struct span password = span_of(options->auth); /* "user:password" until it is split */
    buffer_add(&server, "wds://");
    if (span_split(&password, ':', &user)) {
        url_encode(&server, user);
        buffer_put(&server, ':');
        url_encode(&server, password);
        buffer_put(&server, '@');
    }
    buffer_format(&server, "%.*s%s", SPAN_ARGS(url_split(wdsmock_url(mock)).authority),
                  options->tls_cert ? "?https=true" : "");
    bool ok = !server.failed && setenv("WDS_SERVER", buffer_text(&server), 1) == 0;
    buffer_free(&server);
    if (!ok)
        return false;
    return setenv("WDS_URL", wdsmock_url(mock), 1) == 0;
}

/* Runs the command, passing signals on to it. Returns its exit code, as a shell would give it. */
static int run_command(const char *const *argv) {
    struct diagnostics diag = program_diagnostics();
    struct child child;
    siginfo_t signal;
    child_prepare();
    int code = child_start(&child, argv, NULL, &diag);
    if (code)
        return code;
    for (;;) {
        enum child_event event = child_wait(&child, &signal);
        if (event == CHILD_ENDED)
            break;
        /* What the terminal sends, such as Ctrl-C, has reached the child already. */
        if (event == CHILD_SIGNALLED && signal.si_code != SI_KERNEL)
            kill(child.pid, signal.si_signo);
    }
    return WIFEXITED(child.status) ? WEXITSTATUS(child.status) : 128 + WTERMSIG(child.status);
}

/* One check for each rule, which fails with its findings only if they fail the run. */
static void report_rule(struct checks *checks, const wdsmock_findings *findings, const char *rule,
                        const struct settings *settings) {
    bool is_allowed = strings_index(settings->allowed.items, settings->allowed.count, rule) >= 0;
    struct diagnostics *diag = check_begin(checks);
    for (size_t i = 0; i < findings->count; i++) {
        const wdsmock_finding *finding = findings->items[i];
        char raw[2 * DIAGNOSTIC_SIZE], line[2 * DIAGNOSTIC_SIZE];
        if (strcmp(finding->rule, rule) != 0)
            continue;
        snprintf(raw, sizeof raw, "[%s] %s%s: %.200s%s%s", finding->tenant, rule,
                 is_allowed ? " (allowed)" : "", finding->task ? finding->task : "",
                 finding->task ? ": " : "", finding->message);
        unicode_copy_printable(line, sizeof line, raw);
        puts(line);
        if (settings->strict && !is_allowed)
            FAIL(diag, "%s", line);
        else
            diagnostics_warn(diag, "%s", line);
    }
    check_end(checks, "%s", rule);
}

/* Prints the findings. Returns the program's exit code, given the command's in `code`. */
static int report(wdsmock *mock, const struct settings *settings, int code) {
    wdsmock_findings *findings;
    wdsmock_error error;
    if (wdsmock_report_all(&findings, mock, &error) != 0) {
        program_print_error(error.message);
        return code ? code : EXIT_BAD_INPUT;
    }
    struct checks checks = {
        .suite = "wdsmock.run", .junit_path = settings->junit, .is_quiet = true};
    struct diagnostics *diag = check_begin(&checks);
    if (code)
        FAIL(diag, "the command exited with %d", code);
    check_end(&checks, "command");
    for (size_t i = 0; i < FINDING_RULE_COUNT; i++)
        report_rule(&checks, findings, finding_rule_names[i], settings);
    fprintf(stderr, "wdsmock: %zu finding%s\n", findings->count, findings->count == 1 ? "" : "s");
    wdsmock_findings_free(findings);
    bool is_written = checks_finish(&checks);
    if (code)
        return code;
    if (!is_written || checks.failed)
        return EXIT_BAD_INPUT;
    return EXIT_GOOD;
}

int command_run(void *context, struct strings operands) {
    struct settings *settings = context;
    for (size_t i = 0; i < settings->allowed.count; i++)
        if (strings_index(finding_rule_names, FINDING_RULE_COUNT, settings->allowed.items[i]) < 0)
            return refuse_rule(settings->allowed.items[i]);

    wdsmock *mock = NULL;
    settings->server.keep_findings = true;
    int code = serve_start(&mock, settings, 0);
    if (code != EXIT_GOOD)
        return code;
    if (export_addresses(mock, &settings->server)) {
        int command_code = run_command(operands.items);
        code = report(mock, settings, command_code);
    } else {
        program_print_error("out of memory");
        code = EXIT_BAD_INPUT;
    }
    serve_stop(mock, settings);
    return code;
}
