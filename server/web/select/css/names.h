/* The names that mean something of their own in a selector. */
#ifndef SERVER_WEB_SELECT_CSS_NAMES_H
#define SERVER_WEB_SELECT_CSS_NAMES_H

#include "server/web/select/css/syntax.h"

struct css_pseudo_class {
    const char *name;
    enum css_test_kind kind;
    bool takes_argument;
    struct css_nth nth;
};

/* All of these take a name in lower case. */

const struct css_pseudo_class *css_find_pseudo_class(const char *name);
/* Only the four oldest may be written with one colon. */
bool css_is_pseudo_element(const char *name, bool has_two_colons);
/* For a pseudo-class that only jQuery or Scrapy has: what to write instead. Otherwise NULL. */
const char *css_advice_on(const char *name);
/* Whether HTML compares the values of this attribute without regard to case. */
bool css_value_ignores_case(const char *attribute);

#endif
