/* The vendor's JobConfig as a JSON tree, whichever way it was sent. The service never refuses a
 * setting, so each that is unknown or of the wrong type is only reported. */
#ifndef SERVER_WEB_JOB_CONFIG_H
#define SERVER_WEB_JOB_CONFIG_H

#include "contract/json/read_values.h"
#include "util/text/span.h"

/* The body, in XML or JSON, as a new tree; or NULL. */
json_t *job_config_parse(struct span body, struct diagnostics *diag);

enum bad_settings { DROP_BAD_SETTINGS, KEEP_BAD_SETTINGS };

/* A new tree with the names and choices spelled as the vendor does; NULL without memory. Each bad
 * setting is an error in `problems`. */
json_t *job_config_tidy(const json_t *config, enum bad_settings bad, struct diagnostics *problems);

enum { STATUS_CODE_COUNT = 1000 };

/* These two are false for a value that job_config_tidy would report. */
/* Sets the flag of each status code in a list such as "401, 403". Any of ,;|& separates them. */
bool job_config_read_codes(bool is_listed[STATUS_CODE_COUNT], const json_t *value);
/* "2", the low end of "1-5", or NOT_SET for "robots". */
bool job_config_read_delay(int32_t *seconds, const json_t *value);

/* A job needs its headers for later downloads, and never its passwords. This replaces them at any
 * depth, so under a misspelled setting too. False without memory. */
bool job_config_redact_passwords(json_t *config);

#endif
