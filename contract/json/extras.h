/* The fields of a status or an attempt that the contract lacks. A fixture has them under Extra, and
 * a reply among the other fields. */
#ifndef CONTRACT_JSON_EXTRAS_H
#define CONTRACT_JSON_EXTRAS_H

#include "contract/json/read_values.h"
#include "util/text/strings.h"

/* The field of `type` that holds them, or NULL. */
const struct field *extras_field_of(const struct record_type *type);

/* Moves the unknown members of a reply's tree, and of its attempts, under Extra. `own_keys` stay
 * where they are, and in a fixture so does what looks like a misspelled field. False without
 * memory. */
bool extras_gather(json_t *tree, const struct record_type *type, enum read_mode mode,
                   struct strings own_keys);

/* Reads the Extra of a record of `type` as a text. If it cannot be served in both formats, that is
 * an error in a fixture, and a reply's is left out. A strict reader passes it over. */
bool extras_read(const char **out, struct reader *reader, const json_t *value,
                 const struct record_type *type);

/* A new tree of such a text; NULL without memory, which `out` then records. */
json_t *extras_parse(const char *text, struct buffer *out);

#endif
