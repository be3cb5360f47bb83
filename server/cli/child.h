/* Running the user's COMMAND. */
#ifndef SERVER_CLI_CHILD_H
#define SERVER_CLI_CHILD_H

#include "util/diagnostics.h"

#include <signal.h>

struct child {
    pid_t pid;
    int status; /* as from waitpid, once it has ended */
};

/* Blocks the signals that child_wait reports, for the rest of the process's life. */
void child_prepare(void);

/* With `captured`, two descriptors for its stdout and stderr, the child gets no stdin and leads a
 * process group. Returns 0 or, as a shell does, 126 or 127. */
int child_start(struct child *child, const char *const *argv, const int *captured,
                struct diagnostics *diag);

enum child_event { CHILD_ENDED, CHILD_RUNS, CHILD_SIGNALLED };

/* Waits up to 20 ms. CHILD_SIGNALLED: this process got *signal, and the child still runs. */
enum child_event child_wait(struct child *child, siginfo_t *signal);

/* Kills what is left of a captured child's group, and reaps the child. */
void child_kill_group(struct child *child);

#endif
