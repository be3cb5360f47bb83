/* The contract's text form of a header: "Name: name; Values: value1, value2;". */
#ifndef CONTRACT_TEXT_HTTP_HEADER_H
#define CONTRACT_TEXT_HTTP_HEADER_H

#include "contract/wdscontract.h"
#include "util/arena.h"
#include "util/diagnostics.h"

bool http_header_read(wds_http_header *out, struct arena *arena, const char *text,
                      struct diagnostics *diag);

#endif
