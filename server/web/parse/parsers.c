/* Pages are parsed in child processes, so that nothing a parser does can reach the server.
 *
 * The program that embeds us never hears of a child: it sends no SIGCHLD, wait() does not see it,
 * and no pthread_atfork handler runs. That rules out exec, which would bring SIGCHLD back. So the
 * child is a copy of one thread of the server, and must not call malloc, whose lock another thread
 * may have held at that moment. */
#include "server/web/parse/parsers.h"

#include "server/stated_limits.h"
#include "server/web/parse/builder.h"
#include "util/stopwatch.h"
#include "util/threads/workers.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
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

/* The processor time that parsing may take: so much for any page, and more for each MiB. */
#define MAX_PARSE_SECONDS 1.0
#define MAX_PARSE_SECONDS_PER_MIB 0.75

/* A sanitizer slows honest work several times over. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SLOWNESS 10
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SLOWNESS 10
#endif
#endif
#ifndef SLOWNESS
#define SLOWNESS 1
#endif

/* The child reads this and then the page from its socket. It answers with a struct parse_result
 * and, if that is PARSE_DONE, with the dom's nodes, text and strings. */
struct parse_request {
    size_t size;
    double seconds; /* of processor time, after which SIGPROF ends the child */
    bool is_xml;
};

/* Zeroed: there is none. */
struct process {
    pid_t pid;
    int socket;
};

/* The child's side */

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

