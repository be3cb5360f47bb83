/* Dates as people and programs spell them. A date with no zone is UTC. */
#ifndef CONTRACT_TEXT_DATES_H
#define CONTRACT_TEXT_DATES_H

#include "contract/wdscontract.h"
#include "util/text/span.h"

/* 9999-12-31T23:59:59.9999999Z */
#define DATE_MAX INT64_C(3155378975999999999)

/* XML Schema's dateTime and nothing else: what the wire allows. */
bool date_parse_wire(wds_date *out, struct span text);
/* Any unambiguous spelling: ISO 8601 and other year-first forms, an HTTP date, or .NET's
 * /Date(ms)/. */
bool date_parse(wds_date *out, struct span text);
/* The lenient algorithm of RFC 6265, 5.1.1. It also reads every form of HTTP date. */
bool date_parse_cookie(wds_date *out, struct span text);

/* Such as Sun, 06 Nov 1994 08:49:37 GMT. NULL without memory. */
const char *date_format_http(struct arena *arena, wds_date date);

/* The wait that a Retry-After value asks for at `now`; negative if it is NULL or unreadable. */
double date_retry_after_seconds(const char *value, wds_date now);

/* Stays within the years 1 to 9999. */
wds_date date_add_seconds(wds_date date, double seconds);

#endif
