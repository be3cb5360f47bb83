/* Hiding the secrets in text that is otherwise shown as it was sent. The text may be malformed, or
 * cut off anywhere. */
#ifndef CONTRACT_MASKING_H
#define CONTRACT_MASKING_H

#include "util/text/span.h"

/* In a URL, a query or any text that holds them: passwords, and parameters such as api_key. */
void masking_add_urls(struct buffer *out, struct span text);
/* The value of a header or a setting of this name. The scheme of an Authorization stays. */
void masking_add_value(struct buffer *out, struct span name, struct span value);
/* An error of our readers, which may quote the value that it is about. */
void masking_add_error(struct buffer *out, const char *message);
/* Each value in XML, JSON or a form. */
void masking_add_body(struct buffer *out, struct span body);

/* The text as one of the above adds it. NULL stays NULL, and `arena` records any lack of memory. */
const char *masking_copy(struct arena *arena, const char *text,
                         void (*add)(struct buffer *out, struct span text));

#endif
