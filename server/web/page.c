#include "server/web/page.h"

#include "contract/records.h"
#include "server/web/address.h"

#define HTML_TYPE "text/html; charset=utf-8"
#define XML_TYPE "application/xml; charset=utf-8"

const char *page_content(const struct fixture *page, size_t response) {
    const char *own = page->steps[response].content;
    return own ? own : page->content;
}

void page_add_type(wds_download_info *attempt, field_set *given, const char *type,
                   struct arena *arena) {
    if (!type || !is_success_code(attempt->http_status_code) ||
        record_header_value(attempt->response_headers, "Content-Type"))
        return;
    attempt->response_headers =
        record_headers_with(attempt->response_headers, "Content-Type", type, arena);
    *given |= ATTEMPT_FIELD(response_headers);
}

static void keep_type(struct fixture *overlay, const struct fixture *hidden, struct arena *arena) {
    const wds_download_info *last = hidden->steps[hidden->step_count - 1].short_form.items[0];
    const char *type = record_header_value(last->response_headers, "Content-Type");
    for (size_t i = 0; type && i < overlay->step_count; i++) {
        struct step *response = &overlay->steps[i];
        wds_download_info attempt = *response->short_form.items[0];
        field_set given = response->short_form_given[0];
        page_add_type(&attempt, &given, response->content ? NULL : type, arena);
        page_set_response(response, &attempt, given, arena);
    }
}

void page_lay_over(struct fixture *overlay, const struct fixture *hidden, struct arena *arena) {
    overlay->content = overlay->scripted ? page_last_content(hidden) : hidden->content;
    overlay->has_null_content = hidden->has_null_content;
    if (!overlay->needs_cookie)
        overlay->needs_cookie = hidden->needs_cookie;
    if (overlay->scripted) {
        keep_type(overlay, hidden, arena);
        return;
    }
    overlay->scripted = hidden->scripted;
    overlay->steps = hidden->steps;
    overlay->step_count = hidden->step_count;
}

bool page_set_response(struct step *response, const wds_download_info *attempt, field_set given,
                       struct arena *arena) {
    struct {
        wds_download_info attempt;
        const wds_download_info *item;
        field_set given;
    } *copy = arena_alloc(arena, sizeof *copy);
    if (!copy)
        return false;
    copy->attempt = *attempt;
    copy->item = &copy->attempt;
    copy->given = given;
    response->plan = (struct step_plan)ONE_POLL;
    response->short_form = (wds_download_info_list){&copy->item, 1};
    response->short_form_given = &copy->given;
    return true;
}

bool page_set_default_response(struct fixture *page, struct arena *arena) {
    static const wds_download_info ok = {.http_status_code = 200};
    page->steps = arena_alloc(arena, sizeof *page->steps);
    page->step_count = 1;
    return page->steps &&
           page_set_response(page->steps, &ok, ATTEMPT_FIELD(http_status_code), arena);
}

