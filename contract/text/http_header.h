/* The contract's text form of a header: "Name: name; Values: value1, value2;". */
#ifndef CONTRACT_TEXT_HTTP_HEADER_H
#define CONTRACT_TEXT_HTTP_HEADER_H

#include "contract/support/arena.h"
#include "contract/support/faults.h"
#include "contract/wdscontract.h"

bool http_header_read(wds_http_header *out, struct arena *arena, const char *text,
                      struct faults *faults);

#endif
