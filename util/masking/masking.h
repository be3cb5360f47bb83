/* Replaces secrets with "redacted", and leaves every other byte as it is. The text may be
 * malformed, or cut off anywhere. Masking twice changes no more than masking once.
 *
 * A secret is a password in a URL, or a value whose name has a word from the table in
 * secret_names.c. It is found in JSON, XML, forms, URLs and header lines, also where one is escaped
 * within another. */
#ifndef UTIL_MASKING_MASKING_H
#define UTIL_MASKING_MASKING_H

#include "util/text/span.h"

#define REDACTED "redacted"

/* JSON or XML, which stays valid if it was; or else a text. */
void masking_add_document(struct buffer *out, struct span document);
/* A URL, a query or a message. */
void masking_add_text(struct buffer *out, struct span text);
/* The same for an error of our readers, which may quote a value without its name. */
void masking_add_error(struct buffer *out, struct span message);

/* The text as one of the above adds it. NULL stays NULL, and `arena` records any lack of memory. */
const char *masking_copy(struct arena *arena, const char *text,
                         void (*add)(struct buffer *out, struct span text));
/* The same for the value of a header. The scheme of an Authorization stays, as do cookies' names.
 */
const char *masking_copy_header(struct arena *arena, const char *name, const char *value);

/* Whether a header, a parameter or a setting of this name is a secret. Some names, such as "key",
 * count only with a long value. Give SIZE_MAX if it is not known. */
bool secret_names_include(struct span name, size_t value_length);

#endif
