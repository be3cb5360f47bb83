#include "contract/errors.h"

#include "util/text/unicode.h"

#include <stdarg.h>
#include <stdio.h>

wds_error_kind error_clear(wds_error *error) {
    if (error)
        *error = (wds_error){.retry_after_sec = -1};
    return WDS_OK;
}

wds_error_kind error_set(wds_error *error, wds_error_kind kind, const char *format, ...) {
    if (!error)
        return kind;
    char raw[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    error_clear(error);
    error->kind = kind;
    unicode_copy_printable(error->message, sizeof error->message, raw);
    return kind;
}

wds_error_kind error_no_memory(wds_error *error) {
    return error_set(error, WDS_ERROR_MEMORY, "out of memory");
}

wds_error_kind error_from_diagnostics(wds_error *error, wds_error_kind kind,
                                      const struct diagnostics *diag) {
    if (diag->cause == CAUSE_MEMORY)
        return error_no_memory(error);
    return error_set(error, kind, "%s", diag->first);
}
