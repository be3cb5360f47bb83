/* The character encodings of the Encoding standard, through iconv. */
#ifndef SERVER_WEB_ENCODING_H
#define SERVER_WEB_ENCODING_H

#include "server/web/select/dom.h"

struct encoding;

/* NULL if the standard has no such label, or gives no text for it. */
const struct encoding *encoding_find(struct span label);
/* Whether a page in this encoding has its queries in it too. All others have them in UTF-8. */
bool encoding_is_legacy(const struct encoding *encoding);

/* These three give a label, which is empty if there is none. */
struct span encoding_label_of_bom(struct span bytes);
struct span encoding_label_of_type(const char *content_type);
/* From a <meta> of HTML, or else the XML declaration, which is kept only if parsed as HTML. */
struct span encoding_label_of_page(const struct dom *dom);

/* Appends the text as UTF-8, with a byte that is not UTF-8 for each character that the encoding
 * lacks. False if the system's iconv lacks the encoding. */
bool encoding_decode(struct buffer *out, const struct encoding *encoding, struct span bytes);
/* Appends the bytes that a browser would escape and send for this query. */
void encoding_encode_query(struct buffer *out, const struct encoding *encoding, const char *query);

#endif
