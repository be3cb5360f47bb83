/* Small questions about the contract's records and states, and their defaults. */
#ifndef CONTRACT_RECORDS_H
#define CONTRACT_RECORDS_H

#include "contract/fields.h"
#include "util/text/span.h"

/* 2025-01-01T00:00:00Z: the date of an attempt that has none, so output never needs the clock. */
#define DEFAULT_DATE INT64_C(638712864000000000)

static inline bool is_success_code(int32_t code) { return code >= 200 && code <= 299; }

/* "" for a code that has no standard phrase. */
const char *record_reason_phrase(int32_t code);
/* Gives each field that a fixture left out, and so is not in `given`, its default. */
void record_fill_attempt_defaults(wds_download_info *attempt, field_set given);

/* A status's attempts in the order made: IntermedResults, then Result. */
size_t record_attempt_count(const wds_status *status);
const wds_download_info *record_attempt_at(const wds_status *status, size_t index);

/* The first value of the header with this name, in any case; or NULL. */
const char *record_header_value(wds_header_list headers, const char *name);
/* A copy of the list with one more header. `arena` records any lack of memory. */
wds_header_list record_headers_with(wds_header_list headers, const char *name, const char *value,
                                    struct arena *arena);

#define STATE_NAMES                                                                                \
    "Created, InProgress, Handled, AccessDeniedForRobots, AllRequestGatesExhausted or Deleted"

/* A state by its name in any case, or by its number. */
bool record_parse_state(wds_state *out, struct span text);
bool record_state_of_number(wds_state *out, int64_t number);

#endif
