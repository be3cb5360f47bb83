/* wdsmock run: serves for the life of one command, and reports on its conduct. */
#include "server/cli/commands.h"

#include "server/grading/child.h"
#include "server/grading/grading.h"
#include "server/library/instance.h"
#include "server/service/reports.h"
#include "util/program/checks.h"
#include "util/text/unicode.h"

#include <stdio.h>
#include <stdlib.h>

/* Which rules the flags name. */
struct policy {
    rule_set allowed;
    rule_set failing; /* their findings make the exit code 1 */
};

static void refuse_rule(const char *flag, const char *name) {
    struct buffer choices = {0};
    fixture_add_rule_names(&choices, ALL_RULES);
    buffer_add(&choices, ", and warnings");
    program_bad_choice(flag, name, "rule", &choices);
}

bool command_read_rules(rule_set *out, const char *flag, struct strings names) {
    for (size_t i = 0; i < names.count; i++) {
        int rule = text_list_index(fixture_rule_names, RULE_COUNT, names.items[i]);
        if (rule < 0 && strcmp(names.items[i], "warnings") != 0) {
            refuse_rule(flag, names.items[i]);
            return false;
        }
        *out |= rule < 0 ? ALL_WARNINGS : RULE_BIT(rule);
    }
    return true;
}

static bool read_policy(struct policy *out, const struct settings *settings) {
    *out = (struct policy){.failing = settings->strict ? ~ALL_WARNINGS : 0};
    if (!command_read_rules(&out->allowed, "--allow", settings->allowed) ||
        !command_read_rules(&out->failing, "--deny", settings->denied))
        return false;
    out->failing &= ~out->allowed;
    return true;
}

/* Runs the command, passing signals on to it. Returns its exit code, as a shell would give it. */
static int run_command(const char *const *argv, char *const *environment) {
    struct diagnostics diag = program_diagnostics();
    struct child child;
    siginfo_t signal;
    child_prepare();
    int code = child_start(&child, argv, environment, NULL, &diag);
    if (code)
        return code;
    while (!child_has_ended(&child)) {
        /* What the terminal sends, such as Ctrl-C, has reached the child already. */
        if (child_await_signal(&signal) && signal.si_code != SI_KERNEL)
            kill(child.pid, signal.si_signo);
    }
    return child_exit_code(&child);
}

static const char *remark_on(enum rule rule, struct policy policy) {
    if (policy.allowed & RULE_BIT(rule))
        return " (allowed)";
    return rule_is_warning(rule) ? " (warning)" : "";
}

/* One check for a rule, which fails with its findings only if they fail the run. A warning has a
 * check only if it was given or denied. Returns how many findings there are. */
static size_t report_rule(struct checks *checks, const wdsmock_findings *findings, enum rule rule,
                          struct policy policy) {
    bool fails = policy.failing & RULE_BIT(rule);
    struct diagnostics *diag = check_begin(checks);
    size_t count = 0;
    for (size_t i = 0; i < findings->count; i++) {
        const wdsmock_finding *finding = findings->items[i];
        char raw[2 * DIAGNOSTIC_SIZE], line[2 * DIAGNOSTIC_SIZE];
        if (strcmp(finding->rule, fixture_rule_names[rule]) != 0)
            continue;
        snprintf(raw, sizeof raw, "[%s] %s%s: %.200s%s%s", finding->tenant, finding->rule,
                 remark_on(rule, policy), finding->task ? finding->task : "",
                 finding->task ? ": " : "", finding->message);
        unicode_copy_printable(line, sizeof line, raw);
        puts(line);
        count++;
        if (fails)
            FAIL(diag, "%s", line);
        else
            diagnostics_warn(diag, "%s", line);
    }
    if (!rule_is_warning(rule) || fails || count)
        check_end(checks, "%s", fixture_rule_names[rule]);
    return count;
}

static void print_selector(const wdsmock *mock, const struct selector_coverage *each) {
    struct arena arena = {0};
    struct buffer line = {0};
    coverage_describe(&line, each);
    char shown[4 * DIAGNOSTIC_SIZE];
    const char *masked = instance_show(mock, &arena, buffer_text(&line), masking_add_text);
    unicode_copy_printable(shown, sizeof shown, masked ? masked : "out of memory");
    program_print_error(shown);
    buffer_free(&line);
    arena_free(&arena);
}

static void print_coverage(const wdsmock *mock) {
    struct map selectors;
    service_read_coverage(&selectors, mock->service, ALL_TENANTS);
    MAP_EACH (struct selector_coverage, each, &selectors)
        print_selector(mock, each);
    map_free(&selectors, free);
}

static void print_counts(size_t findings, size_t warnings) {
    fprintf(stderr, "wdsmock: %zu finding%s", findings, program_plural(findings));
    if (warnings)
        fprintf(stderr, ", %zu warning%s", warnings, program_plural(warnings));
    fputc('\n', stderr);
}

/* Prints the findings. Returns the program's exit code, given the command's in `code`. */
static int report(wdsmock *mock, const struct settings *settings, struct policy policy, int code) {
    wdsmock_findings *findings;
    wdsmock_error error;
    if (instance_final_report(&findings, mock, &error) != 0) {
        program_print_error(error.message);
        return code ? code : EXIT_BAD_INPUT;
    }
    struct checks checks = {.suite = "wdsmock.run",
                            .junit_path = settings->junit,
                            .is_quiet = true,
                            .keeps_secrets = settings->server.keep_secrets};
    struct diagnostics *diag = check_begin(&checks);
    if (code)
        FAIL(diag, "the command exited with %d", code);
    check_end(&checks, "command");
    size_t finding_count = 0;
    size_t warning_count = 0;
    for (enum rule rule = 0; rule < RULE_COUNT; rule++) {
        size_t count = report_rule(&checks, findings, rule, policy);
        if (rule_is_warning(rule))
            warning_count += count;
        else
            finding_count += count;
    }
    fflush(stdout);
    print_coverage(mock);
    print_counts(finding_count, warning_count);
    if (code)
        grading_hint_at_json_case(mock);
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
    struct policy policy;
    if (!read_policy(&policy, settings))
        return EXIT_BAD_USAGE;

    wdsmock *mock = NULL;
    settings->server.keep_findings = true;
    int code = serve_start(&mock, settings, 0);
    if (code != EXIT_GOOD)
        return code;
    struct arena arena = {0};
    char **environment = child_environment(
        child_addresses(wdsmock_url(mock), settings->server.auth, &arena), &arena);
    if (environment) {
        int command_code = run_command(operands.items, environment);
        code = report(mock, settings, policy, command_code);
    } else {
        program_print_error("out of memory");
        code = EXIT_BAD_INPUT;
    }
    arena_free(&arena);
    serve_stop(mock, settings);
    return code;
}
