/* The small parsers. The input's first line is their text, and the rest a URL or a pattern. */
#include "tests/fuzz/fuzz.h"

#include "contract/text/dates.h"
#include "server/http/routes.h"
#include "server/rules/cookie_jar.h"
#include "server/rules/glob.h"
#include "server/smoothcrawler/names.h"
#include "server/smoothcrawler/zookeeper/session.h"
#include "server/web/address.h"
#include "util/masking/masking.h"

#include <stdlib.h>

static void fuzz_dates(struct span text) {
    bool (*const parsers[])(wds_date *, struct span) = {date_parse, date_parse_wire,
                                                        date_parse_cookie};
    char written[WDS_DATE_TEXT_SIZE];
    wds_date date, again;
    for (size_t i = 0; i < COUNT_OF(parsers); i++) {
        bool ok =
            !parsers[i](&date, text) ||
            (date_parse_wire(&again, span_of(wds_date_format(written, date))) && again == date);
        assert(ok);
    }
    date_retry_after_seconds(text.start, WDS_UNIX_EPOCH);
}

static void fuzz_cookies(struct arena *arena, struct span text, const char *address) {
    struct url url = url_split(address);
    struct cookie_jar jar = {.has_caps = true};
    enum cookie_origin origin;
    const wds_cookie *cookie = cookie_parse(arena, text, &url, WDS_UNIX_EPOCH, &origin);
    if (cookie)
        cookie_jar_store(&jar, cookie, origin, &url, arena);
    cookie_jar_select(&jar, &url, WDS_UNIX_EPOCH, arena);
    cookie_jar_free(&jar);
}

static void fuzz_paths(struct span text) {
    struct span tenant, parameter, path = route_strip_tenant(text, &tenant);
    char *decoded = malloc(text.length + 1);
    for (size_t i = 0; i < route_count; i++)
        if (route_fits(&route_table[i], path, &parameter))
            url_decode(decoded, parameter);
    free(decoded);
}

/* A page's key is its own key, or an export would load as other pages. It has the URL's host, or
 * the page would be on no site. */
static void fuzz_addresses(struct arena *arena, const char *base, const char *link) {
    const char *url = address_of_link(arena, address_normalise(arena, base), link,
                                      encoding_find(span_of("euc-jp")));
    const char *key = url ? address_page_key(arena, url) : NULL;
    if (key) {
        const char *again = address_page_key(arena, key);
        assert(again && strcmp(key, again) == 0);
        assert(span_is_exactly(url_split(key).host, address_host(arena, url)));
    }
    key = address_mirror_key(arena, span_of("h"), span_of(link));
    assert(strcmp(key, address_mirror_key(arena, span_of("h"), span_of(key + strlen("//h")))) == 0);
}

static void fuzz_decoding(struct span bytes) {
    static const char *const labels[] = {"cp1255", "big5", "euc-jp", "iso-2022-jp", "utf-16"};
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        struct buffer text = {0};
        encoding_decode(&text, encoding_find(span_of(labels[i])), bytes);
        buffer_free(&text);
    }
}

/* Masking changes nothing but what it redacts. */
static void fuzz_masking(struct span text) {
    void (*const masks[])(struct buffer *, struct span) = {masking_add_document, masking_add_error};
    for (size_t i = 0; i < COUNT_OF(masks); i++) {
        struct buffer masked = {0};
        masks[i](&masked, text);
        assert(span_contains(span_of_buffer(&masked), REDACTED) ||
               span_is_exactly(text, buffer_text(&masked)));
        buffer_free(&masked);
    }
}

/* Any tenant's name can be part of a node's path. */
static void fuzz_zookeeper(struct arena *arena, const char *text) {
    struct buffer part = {0};
    session_parse_ensemble(&(struct ensemble){0}, text, arena, &(struct diagnostics){0});
    names_add_escaped(&part, text);
    assert(!*text || names_check_node(buffer_text(&part), &(struct diagnostics){0}));
    buffer_free(&part);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *end = memchr(data, '\n', size);
    size_t length = end ? (size_t)(end - (const char *)data) : size;
    char *text = strndup((const char *)data, length),
         *other = strndup(end ? end + 1 : "", end ? size - length - 1 : 0);
    struct arena arena = {0};
    wds_server_config *config;
    wds_http_header *header;

    fuzz_dates(span_of(text));
    fuzz_cookies(&arena, span_of(text), other);
    fuzz_paths(span_of(text));
    fuzz_masking(span_of(text));
    fuzz_zookeeper(&arena, text);
    wds_server_config_parse(&config, text, &(wds_error){0});
    wds_http_header_parse(&header, text, &(wds_error){0});
    fuzz_addresses(&arena, other, text);
    fuzz_decoding((struct span){(const char *)data, size});
    request_prefers_xml(text, false);
    glob_fits(other, text);

    wds_server_config_free(config);
    wds_http_header_free(header);
    arena_free(&arena);
    free(text);
    free(other);
    return 0;
}
