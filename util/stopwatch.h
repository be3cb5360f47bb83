/* Time for deadlines and durations. It never goes back. */
#ifndef UTIL_STOPWATCH_H
#define UTIL_STOPWATCH_H

#include <time.h>

static inline double stopwatch_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#endif
