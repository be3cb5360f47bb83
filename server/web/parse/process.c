#include "server/web/parse/process.h"

#include "server/web/parse/builder.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

struct child {
    int socket;
    size_t memory_limit;
};

/* The host's handlers must not run here, and a crash must not dump the host's memory. Other signals
 * stay blocked, so that Ctrl-C is the host's alone to act on. */
static void reset_signals(void) {
    static const int fatal[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGPROF};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(fatal); i++) {
        signal(fatal[i], SIG_DFL);
        sigdelset(&blocked, fatal[i]);
    }
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    prctl(PR_SET_DUMPABLE, 0);
}

/* Leaves only the socket open, as descriptor 0. */
static void close_descriptors(int socket) {
    dup2(socket, 0);
    if (syscall(SYS_close_range, 1, ~0U, 0) != 0) /* before Linux 5.9 */
        for (long descriptor = sysconf(_SC_OPEN_MAX); descriptor > 0; descriptor--)
            close((int)descriptor);
}

/* `line` is of /proc/self/maps, and starts like "7f10a000-7f10c000 rw-s". */
static void unmap_if_shared(char *line) {
    uintptr_t start = strtoul(line, &line, 16);
    uintptr_t end = strtoul(line + 1, &line, 16);
    if (line[2] == 'w' && line[4] == 's')
        munmap((void *)start, end - start); /* NOLINT(performance-no-int-to-ptr) */
}

/* A wild write there, as to the index of SQLite's log, would be the server's too. */
static void unmap_shared_memory(void) {
    char text[4096], line[64] = "";
    size_t length = 0;
    int maps = open("/proc/self/maps", O_RDONLY);
    for (ssize_t count; (count = read(maps, text, sizeof text)) > 0;) {
        for (ssize_t i = 0; i < count; i++) {
            if (text[i] == '\n') {
                unmap_if_shared(line);
                length = 0;
            } else if (length + 1 < sizeof line) {
                line[length++] = text[i];
            }
        }
    }
    close(maps);
}

static bool receive(void *out, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = read(0, (char *)out + done, size - done);
        if (count <= 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

static bool send_all(const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = write(0, (const char *)bytes + done, size - done);
        if (count <= 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

static void limit_time(double seconds) {
    long microseconds = (long)(seconds * 1e6);
    struct itimerval limit = {.it_value = {microseconds / 1000000, microseconds % 1000000}};
    setitimer(ITIMER_PROF, &limit, NULL);
}

/* False once the server has gone. */
static bool answer_request(struct builder *builder) {
    struct parse_request request;
    if (!receive(&request, sizeof request))
        return false;
    limit_time(request.seconds);
    char *page = builder_begin_page(builder, request.size);
    if (!page || !receive(page, request.size))
        return false;
    builder_run(builder, request.is_xml ? xml_read_page : html_read_page,
                (struct span){page, request.size});
    limit_time(0);
    if (!send_all(&builder->result, sizeof builder->result))
        return false;
    return builder->result.outcome != PARSE_DONE ||
           (send_all(builder->nodes.start, builder->nodes.size) &&
            send_all(builder->text.start, builder->text.size) &&
            send_all(builder->strings.start, builder->strings.size));
}

static int run_child(void *context) {
    const struct child *child = context;
    struct builder builder;
    reset_signals();
    close_descriptors(child->socket);
    unmap_shared_memory();
    prctl(PR_SET_NAME, "wdsmock-parser");
    if (builder_init(&builder, child->memory_limit))
        while (answer_request(&builder))
            continue;
    return EXIT_FAILURE;
}

bool process_start(struct process *process, size_t memory_limit) {
    /* The child runs on its own copy of this. It needs enough for the deepest page. */
    _Alignas(16) char stack[MIB / 2];
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    /* No signal is named for its exit. Without CLONE_UNTRACED, gdb would take it for a thread. */
    struct child child = {ends[1], memory_limit};
    pid_t pid = clone(run_child, stack + sizeof stack, CLONE_UNTRACED, &child);
    int error = errno;
    close(ends[1]);
    if (pid < 0)
        close(ends[0]);
    else
        *process = (struct process){pid, ends[0]};
    errno = error;
    return pid > 0;
}

int process_end(struct process *process) {
    int status = 0;
    if (!process->pid)
        return 0;
    kill(process->pid, SIGKILL);
    while (waitpid(process->pid, &status, (int)__WCLONE) < 0 && errno == EINTR)
        continue;
    close(process->socket);
    *process = (struct process){0};
    return status;
}
