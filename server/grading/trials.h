/* The one loop of all graders. A trial is one run of the user's command, with its output captured
 * and its time limited. */
#ifndef SERVER_GRADING_TRIALS_H
#define SERVER_GRADING_TRIALS_H

#include "server/grading/child.h"
#include "server/grading/grading.h"
#include "server/library/instance.h"
#include "util/program/checks.h"

#define MAX_OUTPUT_BYTES (64 * MIB)

enum trial_state {
    TRIAL_UNSTARTED,
    TRIAL_RUNS,
    TRIAL_EXITED,
    TRIAL_TIMED_OUT,
    TRIAL_PRINTED_TOO_MUCH
};

/* What a grader needs of one event. */
struct trial_request {
    uint64_t number;
    double gap_sec; /* since the one before */
    wds_date time;
    bool is_v3;
    const char *line;
};

struct trial {
    size_t index; /* of its case */
    enum trial_state state;
    wdsmock *mock;
    struct child child;
    int captured[2];
    double started, seconds; /* how long it took, once it has ended */
    struct buffer text;
    uint64_t after_request; /* its own requests have higher numbers */
    struct list requests;   /* from trial_read_requests: of struct trial_request, to any tenant */
};

/* Set all but `arena`. */
struct grader {
    const struct grading_options *options;
    struct checks checks;
    struct diagnostics diag; /* errors that end the grading, not just one case */
    double default_timeout_sec;
    size_t count;   /* of cases */
    size_t at_once; /* the most trials that run side by side */
    /* Calls trial_start or trial_spawn. */
    bool (*start)(struct grader *grader, struct trial *trial);
    /* Called when a trial has ended. A grader that has `judge` may start it again. */
    bool (*end)(struct grader *grader, struct trial *trial);
    /* Optional: called for each case in order, between check_begin and check_end. Returns the
     * case's name. */
    const char *(*judge)(struct grader *grader, struct trial *trial);
    /* Optional: the bytes that the command has written to files, which count as output. */
    size_t (*measure_files)(struct grader *grader, const struct trial *trial);

    struct arena arena;
};

/* Starts a server that has only these fixtures. They are in the base set, since a client may name
 * any tenant. NULL after an error. */
wdsmock *trials_serve(struct grader *grader, const char *fixtures, const char *auth);
/* False, after a message on bad usage, if --skip has a `thing` that is not among the names. */
bool trials_check_skipped(struct strings skipped, struct strings names, const char *thing);
/* Runs and judges every case. */
bool trials_run(struct grader *grader);
/* Prints the counts, frees the grader, and returns the exit code. */
int trials_finish(struct grader *grader);

double trials_timeout(const struct grader *grader);

/* Set trial->mock first. */
bool trial_spawn(struct grader *grader, struct trial *trial, const char *const *argv,
                 char *const *environment);
/* Runs COMMAND SERVER ARGUMENT against trial->mock. */
bool trial_start(struct grader *grader, struct trial *trial, const char *auth,
                 const char *argument);
/* Whether the command exited by itself. If not, it reports why. */
bool trial_check_end(struct grader *grader, const struct trial *trial);
bool trial_read_requests(struct grader *grader, struct trial *trial);
/* Its stdout and its stderr, trimmed. Each lasts until the next call on the trial. */
struct span trial_output(struct trial *trial);
struct span trial_stderr(struct trial *trial);

#endif
