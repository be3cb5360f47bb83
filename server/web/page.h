/* A Page fixture's responses, and what kind of text a page is. Each response is a step whose short
 * form is one attempt. */
#ifndef SERVER_WEB_PAGE_H
#define SERVER_WEB_PAGE_H

#include "contract/fixture.h"

/* Of a response: its own Content, else the page's; or NULL. */
const char *page_content(const struct fixture *page, size_t response);
/* Makes `response` give this attempt, of which the fields in `given` are set. False without memory.
 */
bool page_set_response(struct step *response, const wds_download_info *attempt, field_set given,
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

#endif
