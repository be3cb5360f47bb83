/* A parsed CSS selector. In "a.b > c, d" there are two selectors; the first has the compounds "a.b"
 * and "> c"; and "a.b" has two tests. */
#ifndef SERVER_WEB_SELECT_CSS_SYNTAX_H
#define SERVER_WEB_SELECT_CSS_SYNTAX_H

#include "util/text/span.h"

#include <stdint.h>

enum css_test_kind {
    CSS_TYPE,
    CSS_ID,
    CSS_CLASS,
    CSS_ATTRIBUTE,
    CSS_NTH,
    CSS_IS,
    CSS_NOT,
    CSS_HAS,
    CSS_LANG,
    CSS_ROOT,
    CSS_EMPTY,
    CSS_LINK,
    CSS_CHECKED,
    CSS_DISABLED,
    CSS_ENABLED,
    CSS_NEVER /* a state that needs a user, or a pseudo-element */
};

enum css_comparison {
    CSS_PRESENT,
    CSS_EQUALS,      /* = */
    CSS_HAS_WORD,    /* ~= */
    CSS_DASH_PREFIX, /* |= */
    CSS_STARTS_WITH, /* ^= */
    CSS_ENDS_WITH,   /* $= */
    CSS_CONTAINS     /* *= */
};

enum css_case {
    CSS_EXACT_CASE,
    CSS_ANY_CASE,
    CSS_ANY_CASE_IN_HTML /* HTML says so of some attributes, such as type */
};

/* The places step * n + offset, for any n from 0. */
struct css_nth {
    int64_t step, offset;
    bool from_start, from_end; /* both for :only-child */
    bool of_type;
};

struct css_test {
    struct css_test *next;
    enum css_test_kind kind;
    /* Of an element or an attribute. NULL for any element. */
    const char *name, *lower_name;
    size_t name_length;
    bool in_any_namespace;
    enum css_comparison comparison;
    enum css_case value_case;
    struct span value; /* also an id, a class or a language */
    struct css_nth nth;
    const struct css_selector *arguments; /* of :is, :not, :has and :nth-child(... of) */
};

enum css_combinator { CSS_DESCENDANT, CSS_CHILD, CSS_NEXT_SIBLING, CSS_LATER_SIBLING };

struct css_compound {
    struct css_compound *previous, *next;
    enum css_combinator combinator; /* from the one before, or from the subject of :has */
    struct css_test *tests;         /* the first is always a CSS_TYPE */
};

struct css_selector {
    struct css_selector *next;
    struct css_compound *first, *last;
};

#endif
