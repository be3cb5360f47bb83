#include "server/rules/cookie_jar.h"

#include "contract/fields.h"
#include "contract/text/dates.h"
#include "util/text/numbers.h"

/* The least that RFC 6265, 6.1, asks a client to hold. The oldest goes first. */
enum { JAR_CAPACITY = 3000 };

struct entry {
    const wds_cookie *cookie;
    const char *domain, *path;
    bool host_only;
};

/* RFC 6265, 5.1.4: the URL's path up to its last slash. */
static struct span default_path(const struct url *url) {
    if (!span_starts_with(url->path, "/"))
        return span_of("/");
    const char *slash = memrchr(url->path.start, '/', url->path.length);
    if (!slash || slash == url->path.start)
        return span_of("/");
    return (struct span){url->path.start, (size_t)(slash - url->path.start)};
}

static struct span without_leading_dot(struct span domain) {
    return span_starts_with(domain, ".") ? span_from(domain, 1) : domain;
}

/* RFC 6265, 5.2.2. A negative age expires the cookie now. */
static bool parse_max_age(wds_date *out, struct span text, wds_date now) {
    bool negative = span_starts_with(text, "-");
    struct span digits = negative ? span_from(text, 1) : text;
    if (digits.length == 0)
        return false;
    double seconds = 0;
    for (size_t i = 0; i < digits.length; i++) {
        if (!ascii_is_digit(digits.start[i]))
            return false;
        seconds = seconds * 10 + (digits.start[i] - '0');
    }
    *out = date_add_seconds(now, negative ? 0 : seconds);
    return true;
}

/* What follows the name and value in Set-Cookie. */
struct attributes {
    struct span domain, path;
    wds_date expires, by_max_age;
    bool secure, http_only;
};

static struct attributes parse_attributes(struct span text, wds_date now) {
    struct attributes found = {.expires = WDS_NO_DATE, .by_max_age = WDS_NO_DATE};
    struct span name, value;
    wds_date date;
    while (span_split(&text, ';', &value)) {
        span_split(&value, '=', &name);
        name = span_trim(name);
        value = span_trim(value);
        if (span_is(name, "Expires") && date_parse_cookie(&date, value))
            found.expires = date;
        else if (span_is(name, "Max-Age") && parse_max_age(&date, value, now))
            found.by_max_age = date;
        else if (span_is(name, "Domain") && value.length)
            found.domain = without_leading_dot(value);
        else if (span_is(name, "Path"))
            found.path = value;
        else if (span_is(name, "Secure"))
            found.secure = true;
        else if (span_is(name, "HttpOnly"))
            found.http_only = true;
    }
    return found;
}

const wds_cookie *cookie_parse(struct arena *arena, struct span text, const struct url *url,
                               wds_date now, enum cookie_origin *origin) {
    struct span name, value;
    span_split(&text, ';', &value);
    span_split(&value, '=', &name);
    if (!value.start || span_trim(name).length == 0)
        return NULL;
    wds_cookie *cookie = arena_alloc(arena, sizeof *cookie);
    if (!cookie)
        return NULL;
    struct attributes given = parse_attributes(text, now);
    bool host_only = given.domain.length == 0;
    *origin = host_only ? COOKIE_FOR_HOST : COOKIE_FOR_DOMAIN;
    cookie->name = span_copy(arena, span_trim(name));
    cookie->value = span_copy(arena, span_trim(value));
    cookie->domain = span_copy_lower(arena, host_only ? url->host : given.domain);
    cookie->path =
        span_copy(arena, span_starts_with(given.path, "/") ? given.path : default_path(url));
    cookie->expires = given.by_max_age != WDS_NO_DATE ? given.by_max_age : given.expires;
    cookie->secure = given.secure;
    cookie->http_only = given.http_only;
    return arena->failed ? NULL : cookie;
}

static bool is_ip_address(struct span host) {
    if (span_starts_with(host, "["))
        return true;
    return host.length && ascii_is_digit(host.start[host.length - 1]) &&
           strspn(host.start, "0123456789.") >= host.length;
}

/* RFC 6265, 5.1.3: the host is the cookie's domain, or a subdomain of it. */
static bool domain_matches(const struct entry *entry, struct span host) {
    size_t length = strlen(entry->domain);
    if (span_is(host, entry->domain))
        return true;
    if (entry->host_only || host.length <= length || !span_ends_with(host, entry->domain))
        return false;
    bool is_subdomain = host.start[host.length - length - 1] == '.';
    return is_subdomain && strchr(entry->domain, '.') && !is_ip_address(host);
}

/* RFC 6265, 5.1.4: the path is the cookie's, or lies below it. */
static bool path_matches(const char *cookie_path, struct span path) {
    size_t length = strlen(cookie_path);
    if (path.length == 0)
        path = span_of("/");
    if (length > path.length || memcmp(cookie_path, path.start, length) != 0)
        return false;
    return length == path.length || cookie_path[length - 1] == '/' || path.start[length] == '/';
}

