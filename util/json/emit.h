/* Writes JSON text. Jansson's own writer is not used: it cannot print the shortest double, and
 * building a tree first costs more than the rest of a reply. */
#ifndef UTIL_JSON_EMIT_H
#define UTIL_JSON_EMIT_H

#include "util/arena.h"

#include <jansson.h>
#include <stdint.h>

/* Set the first five members; the others start at zero. */
struct emitter {
    struct buffer *out;
    bool camel;          /* lower the first letter of each key */
    bool pretty;         /* indent */
    bool merges;         /* write a record's extras among its fields, and not under a key */
    bool has_only_reals; /* trees were parsed with every number as a real, so write 1.0 as 1 */
    int depth;
    int one_line_from; /* the depth of the container that stays on one line, or 0 */
    bool after_value, after_key;
};

/* `bracket` is one of { [ ] }. */
void emit_open(struct emitter *json, char bracket);
void emit_open_one_line(struct emitter *json, char bracket);
void emit_close(struct emitter *json, char bracket);
/* A key that needs no escaping. Returns `json`, to chain: emit_int(emit_key(json, "A"), 1). */
struct emitter *emit_key(struct emitter *json, const char *key);
/* The same for any text. */
struct emitter *emit_any_key(struct emitter *json, const char *key);

void emit_null(struct emitter *json);
/* NULL is null. Bytes that are not UTF-8 become U+FFFD. */
void emit_text(struct emitter *json, const char *text);
/* An array of the buffer's texts, each of which ends in a NUL. */
void emit_texts(struct emitter *json, const struct buffer *texts);
void emit_bool(struct emitter *json, bool value);
void emit_int(struct emitter *json, int64_t value);
void emit_real(struct emitter *json, double value);
/* Text that is JSON already. */
void emit_raw(struct emitter *json, const char *text);
void emit_tree(struct emitter *json, const json_t *value);
/* The object's members, among those of the object that is open. */
void emit_members(struct emitter *json, const json_t *object);

/* The tree as compact text; NULL without memory. */
const char *emit_tree_as_text(struct arena *arena, const json_t *value);

#endif
