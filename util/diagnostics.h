/* Collects what went wrong, each error as one printable line: "file:line: $.path: cause".
 * A zeroed struct is ready, and keeps the first error. */
#ifndef UTIL_DIAGNOSTICS_H
#define UTIL_DIAGNOSTICS_H

#include "util/macros.h"

#include <stdbool.h>

enum { DIAGNOSTIC_SIZE = 1024, DIAGNOSTIC_PATH_DEPTH = 16 };

enum error_cause {
    CAUSE_INPUT,
    CAUSE_TOO_LARGE,
    CAUSE_FORBIDDEN,
    CAUSE_NOT_FOUND,
    CAUSE_CONFLICT,
    CAUSE_CAPACITY,      /* a limit on how much may be held at once */
    CAUSE_UNPROCESSABLE, /* the request is sound, but what it names cannot be worked on */
    CAUSE_STORAGE,
    CAUSE_SYSTEM,
    CAUSE_MEMORY
};

struct diagnostics {
    /* Optional: called with every error and warning. */
    void (*listener)(void *context, bool is_warning, const char *line);
    void *context;

    /* Where the reader is. Every part is optional, and the text is borrowed. */
    const char *file;
    size_t line, column;
    const char *task; /* the name of the item being read, shown as (in "name") */
    struct json_path_part {
        const char *key; /* NULL: an index */
        size_t index;
    } path[DIAGNOSTIC_PATH_DEPTH];
    size_t depth;
    /* Gives the line of the value at `path`, for a message that has no column. */
    size_t (*find_line)(void *finder, const struct diagnostics *diag);
    void *finder;

    size_t count;           /* of errors; warnings are not counted */
    enum error_cause cause; /* of the first error */
    char first[DIAGNOSTIC_SIZE];
};

void diagnostics_add(struct diagnostics *diag, enum error_cause cause, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* An error at this line and column, such as one of syntax, whose message has no JSON path. */
void diagnostics_add_at(struct diagnostics *diag, size_t line, size_t column,
                        enum error_cause cause, const char *format, ...) PRINTF_LIKE(5, 6);
void diagnostics_warn(struct diagnostics *diag, const char *format, ...) PRINTF_LIKE(2, 3);

/* A call, because a plain `false` draws an unused-value warning where FAIL is a statement. */
static inline bool diagnostics_false(void) { return false; }

/* Each of these records an error and is false, so that a function can return it. */
#define FAIL_AS(diag, cause, ...) (diagnostics_add(diag, cause, __VA_ARGS__), diagnostics_false())
#define FAIL(diag, ...) FAIL_AS(diag, CAUSE_INPUT, __VA_ARGS__)
#define FAIL_AT(diag, key, ...)                                                                    \
    (diagnostics_enter(diag, key), diagnostics_add(diag, CAUSE_INPUT, __VA_ARGS__),                \
     diagnostics_leave(diag), diagnostics_false())
#define FAIL_NO_MEMORY(diag) FAIL_AS(diag, CAUSE_MEMORY, "out of memory")
#define FAIL_STOPPING(diag) FAIL_AS(diag, CAUSE_SYSTEM, "the server is stopping")

static inline void diagnostics_enter_part(struct diagnostics *diag, struct json_path_part part) {
    if (diag->depth < DIAGNOSTIC_PATH_DEPTH)
        diag->path[diag->depth] = part;
    diag->depth++;
}

static inline void diagnostics_enter(struct diagnostics *diag, const char *key) {
    diagnostics_enter_part(diag, (struct json_path_part){.key = key});
}

static inline void diagnostics_enter_index(struct diagnostics *diag, size_t index) {
    diagnostics_enter_part(diag, (struct json_path_part){.index = index});
}

static inline void diagnostics_leave(struct diagnostics *diag) { diag->depth--; }

#endif
