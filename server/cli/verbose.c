#include "server/cli/verbose.h"

#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

/* A reader that is only slow loses nothing. One that has stopped is waited for once. */
enum { PATIENCE_MS = 100 };

static size_t dropped;

/* A pipe that has any room takes a whole line. */
static bool has_room(void) {
    struct pollfd output = {.fd = STDERR_FILENO, .events = POLLOUT};
    return poll(&output, 1, dropped ? 0 : PATIENCE_MS) != 0;
}

void verbose_report_dropped(void) {
    if (dropped == 0 || !has_room())
        return;
    fprintf(stderr, "wdsmock: warning: dropped %zu line%s of the log, as nobody was reading it\n",
            dropped, dropped == 1 ? "" : "s");
    dropped = 0;
}

void verbose_print(const char *line) {
    verbose_report_dropped();
    if (dropped == 0 && has_room())
        fprintf(stderr, "%s\n", line);
    else
        dropped++;
}
