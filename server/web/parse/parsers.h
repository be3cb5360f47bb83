/* Parses pages in a few child processes, under limits of memory and time. Any thread may call it.
 */
#ifndef SERVER_WEB_PARSE_PARSERS_H
#define SERVER_WEB_PARSE_PARSERS_H

#include "server/web/select/dom.h"
#include "util/diagnostics.h"

#include <stdatomic.h>

struct parsers;

/* Starts no process yet. Parses give up once *is_stopping, which is optional, is set. NULL
 * without memory. */
struct parsers *parsers_new(const atomic_bool *is_stopping);
/* No parse may be under way. NULL is allowed. */
void parsers_free(struct parsers *parsers);

/* The text is UTF-8, whatever it declares, and is not kept. HTML is read as by a browser that runs
 * no scripts. NULL after an error: CAUSE_UNPROCESSABLE for malformed XML, past a limit, or if the
 * parser has crashed. */
struct dom *parsers_parse(struct parsers *parsers, struct span text, bool is_xml,
                          struct diagnostics *diag);

#endif
