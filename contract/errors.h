/* Filling in a caller's wds_error, which may be NULL. Each function returns the kind it set. */
#ifndef CONTRACT_ERRORS_H
#define CONTRACT_ERRORS_H

#include "contract/wdscontract.h"
#include "util/diagnostics.h"

wds_error_kind error_clear(wds_error *error);
wds_error_kind error_set(wds_error *error, wds_error_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);
wds_error_kind error_no_memory(wds_error *error);
/* Takes the first message of `diag`. A lack of memory is WDS_ERROR_MEMORY, whatever `kind` is. */
wds_error_kind error_from_diagnostics(wds_error *error, wds_error_kind kind,
                                      const struct diagnostics *diag);

#endif
