/* robots.txt, by RFC 9309, and its common Crawl-delay. */
#ifndef SERVER_WEB_ROBOTS_H
#define SERVER_WEB_ROBOTS_H

#include "util/text/span.h"

#include <stdint.h>

struct robots_line {
    size_t number;    /* from 1 */
    const char *text; /* its start, without any comment */
};

/* What one crawler must obey on one origin. Zeroed, it allows everything. */
struct robots {
    struct robots_rule *rules;
    size_t rule_count;
    int32_t crawl_delay_sec; /* rounded up */
};

/* `user_agent` is the crawler's header, or NULL. `arena` holds the rules, and records any lack of
 * memory. */
struct robots robots_read(struct arena *arena, struct span text, const char *user_agent);
/* The line that forbids `target`, which is a URL's path and query; NULL if it is allowed. */
const struct robots_line *robots_forbidding_line(const struct robots *robots, struct span target,
                                                 struct arena *scratch);

#endif
