#include "server/grading/child.h"

#include "contract/fields.h"
#include "util/text/url.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WAIT_NS = 20 * 1000 * 1000 };
/* A shell's exit codes for a command that it cannot start. */
enum { CODE_CANNOT_RUN = 126, CODE_NOT_FOUND = 127 };

static sigset_t watched, unblocked;

void child_prepare(void) {
    static const int numbers[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    if (sigismember(&watched, SIGCHLD))
        return;
    signal(SIGCHLD, SIG_DFL); /* if it was ignored, no exit code would come */
    sigemptyset(&watched);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&watched, numbers[i]);
    sigprocmask(SIG_BLOCK, &watched, &unblocked);
}

struct strings child_addresses(const char *url, const char *auth, struct arena *arena) {
    struct strings variables = {0};
    struct buffer server = {0};
    struct span user;
    struct span password = span_of(auth); /* "user:password" until it is split */
    buffer_add(&server, "WDS_SERVER=wds://");
    if (span_split(&password, ':', &user)) {
        url_encode(&server, user);
        buffer_put(&server, ':');
        url_encode(&server, password);
        buffer_put(&server, '@');
    }
    struct url parts = url_split(url);
    buffer_format(&server, "%.*s%s", SPAN_ARGS(parts.authority),
                  span_is(parts.scheme, "https") ? "?https=true" : "");
    field_list_append(arena, &variables, arena_take(arena, &server));
    field_list_append(arena, &variables, arena_format(arena, "WDS_URL=%s", url));
    return variables;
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
    if (arena->failed)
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
                             POSIX_SPAWN_SETSIGMASK | (captured ? POSIX_SPAWN_SETSID : 0));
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

/* Some programs, such as timeout, put what they start in a process group of its own. */
void child_kill_session(struct child *child) {
    kill(-child->pid, SIGKILL);
    DIR *all = opendir("/proc");
    for (struct dirent *entry; all && (entry = readdir(all));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        pid_t group = pid > 0 && getsid(pid) == child->pid ? getpgid(pid) : -1;
        if (group > 1)
            kill(-group, SIGKILL);
    }
    if (all)
        closedir(all);
    waitpid(child->pid, NULL, 0);
}

void child_adopt_orphans(void) { prctl(PR_SET_CHILD_SUBREAPER, 1); }

/* An orphan that is killed leaves its own children to this process. A child in our own session is
 * not the command's: a shell has left it to us, as for > >(tee log). */
void child_kill_orphans(void) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/children", getpid());
    for (bool has_killed = true; has_killed;) {
        FILE *children = fopen(path, "re");
        has_killed = false;
        for (char number[16]; children && fscanf(children, "%15s", number) == 1;) {
            pid_t pid = (pid_t)strtol(number, NULL, 10);
            if (pid > 0 && getsid(pid) != getsid(0) && kill(pid, SIGKILL) == 0 &&
                waitpid(pid, NULL, 0) == pid)
                has_killed = true;
        }
        if (children)
            fclose(children);
    }
}
