/* Collects what went wrong, each fault as one printable line: "file:line: $.path: cause".
 * A zeroed struct is ready, and keeps the first fault. */
#ifndef UTIL_FAULTS_H
#define UTIL_FAULTS_H

#include "util/macros.h"

#include <stdbool.h>

enum { FAULT_LINE_SIZE = 1024, FAULT_PATH_DEPTH = 16 };

enum fault_cause {
    CAUSE_INPUT,
    CAUSE_TOO_LARGE,
    CAUSE_NOT_FOUND,
    CAUSE_CONFLICT,
    CAUSE_CAPACITY, /* a limit on what one server holds */
    CAUSE_STORAGE,
    CAUSE_SYSTEM,
    CAUSE_MEMORY
};

struct faults {
    /* Optional: hears every fault and warning. */
    void (*listener)(void *context, bool is_warning, const char *line);
    void *context;

    /* Where the reader is. Every part is optional, and the text is borrowed. */
    const char *file;
    size_t line, column;
    const char *task;
    struct fault_path_part {
        const char *key; /* NULL: an index */
        size_t index;
    } path[FAULT_PATH_DEPTH];
    size_t depth;

    size_t count;
    enum fault_cause cause; /* of the first fault */
    char first[FAULT_LINE_SIZE];
};

void faults_add(struct faults *faults, enum fault_cause cause, const char *format, ...)
    PRINTF_LIKE(3, 4);
void faults_warn(struct faults *faults, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool faults_false(void) { return false; }

/* Each of these records a fault and is false, so that a function can return it. */
#define FAULT_OF(faults, cause, ...) (faults_add(faults, cause, __VA_ARGS__), faults_false())
#define FAULT(faults, ...) FAULT_OF(faults, CAUSE_INPUT, __VA_ARGS__)
#define FAULT_AT(faults, key, ...)                                                                 \
    (faults_enter(faults, key), faults_add(faults, CAUSE_INPUT, __VA_ARGS__),                      \
     faults_leave(faults), faults_false())
#define FAULT_NO_MEMORY(faults) FAULT_OF(faults, CAUSE_MEMORY, "out of memory")

static inline void faults_enter_part(struct faults *faults, struct fault_path_part part) {
    if (faults->depth < FAULT_PATH_DEPTH)
        faults->path[faults->depth] = part;
    faults->depth++;
}

static inline void faults_enter(struct faults *faults, const char *key) {
    faults_enter_part(faults, (struct fault_path_part){.key = key});
}

static inline void faults_enter_index(struct faults *faults, size_t index) {
    faults_enter_part(faults, (struct fault_path_part){.index = index});
}

static inline void faults_leave(struct faults *faults) { faults->depth--; }

#endif
