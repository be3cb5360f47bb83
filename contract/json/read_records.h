/* The contract's records out of a Jansson tree, by their field tables. */
#ifndef CONTRACT_JSON_READ_RECORDS_H
#define CONTRACT_JSON_READ_RECORDS_H

#include "contract/json/read_values.h"
#include "util/text/strings.h"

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