/* `direction` is POLLOUT to send and POLLIN to receive. */
static bool child_transfer(short direction, void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        char *rest = (char *)bytes + done;
        ssize_t count =
            direction == POLLIN ? read(0, rest, size - done) : write(0, rest, size - done);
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
    if (!child_transfer(POLLIN, &request, sizeof request))
        return false;
    limit_time(request.seconds);
    char *page = builder_begin_page(builder, request.size);
    if (!page || !child_transfer(POLLIN, page, request.size))
        return false;
    builder_run(builder, request.is_xml ? xml_read_page : html_read_page,
                (struct span){page, request.size});
    limit_time(0);
    if (!child_transfer(POLLOUT, &builder->result, sizeof builder->result))
        return false;
    return builder->result.outcome != PARSE_DONE ||
           (child_transfer(POLLOUT, builder->nodes.start, builder->nodes.size) &&
            child_transfer(POLLOUT, builder->text.start, builder->text.size) &&
            child_transfer(POLLOUT, builder->strings.start, builder->strings.size));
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

/* The server's side */

/* On failure, errno says why. */
static bool process_start(struct process *process, size_t memory_limit) {
    /* The child runs on its own copy of this. It needs enough for the deepest page. */
    _Alignas(16) char stack[3 * MIB / 4];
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

/* Kills the process if need be. Returns its status, as from waitpid; 0 if there was none. */
static int process_end(struct process *process) {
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

enum {
    /* A process holds the memory of its largest parse, and the server's as it was at its start. So
     * each is ended this often, once it is between two pages. */
    LIFETIME_SEC = 2,
    /* A process that hangs uses no processor time. It gets so many times its limit in real time. */
    REAL_TIME_FACTOR = 20,
    STOP_CHECK_MS = 50
};

struct parser {
    struct process process;
    bool is_busy;
    bool must_end; /* when its page is done */
};

/* Most pages need little memory, and are parsed side by side. The others take turns at `large`. */
struct parsers {
    const atomic_bool *is_stopping;
    pthread_mutex_t mutex;
    pthread_cond_t has_idle_parser, is_closing;
    struct parser small[MAX_SMALL_PARSERS], large;
    pthread_t reaper;
    bool has_reaper;
};

struct parsers *parsers_new(const atomic_bool *is_stopping) {
    struct parsers *parsers = calloc(1, sizeof *parsers);
    if (!parsers)
        return NULL;
    static const atomic_bool never;
    parsers->is_stopping = is_stopping ? is_stopping : &never;
    pthread_mutex_init(&parsers->mutex, NULL);
    pthread_cond_init(&parsers->has_idle_parser, NULL);
    pthread_cond_init(&parsers->is_closing, NULL);
    return parsers;
}

static void *reap(void *context) {
    struct parsers *parsers = context;
    pthread_mutex_lock(&parsers->mutex);
    while (parsers->has_reaper) {
        struct timespec due = {.tv_sec = time(NULL) + LIFETIME_SEC};
        pthread_cond_timedwait(&parsers->is_closing, &parsers->mutex, &due);
        for (size_t i = 0; i < MAX_SMALL_PARSERS; i++) {
            if (parsers->small[i].is_busy)
                parsers->small[i].must_end = true;
            else
                process_end(&parsers->small[i].process);
        }
    }
    pthread_mutex_unlock(&parsers->mutex);
    return NULL;
}

void parsers_free(struct parsers *parsers) {
    if (!parsers)
        return;
    pthread_mutex_lock(&parsers->mutex);
    bool had_reaper = parsers->has_reaper;
    parsers->has_reaper = false;
    pthread_cond_signal(&parsers->is_closing);
    pthread_mutex_unlock(&parsers->mutex);
    if (had_reaper)
        pthread_join(parsers->reaper, NULL);
    for (size_t i = 0; i < MAX_SMALL_PARSERS; i++)
        process_end(&parsers->small[i].process);
    pthread_cond_destroy(&parsers->has_idle_parser);
    pthread_cond_destroy(&parsers->is_closing);
    pthread_mutex_destroy(&parsers->mutex);
    free(parsers);
}

static struct parser *find_idle(struct parsers *parsers, bool is_large) {
    if (is_large)
        return parsers->large.is_busy ? NULL : &parsers->large;
    for (size_t i = 0; i < MAX_SMALL_PARSERS; i++)
        if (!parsers->small[i].is_busy)
            return &parsers->small[i];
    return NULL;
}

/* NULL after an error. */
static struct parser *acquire(struct parsers *parsers, bool is_large, struct diagnostics *diag) {
    struct parser *parser = NULL;
    pthread_mutex_lock(&parsers->mutex);
    if (!parsers->has_reaper)
        parsers->has_reaper = thread_start(&parsers->reaper, reap, parsers, diag);
    while (parsers->has_reaper && !(parser = find_idle(parsers, is_large)))
        pthread_cond_wait(&parsers->has_idle_parser, &parsers->mutex);
    if (parser) {
        parser->is_busy = true;
        parser->must_end = false;
    }
    pthread_mutex_unlock(&parsers->mutex);
    return parser;
}

static void release(struct parsers *parsers, struct parser *parser) {
    pthread_mutex_lock(&parsers->mutex);
    if (parser->must_end)
        process_end(&parser->process);
    parser->is_busy = false;
    pthread_cond_broadcast(&parsers->has_idle_parser);
    pthread_mutex_unlock(&parsers->mutex);
}

/* One try at one page. */
struct parse {
    struct parsers *parsers;
    struct span text;
    struct parse_request request;
    struct diagnostics *diag;

    struct process *process;
    double deadline;
    struct parse_result result;
    struct dom *dom;
};

/* `direction` is POLLOUT to send and POLLIN to receive. False if the process has ended or hangs. */
static bool transfer(const struct parse *parse, short direction, void *bytes, size_t size) {
    struct pollfd socket = {.fd = parse->process->socket, .events = direction};
    for (size_t done = 0; done < size;) {
        char *rest = (char *)bytes + done;
        ssize_t count = direction == POLLIN
                            ? recv(socket.fd, rest, size - done, MSG_DONTWAIT)
                            : send(socket.fd, rest, size - done, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EAGAIN || *parse->parsers->is_stopping ||
                 stopwatch_seconds() > parse->deadline)
            return false;
        else
            poll(&socket, 1, STOP_CHECK_MS);
    }
    return true;
}

/* Nothing that the process sends is trusted. Without memory this is true, and leaves no dom. */
static bool receive_dom(struct parse *parse) {
    struct dom_shape shape = parse->result.shape;
    uint64_t size = (uint64_t)shape.node_count * sizeof(struct dom_node) + shape.text_size;
    if (size + shape.strings_size > MAX_LARGE_PARSER_BYTES)
        return false;
    struct dom *dom = dom_new(shape, parse->request.is_xml);
    if (!dom) {
        FAIL_NO_MEMORY(parse->diag);
        process_end(parse->process);
        return true;
    }
    if (transfer(parse, POLLIN, dom->nodes, shape.node_count * sizeof(struct dom_node)) &&
        transfer(parse, POLLIN, dom->text, shape.text_size) &&
        transfer(parse, POLLIN, dom->strings, shape.strings_size) && dom_finish(dom))
        parse->dom = dom;
    else
        dom_free(dom);
    return parse->dom != NULL;
}

/* False if the process gave no sound answer. */
static bool ask_process(struct parse *parse) {
    struct parse_result *result = &parse->result;
    parse->deadline = stopwatch_seconds() + REAL_TIME_FACTOR * parse->request.seconds;
    if (!transfer(parse, POLLOUT, &parse->request, sizeof parse->request) ||
        !transfer(parse, POLLOUT, (void *)parse->text.start, parse->text.length) ||
        !transfer(parse, POLLIN, result, sizeof *result))
        return false;
    if (result->outcome == PARSE_DONE)
        return receive_dom(parse);
    if (result->outcome == PARSE_REFUSED)
        FAIL_AS(parse->diag, CAUSE_UNPROCESSABLE, "%.*s", (int)sizeof result->refusal,
                result->refusal);
    return result->outcome == PARSE_REFUSED || result->outcome == PARSE_OUT_OF_MEMORY;
}

static void report_failure(const struct parse *parse, int status) {
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (*parse->parsers->is_stopping)
        FAIL_STOPPING(parse->diag);
    else if (signal == SIGPROF || stopwatch_seconds() > parse->deadline)
        FAIL_AS(parse->diag, CAUSE_UNPROCESSABLE,
                "parsing the page takes more than the limit of %d ms, plus %d ms for each MiB",
                (int)(MAX_PARSE_SECONDS * 1000), (int)(MAX_PARSE_SECONDS_PER_MIB * 1000));
    else
        FAIL_AS(parse->diag, CAUSE_UNPROCESSABLE, "the parser failed on this page, with %s %d",
                signal ? "signal" : "exit code", signal ? signal : WEXITSTATUS(status));
}

static bool start_unless_running(struct process *process, size_t memory_limit) {
    /* An idle process sends nothing, so an event means that someone has killed it. */
    if (process->pid && poll(&(struct pollfd){process->socket, POLLIN, 0}, 1, 0) == 0)
        return true;
    process_end(process);
    return process_start(process, memory_limit);
}

/* False only if the page needs more memory. Otherwise it gives a dom or an error. */
static bool try_parser(struct parse *parse, bool is_large) {
    struct parser *parser = acquire(parse->parsers, is_large, parse->diag);
    if (!parser)
        return true;
    bool needs_more = false;
    parse->process = &parser->process;
    if (!start_unless_running(parse->process,
                              is_large ? MAX_LARGE_PARSER_BYTES : MAX_SMALL_PARSER_BYTES))
        FAIL_AS(parse->diag, CAUSE_SYSTEM, "cannot start a process to parse the page: %s",
                strerror(errno));
    else if (ask_process(parse))
        needs_more = parse->result.outcome == PARSE_OUT_OF_MEMORY;
    else
        report_failure(parse, process_end(parse->process));
    if (is_large || needs_more)
        process_end(parse->process);
    release(parse->parsers, parser);
    return !needs_more;
}

struct dom *parsers_parse(struct parsers *parsers, struct span text, bool is_xml,
                          struct diagnostics *diag) {
    if (text.length > MAX_PAGE_BYTES) {
        FAIL_AS(diag, CAUSE_UNPROCESSABLE, "the page is larger than the limit of %zu MiB",
                MAX_PAGE_BYTES / MIB);
        return NULL;
    }
    text = span_skip_bom(text);
    double seconds = MAX_PARSE_SECONDS + MAX_PARSE_SECONDS_PER_MIB * (double)text.length / MIB;
    struct parse parse = {parsers, text, {text.length, seconds * SLOWNESS, is_xml}, .diag = diag};
    bool is_settled = text.length <= 2 * MIB && try_parser(&parse, false);
    if (!is_settled && !try_parser(&parse, true))
        FAIL_AS(diag, CAUSE_UNPROCESSABLE,
                "parsing the page takes more than the limit of %zu MiB of memory",
                MAX_LARGE_PARSER_BYTES / MIB);
    return parse.dom;
}
