#include "server/grading/timeline.h"

#include "server/service/service.h"
#include "util/stopwatch.h"

#include <math.h>
#include <stdio.h>

static char *line_at(struct timeline *timeline, size_t index) {
    if (index >= TIMELINE_FIRST)
        index = TIMELINE_FIRST + index % TIMELINE_LAST;
    return timeline->lines[index];
}

void timeline_add(struct timeline *timeline, const char *line) {
    static const char usual_tenant[] = "[" DEFAULT_TENANT "] ";
    double now = stopwatch_seconds();
    if (strncmp(line, usual_tenant, strlen(usual_tenant)) == 0)
        line += strlen(usual_tenant);
    pthread_mutex_lock(&timeline->lock);
    double gap = timeline->count ? now - timeline->last_time : 0;
    snprintf(line_at(timeline, timeline->count), TIMELINE_LINE_SIZE, "+%.3f s %.480s", gap, line);
    timeline->longest_gap = fmax(timeline->longest_gap, gap);
    timeline->count++;
    timeline->last_time = now;
    pthread_mutex_unlock(&timeline->lock);
}

double timeline_longest_gap(struct timeline *timeline) {
    pthread_mutex_lock(&timeline->lock);
    double gap = timeline->longest_gap;
    pthread_mutex_unlock(&timeline->lock);
    return gap;
}

void timeline_show(struct timeline *timeline, struct diagnostics *diag) {
    pthread_mutex_lock(&timeline->lock);
    size_t count = timeline->count;
    if (count == 0)
        diagnostics_warn(diag, "no request came");
    for (size_t i = 0; i < count; i++) {
        if (i == TIMELINE_FIRST && count - i > TIMELINE_LAST) {
            diagnostics_warn(diag, "and %zu more, and then:", count - i - TIMELINE_LAST);
            i = count - TIMELINE_LAST;
        }
        diagnostics_warn(diag, "%s", line_at(timeline, i));
    }
    pthread_mutex_unlock(&timeline->lock);
}
