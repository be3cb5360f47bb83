/* The contract's text forms of a header and of a server's address. */
#ifndef CONTRACT_TEXT_FORMS_H
#define CONTRACT_TEXT_FORMS_H

#include "contract/wdscontract.h"
#include "util/arena.h"
#include "util/diagnostics.h"

/* Reads "Name: name; Values: value1, value2;". */
bool text_read_header(wds_http_header *out, struct arena *arena, const char *text,
                      struct diagnostics *diag);
/* Reads the contract's wds:// text and, if `plain_too`, an http or https URL. */
bool text_read_server(wds_server_config *out, struct arena *arena, const char *text, bool plain_too,
                      struct diagnostics *diag);

#endif