static size_t entries_of(const struct cookie_jar *jar, struct entry **entries) {
    *entries = (void *)jar->entries.data;
    return jar->entries.size / sizeof **entries;
}

static bool is_same_cookie(const struct entry *a, const struct entry *b) {
    return strcmp(a->cookie->name, b->cookie->name) == 0 && strcmp(a->domain, b->domain) == 0 &&
           strcmp(a->path, b->path) == 0;
}

void cookie_jar_store(struct cookie_jar *jar, const wds_cookie *cookie, enum cookie_origin origin,
                      const struct url *url) {
    struct span domain = span_of(cookie->domain);
    if (origin == COOKIE_AS_LISTED)
        domain = without_leading_dot(domain);
    bool has_path = cookie->path && cookie->path[0] == '/';
    struct entry entry = {.cookie = cookie,
                          .host_only = origin == COOKIE_FOR_HOST || domain.length == 0};
    entry.domain = span_copy_lower(jar->arena, domain.length ? domain : url->host);
    entry.path = has_path ? cookie->path : span_copy(jar->arena, default_path(url));
    if (jar->arena->failed || !domain_matches(&entry, url->host))
        return;
    struct entry *entries;
    size_t count = entries_of(jar, &entries);
    for (size_t i = 0; i < count; i++) {
        if (is_same_cookie(&entries[i], &entry)) {
            entries[i] = entry;
            return;
        }
    }
    if (count == JAR_CAPACITY) {
        jar->entries.size -= sizeof entry;
        memmove(entries, entries + 1, jar->entries.size);
    }
    buffer_append(&jar->entries, &entry, sizeof entry);
    if (jar->entries.failed)
        jar->arena->failed = true;
}

static bool has_expired(const wds_cookie *cookie, wds_date now) {
    return cookie->expires != WDS_NO_DATE && cookie->expires <= now;
}

static bool is_sent(const struct entry *entry, const struct url *url, wds_date now) {
    const wds_cookie *cookie = entry->cookie;
    if (has_expired(cookie, now))
        return false;
    if (cookie->secure && !span_is(url->scheme, "https"))
        return false;
    return domain_matches(entry, url->host) && path_matches(entry->path, url->path);
}

wds_cookie_list cookie_jar_select(struct cookie_jar *jar, const struct url *url, wds_date now) {
    struct entry *entries;
    size_t count = entries_of(jar, &entries);
    size_t sent = 0;
    for (size_t i = 0; i < count; i++)
        if (is_sent(&entries[i], url, now))
            sent++;
    wds_cookie_list list = {arena_array(jar->arena, sent, sizeof(void *)), 0};
    size_t *lengths = arena_array(jar->arena, sent, sizeof *lengths);
    for (size_t i = 0; list.items && lengths && i < count; i++) {
        if (!is_sent(&entries[i], url, now))
            continue;
        /* An insertion sort by path length, which keeps equal ones in their order of age. */
        size_t length = strlen(entries[i].path);
        size_t at = list.count++;
        for (; at > 0 && lengths[at - 1] < length; at--) {
            list.items[at] = list.items[at - 1];
            lengths[at] = lengths[at - 1];
        }
        list.items[at] = entries[i].cookie;
        lengths[at] = length;
    }
    return list;
}

wds_cookie_list cookie_jar_save(const struct cookie_jar *jar, wds_date now) {
    struct entry *entries;
    size_t count = entries_of(jar, &entries);
    wds_cookie *copies = arena_array(jar->arena, count, sizeof *copies);
    wds_cookie_list saved = {0};
    for (size_t i = 0; copies && i < count; i++) {
        if (has_expired(entries[i].cookie, now))
            continue;
        copies[i] = *entries[i].cookie;
        copies[i].domain =
            arena_format(jar->arena, "%s%s", entries[i].host_only ? "" : ".", entries[i].domain);
        copies[i].path = entries[i].path;
        field_list_append(jar->arena, &saved, &copies[i]);
    }
    return saved;
}

void cookie_jar_restore(struct cookie_jar *jar, wds_cookie_list saved) {
    wds_cookie *copies = arena_array(jar->arena, saved.count, sizeof *copies);
    for (size_t i = 0; copies && i < saved.count && i < JAR_CAPACITY; i++) {
        copies[i] = *saved.items[i];
        if (!copies[i].domain || !span_starts_with(span_of(copies[i].path), "/"))
            continue;
        bool host_only = copies[i].domain[0] != '.';
        copies[i].domain = without_leading_dot(span_of(copies[i].domain)).start;
        struct entry entry = {&copies[i], copies[i].domain, copies[i].path, host_only};
        buffer_append(&jar->entries, &entry, sizeof entry);
    }
    if (jar->entries.failed)
        jar->arena->failed = true;
}

void cookie_jar_free(struct cookie_jar *jar) { buffer_free(&jar->entries); }
