/* The contract's records as JSON, by their field tables. */
#ifndef CONTRACT_JSON_WRITE_H
#define CONTRACT_JSON_WRITE_H

#include "contract/fields.h"
#include "util/json/emit.h"

void write_json_date(struct emitter *json, wds_date date);
void write_json_field(struct emitter *json, const struct field *field, const void *member);
/* The members that are in `fields`, into an object that is already open. */
void write_json_fields(struct emitter *json, const struct record_type *type, const void *record,
                       field_set fields);
void write_json_record(struct emitter *json, const struct record_type *type, const void *record,
                       field_set fields);
/* Any wds_*_list of records of `type`, or of strings if that is NULL. */
void write_json_list(struct emitter *json, const struct record_type *type, const void *list);

#endif
