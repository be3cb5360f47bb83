/* The inside of explore. search.c has its course: clean runs, a plan, a run and a verdict for each
 * fault of the plan, and the report. Everything is in arenas, which record any lack of memory. */
#ifndef SERVER_GRADING_EXPLORE_EXPLORE_H
#define SERVER_GRADING_EXPLORE_EXPLORE_H

#include "server/conduct/event.h"
#include "server/conduct/findings.h"
#include "server/grading/trials.h"
#include "util/text/url.h"

/* In an argument of the command, this stands for the folder of its output. */
#define OUT_MARK "{out}"

/* The path and the query; for a home page, the whole URL. */
static inline const char *explore_short_url(const char *url) {
    const char *path = url_split(url).path.start;
    return path && strlen(path) > 1 ? path : url;
}

/* output.c: a program's output, as lines in any order. */

struct line {
    struct map_link link; /* its key is the text */
    size_t count;
};

/* Zeroed, it is empty. */
struct output {
    struct map lines;
    struct map parts; /* the names of the files and the JSON members that have lines */
    bool has_json;
};

struct output_reader {
    struct output *output;
    const struct output *clean; /* that of a clean run; NULL if this is one */
    struct buffer *log;         /* gets what is only a report of failures */
    struct arena *arena;
};

/* `name` is that of a file, or empty for stdout. */
void output_add(const struct output_reader *reader, const char *name, struct span text);
void output_free(struct output *output);
/* `lines` is a map of struct line, in `arena`. */
void output_count_line(struct map *lines, struct span text, struct arena *arena);
/* The texts that `lines` has more often than `others`, each as many times more. */
struct strings output_subtract(const struct map *lines, const struct map *others,
                               struct arena *arena);

/* folders.c: the temporary folders. */

/* Visits all that is below the folder, and each folder after its content. Follows no link. */
struct stat;
void folders_walk(const char *folder,
                  void (*visit)(void *context, const char *path, const struct stat *about),
                  void *context);
size_t folders_measure(const char *folder);
void folders_remove(const char *folder);

/* runs.c: one run of the command, and the record of it. */

/* A request for a start, a status, a crawl or a scrape. */
struct seen_call {
    enum operation_kind operation;
    const char *task, *url, *selectors; /* each may be empty */
    const char *key;                    /* the same for each repeat of the call */
    const char *reply, *samples;
    uint32_t reply_size, matches;
    bool is_answered, is_faulted;
};

/* A task that a start or a crawl has made. */
struct seen_task {
    struct map_link link; /* its key is its id */
    const char *url, *parent;
    bool is_download, was_asked_about;
};

struct record {
    struct arena arena;
    enum trial_state state;
    int exit_code;
    double seconds;
    struct output output;
    struct buffer log;
    bool has_requests, has_lost_requests; /* the second, to the limit of the journal */
    struct list calls;                    /* of struct seen_call, in order */
    struct map tasks;                     /* of struct seen_task */
    struct list findings;                 /* of struct finding, with the warnings */
};

/* A run that has been started. */
struct run {
    struct tenant_port port;
    struct arena arena;
    const char *folder;
    const char *out; /* the folder of its output; NULL if that is its stdout */
    size_t out_size;
    double next_measure;
};

struct explorer;
/* `fixture` may be NULL. run_close must follow, whatever this returns. */
bool run_start(struct run *out, struct explorer *explorer, struct trial *trial,
               const char *fixture);
size_t run_measure(struct run *run, const struct trial *trial);
/* Once it has ended. `clean` is NULL if it is a clean run. run_free_record must follow. */
bool run_read(struct record *out, struct run *run, struct explorer *explorer, struct trial *trial,
              const struct record *clean);
/* Does nothing for a run that is zeroed or closed. */
void run_close(struct run *run, wdsmock *mock);
void run_free_record(struct record *record);

/* marks.c: which page a line of output comes from. A page's marks are its URL, and the values that
 * a clean run scraped from it and from no other page. */

/* Zeroed, it is empty. */
struct marks {
    struct map by_text;
    struct map links; /* the same for the ids of the tasks that crawls gave */
};

/* It borrows from the run. */
void marks_find(struct marks *out, const struct record *clean, struct arena *arena);
void marks_free(struct marks *marks);
/* Whether the output would lack something if this call of the clean run gave nothing. */
bool marks_show_need_of(const struct marks *marks, const struct seen_call *call,
                        const struct output *output, struct arena *arena);
/* The URLs of the pages whose data is in the lost lines, and not in the output. A line that is also
 * of the page `broken` does not count. It is a map of struct line. */
struct map marks_of_dropped_pages(const struct marks *marks, struct strings lost,
                                  const struct output *output, const char *broken,
                                  struct arena *arena);
/* Whether the gained lines have data of a page but `broken`, which the lost lines do not have. */
bool marks_show_misplaced_data(const struct marks *marks, struct strings gained,
                               struct strings lost, const char *broken);
