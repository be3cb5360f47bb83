/* What each of a client's selectors was tried on, and what it found. */
#ifndef SERVER_CONDUCT_COVERAGE_H
#define SERVER_CONDUCT_COVERAGE_H

#include "util/map.h"

struct coverage_counts {
    uint64_t pages_tried, pages_matched;
    uint64_t tasks_given, tasks_asked_about; /* by a crawl's selector */
};

struct selector_coverage {
    struct map_link link;
    const char *selector;  /* its start, if it is very long */
    const char *attribute; /* NULL for the text */
    bool is_crawl;
    struct coverage_counts counts;

    /* For the rules. */
    uint64_t bit; /* which stands for it in a task's history; 0 after a tenant's first 64 */
    uint64_t last_request;
    bool may_ignore_links;
};

/* Adds the counts of `from` to `into`, which starts zeroed. Both are maps of struct
 * selector_coverage, for map_free with free. */
void coverage_add(struct map *into, const struct map *from);

#endif
