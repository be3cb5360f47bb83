/* JSON with ' for ", which a table of cases can hold in plain string literals. */
#ifndef TESTS_SUPPORT_QUOTED_JSON_H
#define TESTS_SUPPORT_QUOTED_JSON_H

#include "tests/support/testing.h"

#include "util/json/emit.h"

static inline const char *swap_quotes(struct arena *arena, const char *text) {
    char *swapped = arena_text(arena, text);
    for (char *at = swapped; (at = strpbrk(at, "'\"")); at++)
        *at = *at == '"' ? '\'' : '"';
    return swapped;
}

/* A new tree. */
static inline json_t *from_quoted(struct arena *arena, const char *text) {
    json_t *tree = json_loads(swap_quotes(arena, text), 0, NULL);
    if (!tree)
        fail_msg("not JSON: %s", text);
    return tree;
}

/* Compact. */
static inline const char *to_quoted(struct arena *arena, const json_t *tree) {
    return swap_quotes(arena, emit_tree_as_text(arena, tree));
}

#endif
