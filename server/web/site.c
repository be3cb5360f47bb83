#include "server/web/site.h"

#include "server/web/address.h"
#include "util/macros.h"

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
            bool would_lead_back = page && index && !*index && site->has_responses(page);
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

void *site_find_page(const struct site *site, const char *url, struct arena *arena) {
    const char *key = address_page_key(arena, url);
    if (!key)
        return NULL;
    void *page = site->find(site->context, key);
    return page ? page : find_mirrored(site, key, arena);
}
