/* Judging a run that had a fault, against a clean run. */
#include "server/grading/explore/explore.h"

#include <stdlib.h>

struct list verdict_findings(struct record *run, rule_set allowed) {
    struct list counted = {0};
    for (size_t i = 0; i < run->findings.count; i++) {
        const struct finding *finding = run->findings.items[i];
        if (!(allowed & RULE_BIT(finding->rule)))
            field_list_append(&run->arena, &counted, finding);
    }
    return counted;
}

/* Any fault may make a right program leave things undone, or start again. Whether that loses data
 * shows in its output. */
static rule_set rules_excused_by(const struct fault_kind *fault) {
    return RULE_BIT(RULE_NEVER_POLLED) | RULE_BIT(RULE_IGNORED_LINKS) |
           RULE_BIT(RULE_SELECTOR_MATCHED_NOTHING) | RULE_BIT(RULE_EXPECTATION) |
           RULE_BIT(RULE_CONTINUED_JOB) | RULE_BIT(RULE_BLOCKED_BY_SETTING) |
           (fault->must_be_awaited ? 0 : RULE_BIT(RULE_GAVE_UP_EARLY));
}

/* What the run did after the fault */

static size_t count_answers(const struct record *run, const char *key) {
    size_t count = 0;
    for (size_t i = 0; i < run->calls.count; i++) {
        const struct seen_call *call = run->calls.items[i];
        count += call->is_answered && strcmp(call->key, key) == 0;
    }
    return count;
}

/* If so, nothing needed to be lost, whatever the log says of the tries before. */
static bool was_answered_at_last(const struct experiment *experiment, const struct record *run,
                                 const struct record *clean) {
    const char *key = experiment->target->call->key;
    return experiment->fault->place == ON_CALL &&
           count_answers(run, key) >= count_answers(clean, key);
}

static struct map urls_asked_about(const struct record *run, struct arena *arena) {
    struct map urls = {0};
    MAP_EACH (struct seen_task, task, &run->tasks)
        if (task->was_asked_about)
            output_count_line(&urls, span_of(task->url), arena);
    return urls;
}

/* A page is also excused by a report of a page that led to it, such as that of its category. */
static bool is_excused(const struct seen_task *task, const struct seen_call *broken,
                       struct record *run, const struct record *clean, struct map *unexcused) {
    struct strings passed = {0};
    bool is_start_broken = broken->operation == OPERATION_START;
    for (; task && !map_find(unexcused, task->url) && passed.count <= run->tasks.count;
         task = map_find(&run->tasks, task->parent)) {
        if (is_start_broken || strcmp(task->url, broken->url) == 0 ||
            log_reports(task->url, run, clean))
            return true;
        field_list_append(&run->arena, &passed, task->url);
    }
    for (size_t i = 0; i < passed.count; i++)
        output_count_line(unexcused, span_of(passed.items[i]), &run->arena);
    return false;
}

