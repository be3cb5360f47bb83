#include "server/rules/cookie_jar.h"

#include "contract/text/dates.h"
#include "util/map.h"

#include <stdlib.h>

/* A larger cookie is ignored. Past either count, the oldest goes. */
enum { MOST_COOKIES = 3000, MOST_COOKIES_OF_DOMAIN = 180, MOST_COOKIE_BYTES = 4096 };

struct stored_cookie {
    wds_cookie cookie;
    const char *domain, *path;
    bool host_only;
};

/* RFC 6265, 5.1.4: the URL's path up to its last slash. */
static struct span default_path(const struct url *url) {
    if (!span_starts_with(url->path, "/"))
        return span_of("/");
    const char *slash = memrchr(url->path.start, '/', url->path.length);
    return span_first(url->path, slash == url->path.start ? 1 : (size_t)(slash - url->path.start));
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
static bool domain_matches(const struct stored_cookie *entry, struct span host) {
    if (span_is(host, entry->domain))
        return true;
    return !entry->host_only && url_host_is_subdomain(host, entry->domain) &&
           strchr(entry->domain, '.') && !is_ip_address(host);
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

size_t cookie_jar_count(const struct cookie_jar *jar) { return jar->entries.size / sizeof(void *); }

static struct stored_cookie **entries_of(const struct cookie_jar *jar) {
    return (void *)jar->entries.data;
}

/* With its texts, as one block for free(). */
static struct stored_cookie *copy_entry(struct stored_cookie entry, struct arena *arena) {
    const char **members[] = {&entry.cookie.name, &entry.cookie.value, &entry.cookie.domain,
                              &entry.cookie.path, &entry.domain,       &entry.path};
    const char *texts[COUNT_OF(members)];
    for (size_t i = 0; i < COUNT_OF(members); i++)
        texts[i] = *members[i];
    struct stored_cookie *copy = map_new_with_texts(sizeof *copy, texts, COUNT_OF(texts));
    for (size_t i = 0; i < COUNT_OF(members); i++)
        *members[i] = texts[i];
    if (copy)
        *copy = entry;
    else
        arena->failed = true;
    return copy;
}

/* Takes over `entry`, which is NULL without memory. */
static void append(struct cookie_jar *jar, struct stored_cookie *entry, struct arena *arena) {
    if (entry)
        buffer_append(&jar->entries, &entry, sizeof(void *));
    if (jar->entries.failed) {
        free(entry);
        arena->failed = true;
    }
}

static void remove_at(struct cookie_jar *jar, size_t index) {
    struct stored_cookie **entries = entries_of(jar);
    free(entries[index]);
    jar->entries.size -= sizeof(void *);
    memmove(entries + index, entries + index + 1, jar->entries.size - index * sizeof(void *));
}

/* Takes over `entry`. A cookie that replaces another keeps the other's age. */
static void put(struct cookie_jar *jar, struct stored_cookie *entry, struct arena *arena) {
    struct stored_cookie **entries = entries_of(jar);
    size_t of_domain = 0;
    size_t oldest_of_domain = 0;
    for (size_t i = 0; i < cookie_jar_count(jar); i++) {
        if (strcmp(entries[i]->domain, entry->domain) != 0)
            continue;
        if (strcmp(entries[i]->cookie.name, entry->cookie.name) == 0 &&
            strcmp(entries[i]->path, entry->path) == 0) {
            free(entries[i]);
            entries[i] = entry;
            return;
        }
        if (of_domain++ == 0)
            oldest_of_domain = i;
    }
    if (jar->has_caps && of_domain == MOST_COOKIES_OF_DOMAIN)
        remove_at(jar, oldest_of_domain);
    else if (cookie_jar_count(jar) == MOST_COOKIES)
        remove_at(jar, 0);
    append(jar, entry, arena);
}

void cookie_jar_store(struct cookie_jar *jar, const wds_cookie *cookie, enum cookie_origin origin,
                      const struct url *url, struct arena *arena) {
    if (jar->has_caps && strlen(cookie->name) + span_of(cookie->value).length > MOST_COOKIE_BYTES)
        return;
    struct span domain = span_of(cookie->domain);
    if (origin == COOKIE_AS_LISTED)
        domain = without_leading_dot(domain);
    bool has_path = cookie->path && cookie->path[0] == '/';
    struct stored_cookie entry = {.cookie = *cookie,
                                  .host_only = origin == COOKIE_FOR_HOST || domain.length == 0};
    entry.domain = span_copy_lower(arena, domain.length ? domain : url->host);
    entry.path = has_path ? cookie->path : span_copy(arena, default_path(url));
    if (arena->failed || !domain_matches(&entry, url->host))
        return;
    struct stored_cookie *copy = copy_entry(entry, arena);
    if (copy)
        put(jar, copy, arena);
}

static bool has_expired(const wds_cookie *cookie, wds_date now) {
    return cookie->expires != WDS_NO_DATE && cookie->expires <= now;
}

static bool is_sent(const struct stored_cookie *entry, const struct url *url, wds_date now) {
    if (has_expired(&entry->cookie, now))
        return false;
    if (entry->cookie.secure && !span_is(url->scheme, "https"))
        return false;
    return domain_matches(entry, url->host) && path_matches(entry->path, url->path);
}

static wds_cookie copy_cookie(wds_cookie cookie, struct arena *arena) {
    cookie.name = arena_text(arena, cookie.name);
    cookie.value = arena_text(arena, cookie.value);
    cookie.domain = arena_text(arena, cookie.domain);
    cookie.path = arena_text(arena, cookie.path);
    return cookie;
}

wds_cookie_list cookie_jar_select(const struct cookie_jar *jar, const struct url *url, wds_date now,
                                  struct arena *arena) {
    struct stored_cookie **entries = entries_of(jar);
    size_t count = cookie_jar_count(jar);
    size_t sent = 0;
    for (size_t i = 0; i < count; i++)
        if (is_sent(entries[i], url, now))
            sent++;
    wds_cookie_list list = {arena_array(arena, sent, sizeof(void *)), 0};
    wds_cookie *copies = arena_array(arena, sent, sizeof *copies);
    size_t *lengths = arena_array(arena, sent, sizeof *lengths);
    for (size_t i = 0; list.items && copies && lengths && i < count; i++) {
        if (!is_sent(entries[i], url, now))
            continue;
        *copies = copy_cookie(entries[i]->cookie, arena);
        /* An insertion sort by path length, which keeps equal ones in their order of age. */
        size_t length = strlen(entries[i]->path);
        size_t at = list.count++;
        for (; at > 0 && lengths[at - 1] < length; at--) {
            list.items[at] = list.items[at - 1];
            lengths[at] = lengths[at - 1];
        }
        list.items[at] = copies++;
        lengths[at] = length;
    }
    return arena->failed ? (wds_cookie_list){0} : list;
}

void cookie_jar_drop_expired(struct cookie_jar *jar, wds_date now) {
    for (size_t i = cookie_jar_count(jar); i-- > 0;)
        if (has_expired(&entries_of(jar)[i]->cookie, now))
            remove_at(jar, i);
}

void cookie_jar_copy(struct cookie_jar *out, const struct cookie_jar *jar, struct arena *arena) {
    for (size_t i = 0; i < cookie_jar_count(jar); i++)
        append(out, copy_entry(*entries_of(jar)[i], arena), arena);
}

void cookie_jar_free(struct cookie_jar *jar) {
    for (size_t i = 0; i < cookie_jar_count(jar); i++)
        free(entries_of(jar)[i]);
    buffer_free(&jar->entries);
}
