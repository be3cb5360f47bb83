/* CSS selectors: Level 3, with :is, :where, :has and :not as in Level 4. */
#ifndef SERVER_WEB_SELECT_CSS_H
#define SERVER_WEB_SELECT_CSS_H

#include "server/web/select/cursor.h"
#include "server/web/select/search.h"

/* In "a.b > c, d" there are two selectors; the first has the compounds "a.b" and "> c"; and "a.b"
 * has two tests. */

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

/* Reads the rest of the text, into the cursor's arena. The result is of use only if neither the
 * cursor nor its arena has failed. */
const struct css_selector *css_parse(struct cursor *cursor);
/* The matching elements in document order. The caller frees them, also if the search has failed. */
struct node_list css_select(const struct css_selector *list, struct search *search);

/* For css_select. Each takes out of a set of elements those that fail its test. */
void css_keep_language(struct search *search, bool *set, struct span language);
void css_keep_checked(struct search *search, bool *set);
/* Keeps the form controls that are disabled, or else those that are not. */
void css_keep_controls(struct search *search, bool *set, bool disabled);

#endif
