/* What the parts of the CSS matcher share. */
#ifndef SERVER_WEB_SELECT_CSS_MATCH_H
#define SERVER_WEB_SELECT_CSS_MATCH_H

#include "server/web/select/css/syntax.h"
#include "server/web/select/meter.h"
#include "server/web/select/tree.h"

/* A set of nodes is an array of dom->count flags. */

struct matcher {
    const struct dom *dom;
    struct meter *meter;
};

/* For the tests that look at one node alone. Only a CSS_TYPE may be given a node of any kind. */
bool css_passes(const struct matcher *matcher, const struct css_test *test, node_id id);
/* As tree_attribute, but charged for. */
struct span css_attribute(const struct matcher *matcher, node_id element, const char *name);

/* Each of these takes out of a set of elements those that fail its test. */

/* Only the elements in `counted` have a place, unless that is NULL. */
void css_keep_nth(const struct matcher *matcher, bool *set, const struct css_nth *nth,
                  const bool *counted);
void css_keep_language(const struct matcher *matcher, bool *set, struct span language);
void css_keep_checked(const struct matcher *matcher, bool *set);
/* Keeps the form controls that are disabled, or else those that are not. */
void css_keep_controls(const struct matcher *matcher, bool *set, bool disabled);

/* An empty set for free(); NULL once the meter has failed. */
static inline bool *css_new_set(const struct matcher *matcher) {
    return meter_alloc(matcher->meter, matcher->dom->count);
}

#endif
