/* One run of the user's COMMAND for one case, with its output captured and its time limited. */
#ifndef SERVER_CLI_TRIAL_H
#define SERVER_CLI_TRIAL_H

#include "server/cli/child.h"
#include "util/text/span.h"

enum trial_state {
    TRIAL_UNSTARTED,
    TRIAL_RUNS,
    TRIAL_EXITED,
    TRIAL_TIMED_OUT,
    TRIAL_PRINTED_TOO_MUCH
};

struct trial {
    enum trial_state state;
    struct child child;
    int captured[2];
    double started, seconds; /* how long it took, once it has ended */
    double timeout_sec;
    struct buffer text;
};

/* Runs COMMAND SERVER ARGUMENT. trial_free must follow, whatever this returns. */
bool trial_start(struct trial *trial, struct strings command, const char *server,
                 const char *argument, double timeout_sec, struct diagnostics *diag);
/* Waits for the first of the trials to end, and keeps the others within their limits meanwhile.
 * False, with an error, if a signal interrupts it. */
bool trial_await_first(struct trial *trials, size_t count, struct diagnostics *diag);
/* Whether the command exited by itself. If not, it reports why. */
bool trial_check_end(const struct trial *trial, struct diagnostics *diag);
/* Its stdout, trimmed. It lasts until the next call on the trial. */
struct span trial_output(struct trial *trial);
/* Gives the end of its stderr, if there is any, as warnings. */
void trial_show_stderr(struct trial *trial, struct diagnostics *diag);
/* Kills what is left of it. A zeroed trial is allowed. */
void trial_free(struct trial *trial);

#endif
