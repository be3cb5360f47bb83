#include "util/text/hosts.h"

#include <arpa/inet.h>
#include <stdio.h>

struct span host_name_of(struct span authority) {
    struct span name = authority;
    if (name.length == 0)
        return span_of("");
    const char *colon = memrchr(name.start, ':', name.length);
    if (colon && !span_ends_with(name, "]"))
        name.length = (size_t)(colon - name.start);
    if (span_ends_with(name, "."))
        name.length--;
    return name;
}

static bool is_ipv4_address(struct span name) {
    char text[INET_ADDRSTRLEN];
    struct in_addr address;
    if (name.length >= sizeof text)
        return false;
    snprintf(text, sizeof text, "%.*s", SPAN_ARGS(name));
    return inet_pton(AF_INET, text, &address) == 1;
}

bool host_is_loopback(struct span name) {
    if (is_ipv4_address(name))
        return span_starts_with(name, "127.");
    return span_is(name, "localhost") || span_ends_with(name, ".localhost") ||
           span_is(name, "[::1]");
}

bool host_is_private(struct span name) {
    static const char *const suffixes[] = {".localhost", ".test", ".internal", ".local"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (span_ends_with(name, suffixes[i]))
            return true;
    return !span_contains(name, ".") || span_starts_with(name, "[") || is_ipv4_address(name);
}

bool host_is_allowed(struct span name, struct strings allowed) {
    for (size_t i = 0; i < allowed.count; i++) {
        const char *item = allowed.items[i];
        if (span_equals(name, host_name_of(span_of(item))))
            return true;
        if (item[0] == '.' && (span_ends_with(name, item) || span_is(name, item + 1)))
            return true;
    }
    return false;
}

bool host_check_allowed(const char *item, struct diagnostics *diag) {
    if (item && host_name_of(span_of(item)).length && !strpbrk(item, "/*, "))
        return true;
    return FAIL(diag,
                "an allowed host is one name, such as mock.example.com, or .example.com for a "
                "whole domain; not \"%.100s\"",
                item ? item : "");
}

bool host_is_subdomain(struct span name, const char *domain) {
    size_t length = strlen(domain);
    return name.length > length && span_ends_with(name, domain) &&
           name.start[name.length - length - 1] == '.';
}

/* A third of the longer name may differ, as may www. and the like. */
size_t host_distance(const char *a, const char *b) {
    size_t longer = strlen(a) > strlen(b) ? strlen(a) : strlen(b);
    size_t distance = strcmp(a, b) == 0 ? 0 : ascii_edit_distance(a, b);
    bool is_near = distance <= longer / 3 || host_is_subdomain(span_of(a), b) ||
                   host_is_subdomain(span_of(b), a);
    return is_near ? distance : HOSTS_UNRELATED;
}
