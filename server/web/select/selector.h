/* CSS and XPath selectors, and the values that they pick from a page. */
#ifndef SERVER_WEB_SELECT_SELECTOR_H
#define SERVER_WEB_SELECT_SELECTOR_H

#include "contract/wdscontract.h"
#include "server/web/select/dom.h"
#include "util/diagnostics.h"

struct selector;

/* What a request has used of its limits. Zero it once, and pass it with each of its selectors. */
struct selector_cost {
    size_t steps;
    size_t values, bytes; /* of the results */
    /* In the dom: the namespace of an XML element that the last selector missed only because a
     * name had no prefix; or NULL. */
    const char *missed_namespace;
};

/* "css: ..." or "xpath: ...". NULL after an error, which says "at character N". */
struct selector *selector_compile(const char *text, struct diagnostics *diag);
/* NULL is allowed. */
void selector_free(struct selector *selector);

/* Gives a value for each match, in document order. The values live in the arena.
 *
 * An element gives its text, trimmed; or else `attribute` as written, and nothing if it has none.
 * Any other node gives its own value, and so does an XPath string, number or boolean.
 *
 * Fails with CAUSE_UNPROCESSABLE past a limit, and with CAUSE_INPUT for an XPath prefix that the
 * page does not declare. */
bool selector_select(wds_string_list *out, const struct selector *selector, const struct dom *dom,
                     const char *attribute, struct selector_cost *cost, struct arena *arena,
                     struct diagnostics *diag);

#endif
