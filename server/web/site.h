/* The web as one tenant sees it, and finding a URL's page in it. */
#ifndef SERVER_WEB_SITE_H
#define SERVER_WEB_SITE_H

#include "contract/fixture.h"
#include "util/diagnostics.h"

/* A page is whatever `find` gives, and means nothing to this folder. */
struct site {
    void *(*find)(void *context, const char *key); /* NULL if there is none */
    bool (*has_responses)(void *page);             /* of its own, as a folder's redirect has */
    bool (*has_host)(void *context, const char *host);
    bool (*read)(struct fixture *out, void *page, struct arena *arena, struct diagnostics *diag);
    void *context;
};

/* The page of exactly this URL, else the file that wget would have saved it as; or NULL. `arena`
 * records any lack of memory. */
void *site_find_page(const struct site *site, const char *url, struct arena *arena);

#endif
