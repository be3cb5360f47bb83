/* A Page fixture's responses, what kind of text a page is, and finding a URL's page in a site. Each
 * response is a step whose short form is one attempt. */
#ifndef SERVER_WEB_PAGE_H
#define SERVER_WEB_PAGE_H

#include "contract/fixture.h"
#include "util/diagnostics.h"

/* Of a response: its own Content, else the page's; or NULL. */
const char *page_content(const struct fixture *page, size_t response);
/* That of its last response; or NULL. */
static inline const char *page_last_content(const struct fixture *page) {
    return page_content(page, page->step_count - 1);
}
/* Whether it is written without Content, and so is laid over any page that it hides. */
static inline bool page_is_overlay(const struct fixture *page) {
    return page->kind == KIND_PAGE && !page->has_null_content && !page_last_content(page);
}
/* Gives an overlay the Content of `hidden`, and its Responses and NeedsCookie unless it has its
 * own. Its own responses get the Content-Type of that Content. */
void page_lay_over(struct fixture *overlay, const struct fixture *hidden, struct arena *arena);

/* Makes `response` give this attempt, of which the fields in `given` are set. False without memory.
 */
bool page_set_response(struct step *response, const wds_download_info *attempt, field_set given,
                       struct arena *arena);
/* Gives a 2xx that names no Content-Type this one, which may be NULL. */
void page_add_type(wds_download_info *attempt, field_set *given, const char *type,
                   struct arena *arena);
/* Gives the page the one response 200. False without memory. */
bool page_set_default_response(struct fixture *page, struct arena *arena);

/* The Content-Type that a web server would give by the URL's extension; or NULL. */
const char *page_type_by_name(const char *url);
/* The same, but by the content where the name does not tell. */
const char *page_type(const char *url, const char *content);
/* Whether this Content-Type is of something that is never text. */
bool page_type_is_binary(const char *content_type);
/* Whether to parse it as XML rather than HTML. `content_type` may be NULL. */
bool page_is_xml(const char *content_type, const char *content);

/* The web as one tenant sees it. A page is whatever `find` gives, and means nothing to this folder.
 */
struct site {
    void *(*find)(void *context, const char *key); /* NULL if there is none */
    bool (*has_responses)(void *page);             /* of its own, as a folder's redirect has */
    bool (*has_host)(void *context, const char *host);
    bool (*read)(struct fixture *out, void *page, struct arena *arena, struct diagnostics *diag);
    void *(*find_hidden)(void *context, void *page); /* the next of the same key, or NULL */
    void *context;
};

/* The page of exactly this URL, else the file that wget would have saved it as; or NULL. `arena`
 * records any lack of memory. */
void *page_find(const struct site *site, const char *url, struct arena *arena);
/* The page that would be found if `page`, which has this key, were not there; or NULL. */
void *page_find_hidden(const struct site *site, void *page, const char *key, struct arena *arena);

#endif
