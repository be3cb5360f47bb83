#include "contract/traffic.h"

#include "util/masking/masking.h"
#include "util/text/url.h"

#include <stdio.h>

enum {
    START_LENGTH = 6, /* a value is looked up by so many of its bytes; a shorter one never is */
    MOST_WITH_ONE_START = 64,
    MOST_WARNINGS = 100
};

struct remembered {
    struct map_link link;
    const char *value;
};

/* With its escapes decoded. It lasts until the next call. */
static const char *decode(struct traffic *traffic, struct span rest) {
    bool was_escaped;
    traffic->decoded.size = 0;
    while (rest.length) {
        char byte = url_next_byte(&rest, &was_escaped);
        buffer_put(&traffic->decoded, (char)(byte ? byte : ' '));
    }
    if (traffic->decoded.failed)
        traffic->arena->failed = true;
    return buffer_text(&traffic->decoded);
}

/* Cookies also hold words, times and addresses, which turn up everywhere. */
static bool could_be_secret(const char *value, const char *url) {
    size_t length = strlen(value);
    size_t digits = 0;
    for (size_t i = 0; i < length; i++)
        digits += ascii_is_digit(value[i]);
    bool is_mixed = digits > 0 && digits < length;
    bool is_unix_time = digits == length && value[0] == '1' && (length == 10 || length == 13);
    if (is_unix_time || length < (is_mixed ? START_LENGTH : 8) || strcmp(value, REDACTED) == 0)
        return false;
    bool is_base64 = strchr(value, '+') || value[length - 1] == '=';
    bool is_path = value[0] == '/' && !is_base64;
    return !is_path && !strstr(value, "://") && !span_contains(url_split(url).host, value);
}

static void remember(struct traffic *traffic, const char *written, const char *url) {
    const char *value = decode(traffic, span_unquote(span_of(written)));
    if (!could_be_secret(value, url))
        return;
    char start[START_LENGTH + 1];
    snprintf(start, sizeof start, "%.*s", START_LENGTH, value);
    size_t count = 0;
    struct remembered *known = map_find(&traffic->by_start, start);
    for (; known; known = map_find_next(&traffic->by_start, &known->link))
        if (++count == MOST_WITH_ONE_START || strcmp(known->value, value) == 0)
            return;
    known = arena_alloc(traffic->arena, sizeof *known);
    if (known)
        *known = (struct remembered){.link.key = arena_text(traffic->arena, start),
                                     .value = arena_text(traffic->arena, value)};
    if (known && !traffic->arena->failed)
        map_add(&traffic->by_start, &known->link);
}

static void remember_cookies(struct traffic *traffic, wds_cookie_list cookies, const char *url) {
    for (size_t i = 0; i < cookies.count; i++)
        remember(traffic, cookies.items[i]->value, url);
}

void traffic_remember(struct traffic *traffic, const wds_download_info *attempt) {
    const char *url = attempt->url ? attempt->url : "";
    remember_cookies(traffic, attempt->request_cookies, url);
    remember_cookies(traffic, attempt->response_cookies, url);
    for (size_t i = 0; i < attempt->request_headers.count; i++) {
        const wds_http_header *header = attempt->request_headers.items[i];
        if (!span_ends_with(span_of(header->name), "Authorization"))
            continue;
        for (size_t v = 0; v < header->values.count; v++) {
            const char *after_scheme = strchr(header->values.items[v], ' ');
            remember(traffic, after_scheme ? after_scheme + 1 : header->values.items[v], url);
        }
    }
}

static bool holds_remembered(const struct traffic *traffic, const char *text) {
    char start[START_LENGTH + 1] = "";
    size_t length = traffic->by_start.count ? strlen(text) : 0;
    for (size_t at = 0; at + START_LENGTH <= length; at++) {
        memcpy(start, text + at, START_LENGTH);
        const struct remembered *known = map_find(&traffic->by_start, start);
        for (; known; known = map_find_next(&traffic->by_start, &known->link))
            if (strncmp(text + at, known->value, strlen(known->value)) == 0)
                return true;
    }
    return false;
}

static void warn(struct traffic *traffic, const char *place, const char *cause,
                 struct diagnostics *diag) {
    traffic->warnings++;
    if (traffic->warnings <= MOST_WARNINGS)
        diagnostics_warn(diag, "%s %s, and is not redacted", place, cause);
    else if (traffic->warnings == MOST_WARNINGS + 1)
        diagnostics_warn(diag, "more than %d places may hold secrets; the rest are not listed",
                         MOST_WARNINGS);
}

/* Gives the text to keep. `masked` is NULL without memory. */
static const char *choose(struct traffic *traffic, const char *place, const char *written,
                          const char *masked, bool is_url, struct diagnostics *diag) {
    const char *kept = !masked || (is_url && traffic->keeps_urls) ? written : masked;
    if (masked && strcmp(kept, masked) != 0)
        warn(traffic, place, "may hold a secret", diag);
    else if (holds_remembered(traffic, decode(traffic, span_of(kept))))
        warn(traffic, place, "repeats the value of a cookie or of an Authorization header", diag);
    return kept;
}

const char *traffic_mask_url(struct traffic *traffic, const char *url, struct diagnostics *diag) {
    const char *masked = masking_copy(traffic->arena, url, masking_add_text);
    return choose(traffic, "the URL", url, masked, true, diag);
}

static void mask_headers(struct traffic *traffic, const char *side, wds_header_list headers,
                         struct diagnostics *diag) {
    for (size_t i = 0; i < headers.count; i++) {
        wds_http_header *header = (wds_http_header *)headers.items[i];
        char place[128];
        /* Some tools put the whole request line in a name. */
        if (strchr(header->name, ' '))
            header->name = masking_copy(traffic->arena, header->name, masking_add_text);
        if (!header->name)
            return;
        snprintf(place, sizeof place, "the %s header %s", side, header->name);
        for (size_t v = 0; v < header->values.count; v++) {
            const char **value = &header->values.items[v];
            const char *masked = masking_copy_header(traffic->arena, header->name, *value);
            *value = choose(traffic, place, *value, masked,
                            text_same_word(header->name, "Location"), diag);
        }
    }
}

/* A tool that has joined Set-Cookie lines with commas may take the next cookie for a part of this.
 */
static const char *without_joined_cookie(const char *attribute, struct arena *arena) {
    const char *comma = attribute ? strchr(attribute, ',') : NULL;
    if (!comma || !strchr(comma, '='))
        return attribute;
    return arena_copy(arena, attribute, (size_t)(comma - attribute));
}

static void mask_cookies(wds_cookie_list cookies, struct arena *arena) {
    for (size_t i = 0; i < cookies.count; i++) {
        wds_cookie *cookie = (wds_cookie *)cookies.items[i];
        cookie->value = cookie->value ? REDACTED : NULL;
        cookie->domain = without_joined_cookie(cookie->domain, arena);
        cookie->path = without_joined_cookie(cookie->path, arena);
    }
}

void traffic_mask(struct traffic *traffic, wds_download_info *attempt, struct diagnostics *diag) {
    attempt->url = traffic_mask_url(traffic, attempt->url, diag);
    mask_headers(traffic, "request", attempt->request_headers, diag);
    mask_headers(traffic, "response", attempt->response_headers, diag);
    mask_cookies(attempt->request_cookies, traffic->arena);
    mask_cookies(attempt->response_cookies, traffic->arena);
    attempt->extra = masking_copy(traffic->arena, attempt->extra, masking_add_document);
}

void traffic_free(struct traffic *traffic) {
    map_free(&traffic->by_start, NULL);
    buffer_free(&traffic->decoded);
}
