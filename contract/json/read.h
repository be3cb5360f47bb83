/* Typed values, and the contract's records by their field tables, out of a Jansson tree. Each
 * function reports what is wrong at the reader's current path and returns false, and the caller
 * goes on, so that one pass finds every error. */
#ifndef CONTRACT_JSON_READ_H
#define CONTRACT_JSON_READ_H

#include "contract/fields.h"
#include "util/diagnostics.h"
#include "util/text/span.h"

#include <jansson.h>

enum read_mode {
    READ_MESSAGE, /* from a peer: unknown keys are ignored, and what is absent is null or zero */
    READ_FIXTURE, /* from a person: unknown keys are refused; there are short forms and defaults */
    READ_STRICT   /* a reply under test: as a message, but spelled exactly as the contract says */
};

struct reader {
    struct arena *arena; /* owns everything that is read */
    struct diagnostics *diag;
    enum read_mode mode;
};

/* True for an absent value and for null. */
static inline bool is_absent(const json_t *value) { return !value || json_is_null(value); }

/* Such as "an object". */
const char *read_name_of_type(json_type type);
const char *read_type_name(const json_t *value);
/* Reports "expected <what>, got <the value>", and returns false. */
bool read_wrong_type(struct reader *reader, const json_t *value, const char *expected);

/* Sorts an object's members by key, in any case, into `values`: first the fields of `type`, which
 * may be NULL, and then `extra`. Absent ones are NULL. False only if it is not an object. */
bool read_members(struct reader *reader, const json_t *object, const struct record_type *type,
                  const char *const *extra, size_t extra_count, json_t **values);

/* Any text without a NUL. */
bool read_raw_text(struct reader *reader, const json_t *value, const char **out);
/* The same; and, unless the mode is READ_MESSAGE, only text that XML can carry. */
bool read_text(struct reader *reader, const json_t *value, const char **out);
bool read_bool(struct reader *reader, const json_t *value, bool *out);
bool read_int(struct reader *reader, const json_t *value, int32_t least, int32_t most,
              int32_t *out);
bool read_seconds(struct reader *reader, const json_t *value, double *out);
bool read_date(struct reader *reader, const json_t *value, wds_date *out);
bool read_state(struct reader *reader, const json_t *value, wds_state *out);

/* For the value of `key`, below the reader's path. They leave *out alone if it is absent. */
void read_optional_text(struct reader *reader, const char *key, const json_t *value,
                        const char **out);
void read_optional_int(struct reader *reader, const char *key, const json_t *value, int32_t least,
                       int32_t most, int32_t *out);

/* Fills the zeroed `record` from an object. */
bool read_record(struct reader *reader, const json_t *object, const struct record_type *type,
                 void *record);

/* Fills `record` from what read_members found, and returns the fields that were there. Only those
 * in `required` are reported when a required one is missing. */
field_set read_fields(struct reader *reader, json_t *const *values, const struct record_type *type,
                      field_set required, void *record);

/* Fills any wds_*_list from an array of records of `type`, or of strings if that is NULL. In a
 * fixture, headers may also be an object, or the contract's header texts. */
bool read_list(struct reader *reader, const json_t *array, const struct record_type *type,
               void *list);

/* Moves the unknown members of a reply's tree, and of its attempts, under Extra. `own_keys` stay
 * where they are, and in a fixture so does what looks like a misspelled field. False without
 * memory. */
bool read_gather_extras(json_t *tree, const struct record_type *type, enum read_mode mode,
                        struct strings own_keys);

#endif
