#include "server/grading/explore/explore.h"

#include "util/program/program.h"
#include "util/text/unicode.h"
#include "util/text/url.h"

#include <stdio.h>

enum { LINES_SHOWN = 3, LONGEST_LINE = 400, LONGEST_LABEL = 120 };

static const char *const verdict_words[VERDICT_COUNT] = {
    [VERDICT_NONE] = "",           [VERDICT_NOT_REACHED] = "-",       [VERDICT_OK] = "ok",
    [VERDICT_STOPPED] = "stopped", [VERDICT_REPORTED] = "reported",   [VERDICT_FINDING] = "FINDING",
    [VERDICT_HUNG] = "HUNG",       [VERDICT_ABANDONED] = "ABANDONED", [VERDICT_LOST] = "LOST",
    [VERDICT_WRONG] = "WRONG"};

/* The parts of an explanation */

static void add_line(struct buffer *out, const char *label, const char *text) {
    char printable[LONGEST_LINE];
    unicode_copy_printable(printable, sizeof printable, text ? text : "");
    bool is_empty_row = *printable && !printable[strspn(printable, ",;|\" ")];
    buffer_format(out, "  %-10s%s\n", label,
                  is_empty_row ? "(a row whose fields are all empty)" : printable);
}

void report_add_lines(struct buffer *out, const char *label, struct strings lines) {
    size_t shown = lines.count > LINES_SHOWN + 1 ? LINES_SHOWN : lines.count;
    for (size_t i = 0; i < shown; i++)
        add_line(out, i ? "" : label, lines.items[i]);
    if (shown < lines.count)
        buffer_format(out, "  %-10sand %zu more\n", "", lines.count - shown);
}

void report_add_findings(struct buffer *out, struct list findings, struct arena *arena) {
    struct strings lines = {0};
    for (size_t i = 0; i < findings.count; i++) {
        const struct finding *finding = findings.items[i];
        field_list_append(
            arena, &lines,
            arena_format(arena, "%s: %s", fixture_rule_names[finding->rule], finding->message));
    }
    report_add_lines(out, "Findings:", lines);
}

/* Such as: scrape "css: h1", "css: .price" */
static const char *name_of_call(const struct seen_call *call, struct arena *arena) {
    struct buffer name = {0};
    struct span rest = *call->selectors ? span_of(call->selectors) : (struct span){0};
    buffer_add(&name, event_operation_names[call->operation]);
    for (struct span selector; span_split(&rest, '\n', &selector);)
        buffer_format(&name, " \"%.*s\"%s", SPAN_ARGS(selector), rest.start ? "," : "");
    const char *text = arena_take(arena, &name);
    return text ? text : "";
}

static const char *path_of(const char *url) {
    const char *path = url_split(url).path.start;
    return path && strlen(path) > 1 ? path : url; /* a lone slash would not read as a page */
}

static const char *describe_fault(const struct experiment *experiment, struct arena *arena) {
    const struct seen_call *call = experiment->target->call;
    if (experiment->fault->place != ON_CALL)
        return arena_format(arena, "the page %s %s", call->url, experiment->fault->about);
    const char *operation = event_operation_names[call->operation];
    const char *name = name_of_call(call, arena);
    const char *selectors = *name ? name + strlen(operation) : "";
    return arena_format(arena, "the %s of %s %s%s%s", operation, call->url,
                        experiment->fault->about, *selectors ? ". Its selectors:" : "", selectors);
}

static void add_request(struct strings *lines, const char *lead, const struct seen_call *call,
                        size_t times, struct arena *arena) {
    const char *repeats = times > 1 ? arena_format(arena, " (%zu times)", times) : "";
    field_list_append(arena, lines,
                      arena_format(arena, "%s%.80s of %.200s -> %s%s", lead,
                                   name_of_call(call, arena), path_of(call->url), call->reply,
                                   repeats ? repeats : ""));
}