const char *page_type_by_name(const char *url) {
    static const struct {
        const char *extension, *type;
    } types[] = {
        {".html", HTML_TYPE},
        {".htm", HTML_TYPE},
        {".xhtml", HTML_TYPE},
        {".xml", XML_TYPE},
        {".rss", XML_TYPE},
        {".atom", XML_TYPE},
        {".svg", "image/svg+xml"},
        {".txt", "text/plain; charset=utf-8"},
        {".csv", "text/csv; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".json", "application/json"},
        {".pdf", "application/pdf"},
        {".zip", "application/zip"},
        {".gz", "application/gzip"},
        {".png", "image/png"},
        {".gif", "image/gif"},
        {".jpg", "image/jpeg"},
        {".jpeg", "image/jpeg"},
        {".webp", "image/webp"},
    };
    struct span path = url_split(url).path;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (span_ends_with(path, types[i].extension))
            return types[i].type;
    return NULL;
}

static struct span head_of(const char *content) {
    enum { BYTES_LOOKED_AT = 1024 };
    return span_trim(span_skip_bom((struct span){content, strnlen(content, BYTES_LOOKED_AT)}));
}

static bool starts_like_html(const char *content) {
    static const char *const tags[] = {"<html", "<head", "<meta", "<title", "<body", "<h1", "<div"};
    struct span head = head_of(content);
    for (const char *end;
         span_starts_with(head, "<!--") && (end = memmem(head.start, head.length, "-->", 3));)
        head = span_trim(span_from(head, (size_t)(end + 3 - head.start)));
    return span_starts_with(head, "<!DOCTYPE html") ||
           span_index(span_up_to_any(head, "> \t\r\n"), tags, COUNT_OF(tags)) >= 0;
}

/* XHTML counts as HTML, which most servers send it as. */
static bool starts_like_xml(const char *content) {
    static const char *const starts[] = {"<?xml", "<urlset", "<sitemapindex", "<rss", "<feed"};
    struct span head = head_of(content);
    if (span_contains(head, "<html"))
        return false;
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (span_starts_with(head, starts[i]))
            return true;
    return false;
}

const char *page_type(const char *url, const char *content) {
    const char *by_name = page_type_by_name(url);
    if (!content)
        return by_name;
    if (starts_like_html(content)) /* a page about a file, as at /wiki/Pom.xml */
        return HTML_TYPE;
    /* wget names a feed at /feed/ index.html, and a sitemap may have been gzipped. */
    const char *by_content = starts_like_xml(content) ? XML_TYPE : HTML_TYPE;
    bool may_be_misnamed = span_is(span_of(by_name), HTML_TYPE) || page_type_is_binary(by_name);
    return !by_name || (may_be_misnamed && address_is_mirror_key(url)) ? by_content : by_name;
}

/* Without its parameters. */
static struct span media_type(const char *content_type) {
    return span_trim(span_up_to_any(span_of(content_type ? content_type : ""), ";"));
}

static bool is_xml_type(struct span type) {
    return span_ends_with(type, "/xml") || span_ends_with(type, "+xml");
}

bool page_type_is_binary(const char *content_type) {
    static const char *const starts[] = {"image/",          "audio/",          "video/",
                                         "font/",           "application/pdf", "application/zip",
                                         "application/gzip"};
    struct span type = media_type(content_type);
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (span_starts_with(type, starts[i]))
            return !is_xml_type(type);
    return false;
}

bool page_is_xml(const char *content_type, const char *content) {
    struct span type = media_type(content_type);
    return is_xml_type(type) || (!span_contains(type, "html") && starts_like_xml(content));
}

/* `index` takes the place of the path's final slash; it is NULL if there is none. */
static void *find_file(const struct site *site, const struct url *url, const char *index,
                       struct arena *arena) {
    /* What wget puts before the query, which is @ on Windows; and what its -E appends. */
    static const char *const marks[] = {"?", "@"};
    static const char *const endings[] = {"", ".html", ".css"};
    struct span path = {url->path.start, url->path.length - (index ? 1 : 0)};
    bool has_query = url->query.start != NULL;
    for (size_t mark = 0; mark < (has_query ? COUNT_OF(marks) : 1); mark++) {
        for (size_t ending = 0; ending < COUNT_OF(endings); ending++) {
            const char *file = arena_format(arena, "%.*s%s%s%s%s", SPAN_ARGS(path),
                                            index ? index : "", has_query ? marks[mark] : "",
                                            has_query ? url->query.start : "", endings[ending]);
            const char *key =
                file ? address_mirror_key(arena, url->authority, span_of(file)) : NULL;
            void *page = key ? site->find(site->context, key) : NULL;
            bool would_lead_back =
                page && index && !*index && ending == 0 && site->has_responses(page);
            if (page && !would_lead_back)
                return page;
        }
    }
    return NULL;
}

static void *find_mirrored(const struct site *site, const char *page_key, struct arena *arena) {
    struct url url = url_split(page_key);
    if (!span_ends_with(url.path, "/"))
        return find_file(site, &url, NULL, arena);
    void *index = find_file(site, &url, "/index.html", arena);
    /* If wget came to /docs/ by a redirect from /docs, it saved the page as docs or docs.html. */
    return index ? index : find_file(site, &url, "", arena);
}

void *page_find(const struct site *site, const char *url, struct arena *arena) {
    const char *key = address_page_key(arena, url);
    if (!key)
        return NULL;
    void *page = site->find(site->context, key);
    return page ? page : find_mirrored(site, key, arena);
}

void *page_find_hidden(const struct site *site, void *page, const char *key, struct arena *arena) {
    void *hidden = site->find_hidden(site->context, page);
    return hidden || address_is_mirror_key(key) ? hidden : find_mirrored(site, key, arena);
}
