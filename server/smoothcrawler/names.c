#include "server/smoothcrawler/names.h"

#include "util/text/span.h"
#include "util/text/unicode.h"

char names_separator(const char *crawler) {
    size_t length = strlen(crawler);
    size_t number_at = length;
    while (number_at > 0 && ascii_is_digit(crawler[number_at - 1]))
        number_at--;
    if (number_at == 0 || number_at == length || !strchr("_-", crawler[number_at - 1]))
        return 0;
    return crawler[number_at - 1];
}

static bool is_dots(const char *name) { return strcmp(name, ".") == 0 || strcmp(name, "..") == 0; }

/* ZooKeeper refuses control characters, private ones, and all from U+FFF0 on. */
static bool fits_node(int32_t c) {
    return (c >= ' ' && c < 0x7F && c != '/') || (c >= 0xA0 && c < 0xD800) ||
           (c >= 0xF900 && c < 0xFFF0);
}

bool names_check_node(const char *name, struct diagnostics *diag) {
    if (!*name || is_dots(name))
        return FAIL(diag, "\"%s\" cannot name a ZooKeeper node", name);
    for (const char *rest = name; *rest;) {
        const char *character = rest;
        if (!fits_node(unicode_next(&rest)))
            return FAIL(diag, "\"%.80s\" cannot name a ZooKeeper node, since it has \"%.*s\"", name,
                        (int)(rest - character), character);
    }
    return true;
}

bool names_check_crawler(const char *name, struct diagnostics *diag) {
    if (!names_separator(name))
        return FAIL(diag,
                    "\"%.80s\" would crash the group's real members: a name in a Group must end in "
                    "_ or - and a number, as crawler_1 does",
                    name);
    return names_check_node(name, diag);
}

bool names_check_together(const char *crawler, const char *member, const char *group,
                          struct diagnostics *diag) {
    if (names_separator(crawler) == names_separator(member))
        return true;
    return FAIL(diag,
                "\"%.80s\" would crash the real members of the group \"%.80s\", which also has "
                "\"%.80s\": all its names need the same _ or - before their number",
                crawler, group, member);
}

void names_add_escaped(struct buffer *path, const char *text) {
    bool escapes_all = is_dots(text);
    while (*text) {
        const char *byte = text;
        int32_t c = unicode_next(&text);
        if (!escapes_all && c != '%' && fits_node(c))
            buffer_append(path, byte, (size_t)(text - byte));
        else
            for (; byte < text; byte++)
                buffer_format(path, "%%%02X", (unsigned char)*byte);
    }
}