/* Whether the line has the text, and not only a longer word, number or URL. */
bool marks_line_has(struct span line, const char *text);
static inline bool marks_is_word_byte(char byte) {
    return ascii_is_letter(byte) || ascii_is_digit(byte) || byte == '-' || byte == '_' ||
           byte & 0x80;
}

/* plan.c: which fault to try where. */

enum fault_place {
    ON_CALL,
    ON_TASK, /* of one page of each group */
    ON_PAGE  /* on three */
};

struct fault_kind {
    const char *name, *about;
    enum fault_place place;
    bool is_gone;         /* the page's data may be left out in silence */
    bool must_be_awaited; /* so gave-up-early counts */
    bool is_long;         /* a right program waits a good while */
    double share_sent;    /* of a reply that is cut */
    const json_t *fixture;
};

/* A call, or a page. */
struct target {
    struct map_link link;
    const struct seen_call *call; /* of a page: its first crawl or scrape, or else a status */
    const struct group *page_group;
    unsigned rank; /* the higher, the more a fault there can show */
};

/* The calls of one operation with the same selectors, or the pages that get the same calls. */
struct group {
    struct map_link link;
    bool is_of_pages, has_experiments;
    struct list targets; /* in the order of a clean run */
};

/* The first is that of a run that was not made. Those from VERDICT_FINDING on fail. */
enum verdict {
    VERDICT_NONE,
    VERDICT_NOT_REACHED,
    VERDICT_OK,
    VERDICT_STOPPED,
    VERDICT_REPORTED,
    VERDICT_FINDING,
    VERDICT_HUNG,
    VERDICT_ABANDONED,
    VERDICT_LOST,
    VERDICT_WRONG,
    VERDICT_COUNT
};

/* One fault on one target. */
struct experiment {
    const struct fault_kind *fault;
    const struct group *group;
    const struct target *target;
    const char *fixture;

    /* Once it has run. */
    enum verdict verdict;
    double seconds;
    /* Of a failure. */
    const char *explanation; /* some lines, of which the first is a summary */
    const char *rule;        /* of its first finding that counts, or NULL */
    size_t changed_lines;
    struct experiment *told_by; /* leads to the failure of the same cause that is told; or NULL */
};

struct plan {
    json_t *faults_json;
    struct list faults;      /* those that are not skipped */
    struct map groups;       /* those of calls first */
    struct list experiments; /* by group, and then by fault */
};

/* False after a message on bad usage, or without memory. plan_free must follow. */
bool plan_read_faults(struct plan *plan, struct strings skipped, struct arena *arena);
/* From two clean runs. The plan borrows from the first. */
void plan_make(struct plan *plan, const struct record clean[2], const struct marks *marks,
               bool is_thorough, struct arena *arena);
void plan_free(struct plan *plan);

/* search.c */

struct explorer {
    struct grader grader;
    const struct explore_options *options;
    wdsmock *mock;
    const char *folder; /* temporary; each run has its own below it */
    struct plan plan;
    struct marks marks;
    struct map saved_names; /* of struct line */
};

/* log.c: what a run's log says. */

/* Whether it says more of the page than the log of a clean run does, or something else. */
bool log_reports(const char *url, struct record *run, const struct record *clean);
/* The last few lines of the log. With `clean`, only such as that log lacks, whatever their numbers.
 */
struct strings log_last_lines(struct record *run, const struct record *clean);

/* verdict.c */

/* How a run differs from a clean one. */
struct judgement {
    enum verdict verdict;
    struct strings lost, gained; /* lines */
    struct strings abandoned;    /* URLs */
    struct list findings;        /* those that count */
    size_t first_faulted;        /* among the run's calls */
    bool was_answered_at_last;   /* the call that had the fault */
};

/* Those that are not in `allowed`. */
struct list verdict_findings(struct record *run, rule_set allowed);
/* It is in the run's arena. */
struct judgement verdict_judge(const struct experiment *experiment, struct record *run,
                               const struct record *clean, const struct explorer *explorer);

/* Sets `told_by` of the plan's failures. */
void verdict_find_causes(const struct plan *plan, struct arena *arena);
struct experiment *verdict_teller_of(const struct experiment *failure);

/* report.c: all that explore says. */

/* These two add a few lines under a label. */
void report_add_lines(struct buffer *out, const char *label, struct strings lines);
void report_add_findings(struct buffer *out, struct list findings, struct arena *arena);
/* Sets the experiment's explanation. */
void report_explain(struct experiment *failure, const struct judgement *judgement,
                    struct record *run, const struct record *clean, struct explorer *explorer);
/* Says why there can be no search. `text` is as an explanation. */
void report_refusal(struct explorer *explorer, const char *text);
/* Prints the failures and the table, and writes any fixtures. */
void report_results(struct explorer *explorer);

/* repeat.c: seeing a failure again. */

/* A command line for a shell. Returns whether a secret in it had to be masked. */
bool repeat_add_command(struct buffer *out, const struct experiment *failure,
                        const struct explorer *explorer);
/* Writes its fixture into the folder of --save. Returns the path, or NULL after an error. */
const char *repeat_save(const struct experiment *failure, struct explorer *explorer);

#endif