/* The one before the fault, the next few about the same page, and the one after those. */
static void add_requests(struct buffer *out, struct record *run, size_t first_faulted) {
    const struct seen_call *const *calls = (const struct seen_call *const *)run->calls.items;
    struct strings lines = {0};
    if (first_faulted == run->calls.count)
        return;
    if (first_faulted > 0)
        add_request(&lines, "", calls[first_faulted - 1], 1, &run->arena);
    size_t last = first_faulted;
    size_t times = 1;
    const char *lead = "";
    for (size_t at = last + 1; at < run->calls.count; at++) {
        if (strcmp(calls[at]->url, calls[last]->url) != 0)
            continue;
        if (strcmp(calls[at]->key, calls[last]->key) != 0 ||
            strcmp(calls[at]->reply, calls[last]->reply) != 0) {
            if (lines.count + 1 == LINES_SHOWN)
                break;
            add_request(&lines, lead, calls[last], times, &run->arena);
            times = 0;
            lead = at > last + 1 ? "after other requests, " : "";
        }
        last = at;
        times++;
    }
    add_request(&lines, lead, calls[last], times, &run->arena);
    if (last + 1 < run->calls.count)
        add_request(&lines, "", calls[last + 1], 1, &run->arena);
    report_add_lines(out, "Requests:", lines);
}

static void add_summary(struct buffer *out, const struct experiment *failure,
                        const struct judgement *judgement, const struct record *run,
                        const struct grader *grader) {
    size_t lost = judgement->lost.count;
    size_t gained = judgement->gained.count;
    if (failure->verdict == VERDICT_FINDING)
        buffer_format(out, "the program broke the rule %s, and exited with %d\n", failure->rule,
                      run->exit_code);
    else if (run->state == TRIAL_PRINTED_TOO_MUCH)
        buffer_format(out, "the program wrote over %zu MiB, and was killed\n",
                      MAX_OUTPUT_BYTES / MIB);
    else if (failure->verdict == VERDICT_HUNG)
        buffer_format(
            out, "the program was still running after %g s; it must give up before --timeout\n",
            trials_timeout(grader));
    else if (failure->verdict == VERDICT_ABANDONED)
        buffer_add(out, "after one page failed, the program left out other pages too, and still "
                        "exited with 0\n");
    else if (failure->verdict == VERDICT_WRONG)
        buffer_format(out, "the program wrote %zu wrong line%s, and exited with 0\n", gained,
                      program_plural(gained));
    else if (judgement->was_answered_at_last)
        buffer_format(
            out, "the program lost %zu line%s even though its retry succeeded, and exited with 0\n",
            lost, program_plural(lost));
    else
        buffer_format(
            out,
            "the program silently lost %zu line%s of output: it exited with 0, and did not log the "
            "URL that failed\n",
            lost, program_plural(lost));
}

void report_explain(struct experiment *failure, const struct judgement *judgement,
                    struct record *run, const struct record *clean, struct explorer *explorer) {
    struct buffer text = {0};
    struct strings doubled = {0}, wrong = {0};
    for (size_t i = 0; i < judgement->gained.count; i++) {
        const char *line = judgement->gained.items[i];
        field_list_append(&run->arena, map_find(&clean->output.lines, line) ? &doubled : &wrong,
                          line);
    }
    if (judgement->findings.count)
        failure->rule =
            fixture_rule_names[((const struct finding *)judgement->findings.items[0])->rule];
    add_summary(&text, failure, judgement, run, &explorer->grader);
    add_line(&text, "Fault:", describe_fault(failure, &run->arena));
    report_add_lines(&text, "Lost:", judgement->lost);
    report_add_lines(&text, "Gained:", wrong);
    report_add_lines(&text, "Doubled:", doubled);
    report_add_lines(&text, "Left out:", judgement->abandoned);
    report_add_findings(&text, judgement->findings, &run->arena);
    add_requests(&text, run, judgement->first_faulted);
    report_add_lines(&text, "Logged:", log_last_lines(run, clean));
    struct arena *arena = &explorer->grader.arena;
    failure->changed_lines = judgement->lost.count + judgement->gained.count;
    failure->explanation =
        instance_show(explorer->mock, arena, buffer_text(&text), masking_add_text);
    arena->failed |= text.failed;
    buffer_free(&text);
}

/* The results */

