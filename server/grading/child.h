/* Running the user's COMMAND. */
#ifndef SERVER_CLI_CHILD_H
#define SERVER_CLI_CHILD_H

#include "util/arena.h"
#include "util/diagnostics.h"
#include "util/text/span.h"

#include <signal.h>

struct child {
    pid_t pid;
    int status; /* as from waitpid, once it has ended */
};

/* Blocks the signals that child_await_signal reports, for the rest of the process's life. */
void child_prepare(void);

/* WDS_SERVER and WDS_URL, for the server at this URL. `auth` is "user:password", or NULL. */
struct strings child_addresses(const char *url, const char *auth, struct arena *arena);
/* This process's environment with `variables`, each "NAME=value", in place of those of the same
 * name. NULL without memory. It is a copy, since setenv can crash a thread that is in getenv. */
char **child_environment(struct strings variables, struct arena *arena);

/* With `captured`, two descriptors for its stdout and stderr, the child gets no stdin and leads a
 * session. Returns 0 or, as a shell does, 126 or 127. */
int child_start(struct child *child, const char *const *argv, char *const *environment,
                const int *captured, struct diagnostics *diag);

/* Waits until some child ends, for up to 20 ms. True if instead this process got *signal. */
bool child_await_signal(siginfo_t *signal);
/* Does not wait. Do not ask again once this has been true. */
bool child_has_ended(struct child *child);

/* Of one that has ended, as a shell would give it. */
int child_exit_code(const struct child *child);

/* Kills what is left of a captured child's session, and reaps the child. */
void child_kill_session(struct child *child);

/* A process that has left its session, as a daemon does, outlives that. After the first of these
 * calls it is this process's once its parent has ended, and the second kills it. Both are for the
 * main thread. */
void child_adopt_orphans(void);
void child_kill_orphans(void);

#endif
