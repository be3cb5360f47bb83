/* What each of a client's selectors was tried on, and what it found. */
#ifndef SERVER_CONDUCT_COVERAGE_H
#define SERVER_CONDUCT_COVERAGE_H

#include "util/json/emit.h"
#include "util/map.h"

struct coverage_counts {
    uint64_t pages_tried, pages_matched;
    uint64_t tasks_given, tasks_asked_about; /* by a crawl's selector */
};

struct selector_coverage {
    struct map_link link;
    const char *selector;  /* abridged, if it is very long */
    const char *attribute; /* NULL for the text */
    bool is_crawl;
    struct coverage_counts counts;

    /* For the rules. */
    uint64_t bit; /* which stands for it in a task's history; 0 after a tenant's first 64 */
    uint64_t last_request;
    bool may_ignore_links;
};

/* Which selectors a task has met: a bit for each. */
struct selector_sets {
    uint64_t tried_by, matched_by, given_by;
};

/* Adds the counts of `from` to `into`, which starts zeroed. Both are maps of struct
 * selector_coverage, for map_free with free. */
void coverage_add(struct map *into, const struct map *from);

/* Coverage of some of a tenant's tasks. Begin with a copy of the tenant's, count each task, and
 * end. The last gives how many selectors it had to leave out, as they have no bit. */
void coverage_begin_count(struct map *selectors);
void coverage_count_task(const struct map *selectors, struct selector_sets met,
                         bool was_asked_about);
size_t coverage_end_count(struct map *selectors);

/* Adds a line such as: scrape "css: h1" matched on 1 of 2 pages */
void coverage_describe(struct buffer *out, const struct selector_coverage *selector);
/* As a JSON array. */
void coverage_write(struct emitter *json, const struct map *selectors);

#endif
