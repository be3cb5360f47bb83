/* The requests of one case, with the gaps between them. Of many, only the first and last are kept.
 */
#ifndef SERVER_GRADING_TIMELINE_H
#define SERVER_GRADING_TIMELINE_H

#include "util/diagnostics.h"

#include <pthread.h>

enum { TIMELINE_FIRST = 12, TIMELINE_LAST = 3, TIMELINE_LINE_SIZE = 512 };

struct timeline {
    pthread_mutex_t lock; /* the server's thread adds to it */
    size_t count;
    double last_time, longest_gap;
    char lines[TIMELINE_FIRST + TIMELINE_LAST][TIMELINE_LINE_SIZE];
};

#define TIMELINE_INIT                                                                              \
    { .lock = PTHREAD_MUTEX_INITIALIZER }

/* A line as --verbose logs it, which has come just now. */
void timeline_add(struct timeline *timeline, const char *line);
/* In seconds, between two requests. */
double timeline_longest_gap(struct timeline *timeline);
/* Gives its lines as warnings. */
void timeline_show(struct timeline *timeline, struct diagnostics *diag);

#endif
