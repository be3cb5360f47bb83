/* A task's page, as text and parsed. Each is made only when it is needed, and parsed pages are
 * cached for all tenants. For this folder only; it needs the turn. */
#ifndef SERVER_SERVICE_OPEN_PAGE_H
#define SERVER_SERVICE_OPEN_PAGE_H

#include "server/service/service_internal.h"
#include "server/web/select/dom.h"

/* Set the first four members; the others start at zero. open_page_close must follow. */
struct open_page {
    const struct call *call;
    struct content_place place;
    const wds_status *status; /* of the step that has the page */
    const char *asked_task;   /* gets any finding; NULL if the client has not asked for the page */

    const char *text;
    struct dom *dom;
    struct cached *cached; /* NULL if the dom is this page's own */
};

/* These two give NULL after an error. */
const char *open_page_text(struct open_page *page);
const struct dom *open_page_dom(struct open_page *page);
void open_page_close(struct open_page *page);

#endif
