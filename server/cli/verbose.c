#include "server/cli/verbose.h"

#include "util/buffer.h"
#include "util/program/program.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

/* A reader that is only slow loses nothing. One that has stopped is waited for once. */
enum { PATIENCE_MS = 100 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static size_t dropped;

/* A pipe that has any room takes a whole line, but a terminal would block. So that is opened anew:
 * O_NONBLOCK on stderr itself would also reach the shell. */
static int open_output(void) {
    char name[128];
    if (ttyname_r(STDERR_FILENO, name, sizeof name) != 0)
        return STDERR_FILENO;
    int terminal = open(name, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return terminal < 0 ? STDERR_FILENO : terminal;
}

static bool write_while_read(const char *text, size_t length) {
    static struct pollfd output = {.fd = -1, .events = POLLOUT};
    if (output.fd < 0)
        output.fd = open_output();
    for (size_t done = 0; done < length;) {
        if (poll(&output, 1, dropped ? 0 : PATIENCE_MS) == 0)
            return false;
        ssize_t count = write(output.fd, text + done, length - done);
        if (count <= 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

static bool print_line(const char *prefix, const char *line) {
    struct buffer text = {0};
    buffer_format(&text, "%s%s\n", prefix, line);
    bool ok = !text.failed && write_while_read(text.data, text.size);
    buffer_free(&text);
    return ok;
}

void verbose_report_dropped(void) {
    char line[128];
    if (dropped == 0)
        return;
    snprintf(line, sizeof line, "dropped %zu line%s of the log, as nobody was reading it", dropped,
             program_plural(dropped));
    if (print_line(VERBOSE_WARNING, line))
        dropped = 0;
}

void verbose_print(const char *prefix, const char *line) {
    pthread_mutex_lock(&mutex);
    verbose_report_dropped();
    if (dropped > 0 || !print_line(prefix, line))
        dropped++;
    pthread_mutex_unlock(&mutex);
}
