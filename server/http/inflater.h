/* Reading a gzip or zlib stream as it arrives. */
#ifndef SERVER_HTTP_INFLATER_H
#define SERVER_HTTP_INFLATER_H

#include "util/text/span.h"

struct inflater;

/* NULL without memory. */
struct inflater *inflater_new(void);
/* NULL is allowed. */
void inflater_free(struct inflater *inflater);

enum inflated { INFLATED_PIECE, INFLATED_ALL, INFLATED_BAD, INFLATED_NO_MEMORY };

/* Takes bytes off `input`. Call it again after each piece, which lasts until then. */
enum inflated inflater_next(struct span *piece, struct inflater *inflater, struct span *input);
/* Whether the input so far ends in the middle of a stream. */
bool inflater_is_cut(const struct inflater *inflater);

#endif
