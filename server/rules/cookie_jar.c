#include "server/rules/cookie_jar.h"

#include "contract/text/dates.h"
#include "util/text/numbers.h"

/* The least that RFC 6265, 6.1, asks a client to hold. The oldest goes first. */
enum { JAR_CAPACITY = 3000 };

struct entry {
    const wds_cookie *cookie;
    const char *domain, *path;
    bool host_only;
};

/* 5.1.4 */
static struct span default_path(const struct url *url) {
    const char *slash =
        span_starts_with(url->path, "/") ? memrchr(url->path.start, '/', url->path.length) : NULL;
    if (!slash || slash == url->path.start)
        return span_of("/");
    return (struct span){url->path.start, (size_t)(slash - url->path.start)};
}

static struct span without_leading_dot(struct span domain) {
    return span_starts_with(domain, ".") ? span_from(domain, 1) : domain;
}

/* 5.2.2 */
static bool parse_max_age(wds_date *out, struct span text, wds_date now) {
    bool negative = span_starts_with(text, "-");
    double seconds = 0;
    for (size_t i = negative; i < text.length; i++) {
        if (!ascii_is_digit(text.start[i]))
            return false;
        seconds = seconds * 10 + (text.start[i] - '0');
    }
    if (text.length == (size_t)negative)
        return false;
    *out = date_add_seconds(now, negative ? 0 : seconds);
    return true;
}

const wds_cookie *cookie_parse(struct arena *arena, struct span text, const struct url *url,
                               wds_date now, bool *host_only) {
    struct span name, value, domain = {0}, path = {0};
    span_split(&text, ';', &value);
    span_split(&value, '=', &name);
    wds_cookie *cookie =
        value.start && span_trim(name).length ? arena_alloc(arena, sizeof *cookie) : NULL;
    if (!cookie)
        return NULL;
    cookie->name = span_copy(arena, span_trim(name));
    cookie->value = span_copy(arena, span_trim(value));
    wds_date expires = WDS_NO_DATE, by_max_age = WDS_NO_DATE, date;
    while (span_split(&text, ';', &value)) {
        span_split(&value, '=', &name);
        name = span_trim(name);
        value = span_trim(value);
        if (span_is(name, "Expires") && date_parse_cookie(&date, value))
            expires = date;
        else if (span_is(name, "Max-Age") && parse_max_age(&date, value, now))
            by_max_age = date;
        else if (span_is(name, "Domain") && value.length)
            domain = without_leading_dot(value);
        else if (span_is(name, "Path"))
            path = value;
        cookie->secure |= span_is(name, "Secure");
        cookie->http_only |= span_is(name, "HttpOnly");
    }
    *host_only = domain.length == 0;
    cookie->domain = span_copy_lower(arena, *host_only ? url->host : domain);
    cookie->path = span_copy(arena, span_starts_with(path, "/") ? path : default_path(url));
    cookie->expires = by_max_age != WDS_NO_DATE ? by_max_age : expires;
    return arena->failed ? NULL : cookie;
}

static bool is_address(struct span host) {
    return span_starts_with(host, "[") ||
           (host.length && ascii_is_digit(host.start[host.length - 1]) &&
            strspn(host.start, "0123456789.") >= host.length);
}

/* 5.1.3 */
static bool domain_matches(const struct entry *entry, struct span host) {
    size_t length = strlen(entry->domain);
    if (span_is(host, entry->domain))
        return true;
    return !entry->host_only && host.length > length && span_ends_with(host, entry->domain) &&
           host.start[host.length - length - 1] == '.' && strchr(entry->domain, '.') &&
           !is_address(host);
}

/* 5.1.4 */
static bool path_matches(const char *cookie_path, struct span path) {
    size_t length = strlen(cookie_path);
    if (path.length == 0)
        path = span_of("/");
    return length <= path.length && memcmp(cookie_path, path.start, length) == 0 &&
           (length == path.length || cookie_path[length - 1] == '/' || path.start[length] == '/');
}

static size_t entries_of(const struct cookie_jar *jar, struct entry **entries) {
    *entries = (void *)jar->entries.data;
    return jar->entries.size / sizeof **entries;
}

void cookie_jar_store(struct cookie_jar *jar, const wds_cookie *cookie, bool host_only,
                      const struct url *url) {
    struct span domain = without_leading_dot(span_of(cookie->domain));
    struct entry *entries,
        entry = {cookie, span_copy_lower(jar->arena, domain.length ? domain : url->host),
                 cookie->path && cookie->path[0] == '/' ? cookie->path
                                                        : span_copy(jar->arena, default_path(url)),
                 host_only || domain.length == 0};
    if (jar->arena->failed || !domain_matches(&entry, url->host))
        return;
    size_t count = entries_of(jar, &entries);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(entries[i].cookie->name, cookie->name) == 0 &&
            strcmp(entries[i].domain, entry.domain) == 0 &&
            strcmp(entries[i].path, entry.path) == 0) {
            entries[i] = entry;
            return;
        }
    }
    if (count == JAR_CAPACITY) {
        jar->entries.size -= sizeof entry;
        memmove(entries, entries + 1, jar->entries.size);
    }
    buffer_append(&jar->entries, &entry, sizeof entry);
    jar->arena->failed |= jar->entries.failed;
}

static bool is_sent(const struct entry *entry, const struct url *url, wds_date now) {
    const wds_cookie *cookie = entry->cookie;
    return (cookie->expires == WDS_NO_DATE || cookie->expires > now) &&
           (!cookie->secure || span_is(url->scheme, "https")) && domain_matches(entry, url->host) &&
           path_matches(entry->path, url->path);
}

wds_cookie_list cookie_jar_select(struct cookie_jar *jar, const struct url *url, wds_date now) {
    struct entry *entries;
    size_t count = entries_of(jar, &entries), sent = 0;
    for (size_t i = 0; i < count; i++)
        sent += is_sent(&entries[i], url, now);
    wds_cookie_list list = {arena_array(jar->arena, sent, sizeof(void *)), 0};
    size_t *lengths = arena_array(jar->arena, sent, sizeof *lengths);
    for (size_t i = 0; list.items && lengths && i < count; i++) {
        if (!is_sent(&entries[i], url, now))
            continue;
        size_t at = list.count++, length = strlen(entries[i].path);
        for (; at > 0 && lengths[at - 1] < length; at--) {
            list.items[at] = list.items[at - 1];
            lengths[at] = lengths[at - 1];
        }
        list.items[at] = entries[i].cookie;
        lengths[at] = length;
    }
    return list;
}

void cookie_jar_free(struct cookie_jar *jar) { buffer_free(&jar->entries); }
