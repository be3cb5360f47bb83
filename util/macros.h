/* The few macros that every folder uses. */
#ifndef UTIL_MACROS_H
#define UTIL_MACROS_H

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define MIB ((size_t)1024 * 1024)

/* Has the processor start to load memory that is about to be used. A wrong guess costs only time.
 */
static inline void prefetch_bytes(const void *start, size_t size) {
    for (size_t at = 0; start && at < size; at += 64)
        __builtin_prefetch((const char *)start + at, 0, 2);
}

/* Defines `const char name[]` as the text of a file, given from the project's root. */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection");       \
    extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT */

#endif
