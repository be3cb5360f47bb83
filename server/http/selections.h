/* What a crawl or a scrape asks for, in its query or its body. */
#ifndef SERVER_HTTP_SELECTIONS_H
#define SERVER_HTTP_SELECTIONS_H

#include "server/http/request.h"

enum selection_form {
    SELECT_LINKS,  /* a crawl */
    SELECT_VALUES, /* a scrape of v1 or v2 */
    SELECT_NAMED   /* a scrape-multiple, or a scrape of v3 */
};

/* Lists them as struct selection; there is at least one. */
bool selections_read(struct list *out, const struct request *request, enum selection_form form);
/* The URL of a GET that asks the same; NULL if it is too long for a header, or without memory. */
const char *selections_as_url(const struct request *request, struct list selections,
                              enum selection_form form);

#endif
