#include "contract/text/forms.h"

#include "contract/errors.h"
#include "util/map.h"
#include "util/text/numbers.h"
#include "util/text/url.h"

static wds_string_list split_values(struct arena *arena, struct span text) {
    size_t most = span_count_byte(text, ',') + 1;
    wds_string_list values = {.items = arena_array(arena, most, sizeof(char *))};
    struct span piece;
    while (values.items && span_split(&text, ',', &piece))
        if (piece.length) /* before trimming, as the vendor does: " " is a value, "" is none */
            values.items[values.count++] = span_copy(arena, span_trim(piece));
    return values;
}

bool text_read_header(wds_http_header *out, struct arena *arena, const char *text,
                      struct diagnostics *diag) {
    struct span rest = span_of(text);
    struct span name = {0};
    struct span values = {0};
    struct span key, value;
    while (span_split(&rest, ';', &value)) {
        span_split(&value, ':', &key);
        if (!value.start)
            continue;
        key = span_trim(key);
        if (span_is(key, "Name"))
            name = span_trim(value);
        else if (span_is(key, "Values"))
            values = span_trim(value);
        else
            return FAIL(diag,
                        "unknown key \"%.*s\" in header text; write \"Name: name; Values: a, b;\"",
                        SPAN_ARGS(span_first(key, 60)));
    }
    if (name.length == 0 || !values.start)
        return FAIL(diag, "header text has no %s; write \"Name: name; Values: a, b;\"",
                    name.length ? "Values" : "Name");
    out->name = span_copy(arena, name);
    out->values = split_values(arena, values);
    if (arena->failed)
        return FAIL_NO_MEMORY(diag);
    return true;
}

wds_error_kind wds_http_header_parse(wds_http_header **out, const char *text, wds_error *error) {
    struct diagnostics diag = {0};
    *out = arena_owner_new(sizeof **out);
    if (!*out)
        return error_no_memory(error);
    if (text_read_header(*out, arena_of_owner(*out), text, &diag))
        return error_clear(error);
    arena_owner_free(*out);
    *out = NULL;
    return error_from_diagnostics(error, WDS_ERROR_ARGUMENT, &diag);
}

void wds_http_header_free(wds_http_header *header) { arena_owner_free(header); }

static const char *decoded(struct arena *arena, struct span text, struct diagnostics *diag) {
    char *out = arena_alloc(arena, text.length + 1);
    if (!out)
        FAIL_NO_MEMORY(diag);
    else if (!url_decode(out, text))
        FAIL(diag, "the server address holds %%00");
    return out;
}

/* Adds the key to `seen`, and refuses one that is already there in any case. */
static bool add_query_key(struct map *seen, struct arena *arena, struct span key,
                          struct diagnostics *diag) {
    const char *lower = span_copy_lower(arena, key);
    if (lower && map_find(seen, lower))
        return FAIL(diag, "the server address repeats the query key \"%.60s\"", lower);
    if (!map_find_or_add(seen, lower, sizeof(struct map_link), arena))
        return FAIL_NO_MEMORY(diag);
    return true;
}

/* Sets *https if the query has https=true. */
static bool read_query(bool *https, struct arena *arena, struct span query,
                       struct diagnostics *diag) {
    struct map seen = {0};
    struct span value, key;
    bool ok = true;
    while (ok && span_split(&query, '&', &value)) {
        if (value.length == 0)
            continue;
        span_split(&value, '=', &key);
        ok = add_query_key(&seen, arena, key, diag);
        if (span_is(key, "https") && span_is(value, "true"))
            *https = true;
    }
    map_free(&seen, NULL);
    return ok;
}

static bool is_host(struct span host) {
    bool bracketed = host.length > 2 && span_starts_with(host, "[") && span_ends_with(host, "]");
    if (bracketed)
        host = (struct span){host.start + 1, host.length - 2};
    for (size_t i = 0; i < host.length; i++) {
        char c = host.start[i];
        if (!ascii_is_letter(c) && !ascii_is_digit(c) && (unsigned char)c < 0x80 &&
            !strchr(bracketed ? ":.%" : "-._~", c))
            return false;
    }
    return true;
}

/* No message repeats the text, which may hold a password. */
bool text_read_server(wds_server_config *out, struct arena *arena, const char *text, bool plain_too,
                      struct diagnostics *diag) {
    size_t errors_before = diag->count;
    const char *trimmed = span_copy(arena, span_trim(span_of(text)));
    if (!trimmed)
        return FAIL_NO_MEMORY(diag);
    struct url url = url_split(trimmed);
    bool https = span_is(url.scheme, "https");
    bool is_plain = https || span_is(url.scheme, "http");
    bool is_wds = span_is(url.scheme, "wds");
    if (!is_wds && !(plain_too && is_plain))
        return FAIL(diag, "the server address must have the scheme wds://%s",
                    plain_too ? ", http:// or https://" : "");
    if (url.host.length == 0)
        return FAIL(diag, "the server address has no host");
    if (!is_host(url.host))
        return FAIL(diag, "the server address has an invalid host");
    if (is_wds && !read_query(&https, arena, url.query, diag))
        return false;
    int port = https ? 443 : 80;
    if (url.port.length &&
        !(ascii_is_digit(url.port.start[0]) && number_parse_port(&port, url.port)))
        return FAIL(diag, "the server address has a port that is not from 0 to 65535");

    *out = (wds_server_config){0};
    struct span user;
    struct span password = url.userinfo;
    if (span_split(&password, ':', &user))
        out->user = decoded(arena, user, diag);
    if (password.start)
        out->password = decoded(arena, password, diag);
    struct buffer uri = {0};
    buffer_format(&uri, "%s://%.*s:%d", https ? "https" : "http", SPAN_ARGS(url.host), port);
    while (span_ends_with(url.path, "/"))
        url.path.length--;
    url_escape_unsafe(&uri, url.path, "");
    out->uri = arena_take(arena, &uri);
    if (!out->uri)
        FAIL_NO_MEMORY(diag);
    return diag->count == errors_before;
}

wds_error_kind wds_server_config_parse(wds_server_config **out, const char *text,
                                       wds_error *error) {
    struct diagnostics diag = {0};
    *out = arena_owner_new(sizeof **out);
    if (!*out)
        return error_no_memory(error);
    if (text_read_server(*out, arena_of_owner(*out), text, false, &diag))
        return error_clear(error);
    arena_owner_free(*out);
    *out = NULL;
    return error_from_diagnostics(error, WDS_ERROR_ARGUMENT, &diag);
}

void wds_server_config_free(wds_server_config *config) { arena_owner_free(config); }