static int by_text(const void *a, const void *b) {
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

/* The pages that the run was given, and left out in silence: it never asked about one that a clean
 * run visits, or it dropped the data of one. */
static struct strings find_abandoned(const struct seen_call *broken, struct strings lost,
                                     struct record *run, const struct record *clean,
                                     const struct marks *marks) {
    struct arena *arena = &run->arena;
    struct map usual = urls_asked_about(clean, arena);
    struct map visited = urls_asked_about(run, arena);
    struct map dropped = marks_of_dropped_pages(marks, lost, &run->output, broken->url, arena);
    struct map unexcused = {0};
    struct strings abandoned = {0};
    MAP_EACH (struct seen_task, task, &run->tasks) {
        bool is_left_out = map_find(&visited, task->url) ? map_find(&dropped, task->url) != NULL
                                                         : map_find(&usual, task->url) != NULL;
        if (is_left_out && !is_excused(task, broken, run, clean, &unexcused))
            field_list_append(arena, &abandoned, task->url);
    }
    if (abandoned.count)
        qsort(abandoned.items, abandoned.count, sizeof(char *), by_text);
    map_free(&usual, NULL);
    map_free(&visited, NULL);
    map_free(&dropped, NULL);
    map_free(&unexcused, NULL);
    return abandoned;
}

/* The length of the whole number or the truth value at `at`, or 0. */
static size_t length_of_count(const char *line, const char *at) {
    size_t digits = strspn(at, "0123456789");
    bool is_in_fraction =
        (at > line && at[-1] == '.') || (at[digits] == '.' && ascii_is_digit(at[digits + 1]));
    if (digits)
        return is_in_fraction ? 0 : digits;
    if (strncmp(at, "true", strlen("true")) == 0)
        return strlen("true");
    return strncmp(at, "false", strlen("false")) == 0 ? strlen("false") : 0;
}

static bool differ_only_in_counts(const char *first, const char *second) {
    for (const char *a = first, *b = second; *a || *b;) {
        size_t in_a = length_of_count(first, a), in_b = length_of_count(second, b);
        if (in_a && in_b) {
            a += in_a;
            b += in_b;
        } else if (*a++ != *b++) {
            return false;
        }
    }
    return true;
}

/* A total, such as "7 products" or "complete: false", may change along with the lines that are
 * lost. This takes such lines out of the lost and the gained ones. */
static void leave_out_totals(struct judgement *judgement, const struct record *clean) {
    enum { MOST_TOTALS = 3 };
    struct strings *lost = &judgement->lost, *gained = &judgement->gained;
    if (gained->count > MOST_TOTALS || lost->count <= gained->count)
        return;
    for (size_t g = gained->count; g-- > 0;) {
        size_t l = 0;
        while (l < lost->count && !differ_only_in_counts(gained->items[g], lost->items[l]))
            l++;
        if (l == lost->count || map_find(&clean->output.lines, gained->items[g]))
            continue;
        memmove(&lost->items[l], &lost->items[l + 1], (--lost->count - l) * sizeof(char *));
        gained->items[g] = gained->items[--gained->count];
    }
}

/* A product may be skipped because a page below it has failed, such as that of its reviews. */
static bool reports_dropped_parent(const char *url, struct strings lost, struct record *run,
                                   const struct record *clean, const struct marks *marks) {
    const struct seen_task *parent = NULL;
    MAP_EACH (struct seen_task, task, &run->tasks)
        if (strcmp(task->url, url) == 0)
            parent = map_find(&run->tasks, task->parent);
    if (!parent || !log_reports(parent->url, run, clean))
        return false;
    struct map dropped = marks_of_dropped_pages(marks, lost, &run->output, "", &run->arena);
    bool is_dropped = map_find(&dropped, parent->url) != NULL;
    map_free(&dropped, NULL);
    return is_dropped;
}

/* Of a run that exited with 0. */
static enum verdict judge_output(struct judgement *out, const struct experiment *experiment,
                                 struct record *run, const struct record *clean,
                                 const struct marks *marks) {
    const struct seen_call *broken = experiment->target->call;
    bool is_gone = experiment->fault->is_gone;
    out->lost = output_subtract(&clean->output.lines, &run->output.lines, &run->arena);
    out->gained = output_subtract(&run->output.lines, &clean->output.lines, &run->arena);
    if (out->lost.count + out->gained.count == 0)
        return VERDICT_OK;
    leave_out_totals(out, clean);
    if (is_gone ? marks_show_misplaced_data(marks, out->gained, out->lost, broken->url)
                : out->gained.count > 0)
        return VERDICT_WRONG;
    out->was_answered_at_last = was_answered_at_last(experiment, run, clean);
    bool may_be_missing = is_gone || log_reports(broken->url, run, clean) ||
                          reports_dropped_parent(broken->url, out->lost, run, clean, marks);
    if (out->was_answered_at_last || !may_be_missing)
        return VERDICT_LOST;
    out->abandoned = find_abandoned(broken, out->lost, run, clean, marks);
    if (out->abandoned.count)
        return VERDICT_ABANDONED;
    return is_gone ? VERDICT_OK : VERDICT_REPORTED;
}

static size_t find_first_faulted(const struct experiment *experiment, const struct record *run) {
    size_t i = 0;
    for (; i < run->calls.count; i++) {
        const struct seen_call *call = run->calls.items[i];
        bool is_hit = experiment->fault->place == ON_CALL ? call->is_faulted
                                                          : call->operation != OPERATION_START;
        if (is_hit && strcmp(call->url, experiment->target->call->url) == 0)
            break;
    }
    return i;
}

struct judgement verdict_judge(const struct experiment *experiment, struct record *run,
                               const struct record *clean, const struct explorer *explorer) {
    struct judgement out = {
        .findings =
            verdict_findings(run, explorer->options->allowed | rules_excused_by(experiment->fault)),
        .first_faulted = find_first_faulted(experiment, run)};
    if (run->state != TRIAL_EXITED)
        out.verdict = VERDICT_HUNG;
    else if (run->exit_code != 0)
        out.verdict = VERDICT_STOPPED;
    else
        out.verdict = judge_output(&out, experiment, run, clean, &explorer->marks);
    if (out.verdict >= VERDICT_FINDING)
        return out;
    out.lost.count = out.gained.count = 0;
    if (out.findings.count)
        out.verdict = VERDICT_FINDING;
    else if (out.first_faulted == run->calls.count && !run->has_lost_requests)
        out.verdict = VERDICT_NOT_REACHED;
    return out;
}

/* Causes */

struct experiment *verdict_teller_of(const struct experiment *failure) {
    while (failure->told_by)
        failure = failure->told_by;
    return (struct experiment *)failure;
}

/* The gravest failure is told, and among those the one with the fewest lines to read. */
static void join(struct experiment *earlier, struct experiment *later) {
    if (earlier == later)
        return;
    if (later->verdict > earlier->verdict ||
        (later->verdict == earlier->verdict && later->changed_lines < earlier->changed_lines))
        earlier->told_by = later;
    else
        later->told_by = earlier;
}

struct symptom {
    struct map_link link;
    const struct experiment *first;
};

static void join_by(struct map *symptoms, const struct experiment *failure, const char *what,
                    const char *where, struct arena *arena) {
    struct symptom *symptom = map_find_or_add(symptoms, arena_format(arena, "%s %s", what, where),
                                              sizeof *symptom, arena);
    if (symptom && symptom->first)
        join(verdict_teller_of(symptom->first), verdict_teller_of(failure));
    else if (symptom)
        symptom->first = failure;
}

/* Two failures likely have one cause if they break the same rule. So do two with the same harm that
 * have the same fault, or that lose data of the same group of pages. */
void verdict_find_causes(const struct plan *plan, struct arena *arena) {
    struct map symptoms = {0};
    for (size_t i = 0; i < plan->experiments.count; i++) {
        const struct experiment *each = plan->experiments.items[i];
        const struct group *pages = each->target->page_group;
        if (each->rule)
            join_by(&symptoms, each, "broke", each->rule, arena);
        if (each->verdict == VERDICT_HUNG)
            join_by(&symptoms, each, "hung",
                    each->fault->place == ON_PAGE ? "a failed page" : each->fault->name, arena);
        if (each->verdict <= VERDICT_HUNG)
            continue;
        const char *harm = each->verdict == VERDICT_WRONG ? "wrong" : "lost";
        join_by(&symptoms, each, harm, each->fault->name, arena);
        join_by(&symptoms, each, harm, (pages ? pages : each->group)->link.key, arena);
    }
    map_free(&symptoms, NULL);
}
