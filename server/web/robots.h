/* robots.txt, by RFC 9309, and its common Crawl-delay. */
#ifndef SERVER_WEB_ROBOTS_H
#define SERVER_WEB_ROBOTS_H

#include "util/text/span.h"

#include <stdint.h>

/* What one crawler must obey on one origin. Zeroed, it allows everything. */
struct robots {
    struct robots_rule *rules;
    size_t rule_count;
    int32_t crawl_delay_sec; /* rounded up */
};

/* `user_agent` is the crawler's header, or NULL. `arena` holds the rules, and records any lack of
 * memory. */
struct robots robots_read(struct arena *arena, struct span text, const char *user_agent);
/* `target` is a URL's path and query. */
bool robots_allow(const struct robots *robots, struct span target, struct arena *scratch);

#endif