/* For the JUnit file. `failure` is NULL if the check has passed. */
static void add_check(struct checks *checks, const char *name, double seconds,
                      const char *failure) {
    struct diagnostics *diag = check_begin(checks);
    checks->started -= seconds;
    struct span rest = span_of(failure);
    for (struct span line; span_split(&rest, '\n', &line) && line.length;) {
        if (diag->count)
            diagnostics_warn(diag, "%.*s", SPAN_ARGS(line));
        else
            FAIL(diag, "%.*s", SPAN_ARGS(line));
    }
    check_end(checks, "%s", name ? name : "");
}

void report_refusal(struct explorer *explorer, const char *text) {
    const char *shown =
        instance_show(explorer->mock, &explorer->grader.arena, text, masking_add_text);
    if (!shown)
        shown = "out of memory\n";
    fprintf(stderr, "wdsmock: %s", shown);
    add_check(&explorer->grader.checks, "clean run", 0, shown);
}

static const struct experiment *experiment_at(const struct plan *plan, size_t index) {
    return plan->experiments.items[index];
}

/* Counts the other runs that have failed by the same cause, and names a rule that only they broke.
 */
static void add_others(struct buffer *out, const struct plan *plan, const struct experiment *told) {
    const char *rule = NULL;
    size_t runs = 0;
    for (size_t i = 0; i < plan->experiments.count; i++) {
        const struct experiment *other = experiment_at(plan, i);
        if (other == told || verdict_teller_of(other) != told)
            continue;
        runs++;
        if (other->rule && other->rule != told->rule)
            rule = other->rule;
    }
    if (runs)
        buffer_format(out, "  %-10s%zu more run%s failed in a similar way%s%s\n", "Similar:", runs,
                      program_plural(runs), rule ? "; some broke the rule " : "", rule ? rule : "");
}

static void add_repeat(struct buffer *out, const struct experiment *failure,
                       const struct explorer *explorer) {
    buffer_format(out, "  %-10s", "Repeat:");
    bool has_masked = repeat_add_command(out, failure, explorer);
    buffer_put(out, '\n');
    if (has_masked)
        add_line(out, "", "a secret in that command is masked; --keep-secrets shows it");
}

static void print_failure(const struct experiment *failure, struct explorer *explorer) {
    struct buffer text = {0};
    buffer_format(&text, "FAIL %s", failure->explanation);
    add_others(&text, &explorer->plan, failure);
    add_repeat(&text, failure, explorer);
    const char *path = explorer->options->save_folder ? repeat_save(failure, explorer) : NULL;
    if (path)
        add_line(&text, "Saved:", path);
    puts(buffer_text(&text));
    buffer_free(&text);
}

/* The gravest of the group's runs with this fault. */
static const char *cell_of(const struct plan *plan, const struct group *group,
                           const struct fault_kind *fault) {
    enum verdict gravest = VERDICT_NONE;
    for (size_t i = 0; i < plan->experiments.count; i++) {
        const struct experiment *each = experiment_at(plan, i);
        if (each->group == group && each->fault == fault && each->verdict > gravest)
            gravest = each->verdict;
    }
    return verdict_words[gravest];
}

static int width_of(const struct plan *plan, const struct fault_kind *fault) {
    size_t width = strlen(fault->name);
    for (size_t i = 0; i < plan->experiments.count; i++) {
        const struct experiment *each = experiment_at(plan, i);
        if (each->fault == fault && strlen(verdict_words[each->verdict]) > width)
            width = strlen(verdict_words[each->verdict]);
    }
    return (int)width;
}

/* The heading, if `group` is NULL. The label comes last, since it may be long. */
static void print_row(const struct plan *plan, bool is_of_pages, const struct group *group,
                      const char *label) {
    for (size_t i = 0; i < plan->faults.count; i++) {
        const struct fault_kind *fault = plan->faults.items[i];
        if (is_of_pages == (fault->place != ON_CALL))
            printf("%-*s  ", width_of(plan, fault),
                   group ? cell_of(plan, group, fault) : fault->name);
    }
    char printable[LONGEST_LABEL];
    unicode_copy_printable(printable, sizeof printable, label ? label : "");
    printf("%s%s\n", group ? "<- " : "", printable);
}

/* One whose failure was printed. Or else the same in every search, whatever the order of a
 * program's threads. */
