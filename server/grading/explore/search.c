/* The course of explore. */
#include "server/grading/explore/explore.h"

#include "util/program/program.h"

#include <errno.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Runs that go side by side: either clean ones, or experiments. */
struct search {
    struct explorer explorer;
    struct run *runs;
    struct record *clean_runs;       /* where those that are under way go; or NULL */
    struct experiment **experiments; /* else these are under way */
    size_t ended, failed, not_reached;
    struct record clean[3]; /* two before the experiments, and one after */
};

static struct search *search_of(struct grader *grader) {
    return CONTAINER_OF(grader, struct search, explorer.grader);
}

static void show_progress(const struct search *search) {
    if (!isatty(STDERR_FILENO))
        return;
    if (search->clean_runs)
        fputs("\r\033[Krunning with no fault\r", stderr);
    else
        fprintf(stderr, "\r\033[K%zu of %zu runs, %zu failed\r", search->ended,
                search->explorer.grader.count, search->failed);
}

static void clear_progress(void) {
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}

static void print_diagnostic(void *context, bool is_warning, const char *line) {
    (void)context;
    clear_progress();
    program_print_diagnostic(is_warning, line);
}

static bool start_run(struct grader *grader, struct trial *trial) {
    struct search *search = search_of(grader);
    const char *fixture = search->clean_runs ? NULL : search->experiments[trial->index]->fixture;
    return run_start(&search->runs[trial->index], &search->explorer, trial, fixture);
}

static size_t measure_run(struct grader *grader, const struct trial *trial) {
    return run_measure(&search_of(grader)->runs[trial->index], trial);
}

static bool judge_experiment(struct search *search, struct trial *trial) {
    struct explorer *explorer = &search->explorer;
    struct experiment *experiment = search->experiments[trial->index];
    struct record record;
    bool ok = run_read(&record, &search->runs[trial->index], explorer, trial, search->clean);
    if (ok) {
        struct judgement judgement = verdict_judge(experiment, &record, search->clean, explorer);
        experiment->verdict = judgement.verdict;
        experiment->seconds = record.seconds;
        search->not_reached += judgement.verdict == VERDICT_NOT_REACHED;
        if (judgement.verdict >= VERDICT_FINDING) {
            report_explain(experiment, &judgement, &record, search->clean, explorer);
            search->failed++;
        }
    }
    if (ok && (record.arena.failed || explorer->grader.arena.failed))
        ok = FAIL_NO_MEMORY(&explorer->grader.diag);
    run_free_record(&record);
    return ok;
}

static bool end_run(struct grader *grader, struct trial *trial) {
    struct search *search = search_of(grader);
    struct run *run = &search->runs[trial->index];
    bool ok = search->clean_runs
                  ? run_read(&search->clean_runs[trial->index], run, &search->explorer, trial, NULL)
                  : judge_experiment(search, trial);
    run_close(run, search->explorer.mock);
    search->ended++;
    show_progress(search);
    return ok;
}

static bool run_side_by_side(struct search *search, size_t count) {
    struct grader *grader = &search->explorer.grader;
    search->runs = arena_array(&grader->arena, count, sizeof *search->runs);
    if (!search->runs)
        return FAIL_NO_MEMORY(&grader->diag);
    grader->count = count;
    search->ended = 0;
    show_progress(search);
    child_adopt_orphans();
    bool ok = trials_run(grader);
    child_kill_orphans();
    for (size_t i = 0; i < count; i++)
        run_close(&search->runs[i], search->explorer.mock);
    clear_progress();
    return ok;
}

/* Clean runs */

/* Adds nothing if the run can be compared with others. */
static void add_objection(struct buffer *out, struct record *run, const struct explorer *explorer) {
    struct list findings = verdict_findings(run, explorer->options->allowed);
    if (run->state == TRIAL_TIMED_OUT) {
        buffer_format(out,
                      "with no fault, the command was still running after %g s; raise --timeout to "
                      "give it more time\n",
                      trials_timeout(&explorer->grader));
    } else if (run->state == TRIAL_PRINTED_TOO_MUCH) {
        buffer_format(
            out, "with no fault, the command wrote over the limit of %zu MiB, and was killed\n",
            MAX_OUTPUT_BYTES / MIB);
    } else if (!run->has_requests) {
        buffer_format(out,
                      "the command exited with %d, and never called the server; it must take the "
                      "address from WDS_URL or WDS_SERVER\n",
                      run->exit_code);
    } else if (run->exit_code != 0) {
        buffer_format(out, "with no fault, the command exited with %d\n", run->exit_code);
    } else if (findings.count) {
        buffer_add(
            out,
            "with no fault, the command broke a rule; fix the command, or pass --allow RULE\n");
    } else if (run->output.lines.count == 0) {
        buffer_add(out, "the command gave no output to compare; it must write its data to stdout "
                        "or, if an argument has " OUT_MARK ", to files in that folder\n");
    } else if (run->has_lost_requests) {
        buffer_add(
            out,
            "the command made more requests than the journal holds; run it on a smaller site\n");
    } else {
        return;
    }
    report_add_findings(out, findings, &run->arena);
    report_add_lines(out, "Log ends:", log_last_lines(run, NULL));
}

static void add_difference(struct buffer *out, const struct record *first, struct record *other) {
    struct strings lost =
        output_subtract(&first->output.lines, &other->output.lines, &other->arena);
    struct strings gained =
        output_subtract(&other->output.lines, &first->output.lines, &other->arena);
    if (lost.count + gained.count == 0)
        return;
    buffer_add(out, "with no fault, the output differs from run to run; write times and random ids "
                    "to stderr, and pass --jobs 1 if runs share a file\n");
    report_add_lines(out, "One run:", lost);
    report_add_lines(out, "Another:", gained);
}

