/* Which names of headers, parameters and settings are those of secrets. */
#ifndef UTIL_MASKING_SECRET_NAMES_H
#define UTIL_MASKING_SECRET_NAMES_H

#include "util/text/span.h"

/* Some names, such as "key", count only with a long value. Give SIZE_MAX if it is not known. */
bool secret_names_include(struct span name, size_t value_length);

#endif
