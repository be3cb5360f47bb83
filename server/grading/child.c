#include "server/grading/child.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WAIT_NS = 20 * 1000 * 1000 };
/* A shell's exit codes for a command that it cannot start. */
enum { CODE_CANNOT_RUN = 126, CODE_NOT_FOUND = 127 };

static sigset_t watched, unblocked;

void child_prepare(void) {
    static const int numbers[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    signal(SIGCHLD, SIG_DFL); /* if it was ignored, no exit code would come */
    sigemptyset(&watched);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&watched, numbers[i]);
    sigprocmask(SIG_BLOCK, &watched, &unblocked);
}

static bool is_replaced(const char *inherited, struct strings variables) {
    for (size_t i = 0; i < variables.count; i++)
        if (strncmp(inherited, variables.items[i], strcspn(variables.items[i], "=") + 1) == 0)
            return true;
    return false;
}

char **child_environment(struct strings variables, struct arena *arena) {
    size_t inherited_count = 0;
    while (environ[inherited_count])
        inherited_count++;
    char **environment = arena_array(arena, variables.count + inherited_count + 1, sizeof(char *));
    if (!environment)
        return NULL;
    memcpy(environment, variables.items, variables.count * sizeof(char *));
    size_t count = variables.count;
    for (size_t i = 0; i < inherited_count; i++)
        if (!is_replaced(environ[i], variables))
            environment[count++] = environ[i];
    return environment;
}

int child_start(struct child *child, const char *const *argv, char *const *environment,
                const int *captured, struct diagnostics *diag) {
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_init(&attributes);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_setsigmask(&attributes, &unblocked);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | (captured ? POSIX_SPAWN_SETPGROUP : 0));
    if (captured) {
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        posix_spawn_file_actions_adddup2(&actions, captured[0], STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions, captured[1], STDERR_FILENO);
    }
    *child = (struct child){0};
    int error =
        posix_spawnp(&child->pid, argv[0], &actions, &attributes, (char *const *)argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (!error)
        return 0;
    FAIL(diag, "cannot run %s: %s", argv[0], strerror(error));
    return error == ENOENT ? CODE_NOT_FOUND : CODE_CANNOT_RUN;
}

bool child_await_signal(siginfo_t *signal) {
    int number = sigtimedwait(&watched, signal, &(struct timespec){.tv_nsec = WAIT_NS});
    return number > 0 && number != SIGCHLD;
}

bool child_has_ended(struct child *child) {
    return waitpid(child->pid, &child->status, WNOHANG) != 0;
}

int child_exit_code(const struct child *child) {
    return WIFEXITED(child->status) ? WEXITSTATUS(child->status) : 128 + WTERMSIG(child->status);
}

void child_kill_group(struct child *child) {
    kill(-child->pid, SIGKILL);
    waitpid(child->pid, NULL, 0);
}