static const struct seen_call *example_of(const struct plan *plan, const struct group *group) {
    for (size_t i = 0; i < plan->experiments.count; i++) {
        const struct experiment *each = experiment_at(plan, i);
        if (each->group == group && each->verdict >= VERDICT_FINDING &&
            verdict_teller_of(each) == each)
            return each->target->call;
    }
    const struct seen_call *least = ((const struct target *)group->targets.items[0])->call;
    for (size_t i = 1; i < group->targets.count; i++) {
        const struct target *target = group->targets.items[i];
        if (strverscmp(target->call->url, least->url) < 0)
            least = target->call;
    }
    return least;
}

static void print_table(struct explorer *explorer, bool is_of_pages) {
    const struct plan *plan = &explorer->plan;
    struct arena *arena = &explorer->grader.arena;
    bool has_heading = false;
    MAP_EACH (struct group, group, &plan->groups) {
        if (group->is_of_pages != is_of_pages || !group->has_experiments)
            continue;
        if (!has_heading) {
            printf("Faults on %s:\n", is_of_pages ? "pages" : "calls");
            print_row(plan, is_of_pages, NULL, NULL);
        }
        has_heading = true;
        const struct seen_call *call = example_of(plan, group);
        size_t others = group->targets.count - 1;
        const char *label = is_of_pages
                                ? arena_format(arena, "the page: %s", call->url)
                                : arena_format(arena, "the call: %s", name_of_call(call, arena));
        const struct target *const *targets = (const struct target *const *)group->targets.items;
        if (is_of_pages && others == 1)
            label = arena_format(arena, "the pages: %s and %s", call->url,
                                 targets[targets[0]->call == call]->call->url);
        else if (is_of_pages && others)
            label = arena_format(arena, "%zu similar pages, such as %s", others + 1, call->url);
        print_row(plan, is_of_pages, group,
                  instance_show(explorer->mock, arena, label, masking_add_text));
    }
    if (has_heading)
        putchar('\n');
}

static void print_legend(const struct plan *plan) {
    static const char *const meanings[VERDICT_COUNT] = {
        [VERDICT_NOT_REACHED] =
            "means that the program never sent the request that was to be broken",
        [VERDICT_STOPPED] = "passes: the program exited with an error",
        [VERDICT_REPORTED] = "passes: the program skipped a page, and logged it",
        [VERDICT_FINDING] = "fails: the program had a finding or a warning",
        [VERDICT_HUNG] = "fails: the program did not end in time",
        [VERDICT_ABANDONED] = "fails: the program quit its crawl early",
        [VERDICT_LOST] = "fails: the program silently lost data",
        [VERDICT_WRONG] = "fails: the program wrote wrong data"};
    bool was_given[VERDICT_COUNT] = {0};
    for (size_t i = 0; i < plan->experiments.count; i++)
        was_given[experiment_at(plan, i)->verdict] = true;
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        if (was_given[verdict] && meanings[verdict])
            printf("\"%s\" %s\n", verdict_words[verdict], meanings[verdict]);
}

void report_results(struct explorer *explorer) {
    const struct plan *plan = &explorer->plan;
    struct grader *grader = &explorer->grader;
    verdict_find_causes(plan, &grader->arena);
    for (enum verdict verdict = VERDICT_COUNT - 1; verdict >= VERDICT_FINDING; verdict--)
        for (size_t i = 0; i < plan->experiments.count; i++)
            if (experiment_at(plan, i)->verdict == verdict && !experiment_at(plan, i)->told_by)
                print_failure(experiment_at(plan, i), explorer);
    for (size_t i = 0; i < plan->experiments.count; i++) {
        const struct experiment *each = experiment_at(plan, i);
        struct buffer failure = {0};
        if (each->explanation) {
            buffer_add(&failure, each->explanation);
            add_repeat(&failure, each, explorer);
        }
        add_check(&grader->checks, describe_fault(each, &grader->arena), each->seconds,
                  each->explanation ? buffer_text(&failure) : NULL);
        buffer_free(&failure);
    }
    print_table(explorer, false);
    print_table(explorer, true);
    print_legend(&explorer->plan);
    printf("%zu passed, %zu failed\n", grader->checks.passed, grader->checks.failed);
}
