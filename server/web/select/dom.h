/* A parsed page. Once it is made, any number of threads may select on it at once. */
#ifndef SERVER_WEB_SELECT_DOM_H
#define SERVER_WEB_SELECT_DOM_H

#include "util/diagnostics.h"
#include "util/text/span.h"

struct dom;

/* The text is UTF-8, whatever it declares, and is not kept. HTML is read as by a browser that runs
 * no scripts. NULL after an error: CAUSE_UNPROCESSABLE for malformed XML, or past a limit. */
struct dom *dom_parse(struct span text, bool is_xml, struct diagnostics *diag);
/* The bytes of memory that it holds. */
size_t dom_size(const struct dom *dom);
/* The href of the first <base href> as written, or NULL. The dom owns it. */
const char *dom_base(const struct dom *dom);
/* NULL is allowed. */
void dom_free(struct dom *dom);

#endif