static bool has_finding(struct record *run) {
    return verdict_findings(run, ALL_WARNINGS).count > 0;
}

/* False unless all clean runs so far are good, and have the same output. */
static bool run_clean(struct search *search, size_t first, size_t count) {
    search->clean_runs = &search->clean[first];
    if (!run_side_by_side(search, count))
        return false;
    struct buffer objection = {0};
    for (size_t i = first; i < first + count && !objection.size; i++) {
        add_objection(&objection, &search->clean[i], &search->explorer);
        if (!objection.size)
            add_difference(&objection, search->clean, &search->clean[i]);
    }
    bool ok = objection.size == 0;
    if (!ok)
        report_refusal(&search->explorer, buffer_text(&objection));
    if (search->clean->state == TRIAL_EXITED && search->clean->exit_code != 0 &&
        !has_finding(search->clean))
        grading_hint_at_json_case(search->explorer.mock);
    buffer_free(&objection);
    return ok;
}

/* Experiments */

/* Most of a run is waiting, so a core takes several. But sharing it must not make one time out. */
static size_t default_jobs(const struct search *search) {
    enum { MOST_FOR_A_CORE = 4, MOST_IN_ALL = 32 };
    cpu_set_t set;
    int cores = sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
    double room = trials_timeout(&search->explorer.grader) / 4 / search->clean->seconds;
    return (size_t)fmin(cores * fmax(1, fmin(room, MOST_FOR_A_CORE)), MOST_IN_ALL);
}

/* The long ones start first, so that the others run while those wait. */
static bool run_experiments(struct search *search) {
    struct explorer *explorer = &search->explorer;
    struct grader *grader = &explorer->grader;
    marks_find(&explorer->marks, search->clean, &grader->arena);
    plan_make(&explorer->plan, search->clean, &explorer->marks, explorer->options->is_thorough,
              &grader->arena);
    struct list planned = explorer->plan.experiments;
    search->experiments = arena_array(&grader->arena, planned.count, sizeof(void *));
    if (grader->arena.failed)
        return FAIL_NO_MEMORY(&grader->diag);
    if (planned.count == 0) {
        report_refusal(explorer,
                       "there is no fault to try: either all faults are skipped, or the two runs "
                       "with no fault had no start, status, crawl or scrape call in common\n");
        return false;
    }
    size_t count = 0;
    for (int is_long = 1; is_long >= 0; is_long--) {
        for (size_t i = 0; i < planned.count; i++) {
            struct experiment *experiment = (struct experiment *)planned.items[i];
            if (experiment->fault->is_long == is_long)
                search->experiments[count++] = experiment;
        }
    }
    search->clean_runs = NULL;
    if (!explorer->options->jobs)
        grader->at_once = default_jobs(search);
    return run_side_by_side(search, count);
}

/* Makes the folder and its parents. False, with errno, unless it can then be written to. */
static bool make_path(const char *folder, struct arena *arena) {
    char *path = arena_format(arena, "%s/.", folder);
    for (char *slash = path; slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            return false;
        *slash = '/';
    }
    return path && access(path, W_OK) == 0;
}

static bool make_folders(struct explorer *explorer) {
    struct diagnostics *diag = &explorer->grader.diag;
    const char *save = explorer->options->save_folder;
    if (save && !make_path(save, &explorer->grader.arena))
        return FAIL(diag, "cannot save into the folder %s: %s", save, strerror(errno));
    const char *parent = getenv("TMPDIR");
    if (!parent || *parent != '/')
        parent = P_tmpdir;
    char *folder = arena_format(&explorer->grader.arena, "%s/wdsmock-explore-XXXXXX", parent);
    if (!folder)
        return FAIL_NO_MEMORY(diag);
    explorer->folder = mkdtemp(folder);
    return explorer->folder ||
           FAIL(diag, "cannot make a temporary folder in %s: %s", parent, strerror(errno));
}

/* Two clean runs in one second agree even if their output has the time. So before any failure is
 * told, a third is made. */
static bool search_for_failures(struct search *search) {
    child_prepare(); /* so that Ctrl-C cannot leave the folder behind */
    if (!make_folders(&search->explorer))
        return false;
    bool ok = run_clean(search, 0, 2) && run_experiments(search) &&
              (search->failed == 0 || run_clean(search, 2, 1));
    folders_remove(search->explorer.folder);
    return ok;
}

int grading_explore(const struct explore_options *options, wdsmock *mock) {
    struct search search = {
        .explorer = {.grader = {&options->grading,
                                .checks = {.suite = "wdsmock.explore",
                                           .junit_path = options->grading.junit,
                                           .is_quiet = true,
                                           .keeps_secrets = mock->keeps_secrets},
                                .diag.listener = print_diagnostic, .default_timeout_sec = 60,
                                .at_once = options->jobs ? (size_t)options->jobs : 2,
                                .start = start_run, .end = end_run, .measure_files = measure_run},
                     .options = options,
                     .mock = mock}};
    struct explorer *explorer = &search.explorer;
    bool is_usable =
        plan_read_faults(&explorer->plan, options->grading.skipped, &explorer->grader.arena);
    if (is_usable && search_for_failures(&search))
        report_results(explorer);
    if (2 * search.not_reached > explorer->plan.experiments.count)
        FAIL(&explorer->grader.diag,
             "most runs never made the request that had the fault, so they tested nothing; the "
             "command must make the same calls each time, and keep no cache between runs");
    for (size_t i = 0; i < COUNT_OF(search.clean); i++)
        run_free_record(&search.clean[i]);
    plan_free(&explorer->plan);
    marks_free(&explorer->marks);
    map_free(&explorer->saved_names, NULL);
    int code = trials_finish(&explorer->grader);
    return is_usable ? code : EXIT_BAD_USAGE;
}
