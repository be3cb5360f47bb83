#include "server/web/robots.h"

#include "server/stated_limits.h"
#include "util/text/numbers.h"
#include "util/text/url.h"

#include <math.h>

struct robots_rule {
    struct robots_rule *next;
    /* In the form for comparing, without its final $, and with a NUL for each star. */
    struct span pattern;
    bool is_anchored, allows;
    struct robots_line line;
};

/* The form in which patterns and URLs are compared. ASCII is unescaped, unless that would change a
 * path's structure. Other bytes are escaped, which makes a rule longer. So is a * or $ that stands
 * for itself. */
static struct span comparable(struct arena *arena, struct span text, bool has_wildcards) {
    struct buffer out = {0};
    bool is_in_query = false;
    while (text.length) {
        bool was_escaped;
        char byte = url_next_byte(&text, &was_escaped);
        bool is_wildcard = has_wildcards && byte == '*' && !was_escaped;
        bool is_structure = was_escaped && !is_in_query && (byte == '/' || byte == '?');
        if (is_wildcard)
            buffer_put(&out, '\0');
        else if (is_structure || byte & 0x80 || strchr("*$% ", byte))
            url_encode(&out, (struct span){&byte, 1});
        else
            buffer_put(&out, byte);
        if (byte == '?' && !was_escaped)
            is_in_query = true;
    }
    size_t length = out.size;
    const char *form = arena_take(arena, &out);
    return (struct span){form, form ? length : 0};
}

static void add_rule(struct robots *group, struct arena *arena, struct span pattern, bool allows,
                     size_t line) {
    enum { LONGEST_SHOWN = 300 };
    struct robots_rule *rule = pattern.length ? arena_alloc(arena, sizeof *rule) : NULL;
    if (!rule)
        return;
    rule->line = (struct robots_line){
        line, allows ? NULL
                     : arena_format(arena, "Disallow: %.*s",
                                    SPAN_ARGS(span_first(pattern, LONGEST_SHOWN)))};
    rule->is_anchored = span_ends_with(pattern, "$");
    if (rule->is_anchored)
        pattern.length--;
    rule->pattern = comparable(arena, pattern, true);
    rule->allows = allows;
    rule->next = group->rules;
    group->rules = rule;
    group->rule_count++;
}

/* RFC 9309, 2.2.1, but with digits, as in MJ12bot. */
static struct span product_name(struct span text) {
    size_t length = 0;
    for (; length < text.length; length++) {
        char c = text.start[length];
        if (!ascii_is_letter(c) && !ascii_is_digit(c) && c != '-' && c != '_')
            break;
    }
    return span_first(text, length);
}

/* Whether a User-agent line names one of the products in the header, as FooBot does in
 * "Mozilla/5.0 (compatible; FooBot/1.0)". */
static bool names_crawler(struct span line, struct span header) {
    struct span name = product_name(line);
    while (name.length && header.length) {
        struct span product = span_up_to_any(header, " \t;(),");
        if (span_equals(product_name(product), name))
            return true;
        header = span_from(header, product.length ? product.length : 1);
    }
    return false;
}

/* Whom some User-agent lines in a row are for. */
struct audience {
    bool has_crawler, has_everyone;
    bool is_complete; /* a line for them has followed */
};

struct parser {
    struct arena *arena;
    struct span user_agent;
    size_t line;
    struct robots own, common; /* of the groups that name the crawler, and of those for * */
    bool is_named;             /* by any group so far */
    /* By the RFC, a Crawl-delay does not end a row of User-agent lines. But it is meant only for
     * those just above it. */
    struct audience of_rules, of_delay;
};

static void join(struct audience *audience, bool is_crawler, bool is_everyone) {
    if (audience->is_complete)
        *audience = (struct audience){0};
    if (is_crawler)
        audience->has_crawler = true;
    if (is_everyone)
        audience->has_everyone = true;
}

static void read_user_agent(struct parser *parser, struct span value) {
    bool is_everyone = span_is(span_up_to_any(value, " \t"), "*");
    bool is_crawler = !is_everyone && names_crawler(value, parser->user_agent);
    join(&parser->of_rules, is_crawler, is_everyone);
    join(&parser->of_delay, is_crawler, is_everyone);
    if (is_crawler)
        parser->is_named = true;
}

/* NULL if it is for other crawlers. Once any group names the crawler, those for * are not used. */
static struct robots *group_for(struct parser *parser, const struct audience *audience) {
    if (audience->has_crawler)
        return &parser->own;
    return audience->has_everyone ? &parser->common : NULL;
}

static void read_line(struct parser *parser, struct span line) {
    struct span key, value;
    span_split(&line, '#', &value);
    span_split(&value, ':', &key);
    if (!value.start)
        return;
    key = span_trim(key);
    value = span_trim(value);

    double seconds;
    if (span_is(key, "User-agent")) {
        read_user_agent(parser, value);
    } else if (span_is(key, "Allow") || span_is(key, "Disallow")) {
        struct robots *group = group_for(parser, &parser->of_rules);
        parser->of_rules.is_complete = true;
        parser->of_delay.is_complete = true;
        if (group)
            add_rule(group, parser->arena, value, span_is(key, "Allow"), parser->line);
    } else if (span_is(key, "Crawl-delay")) {
        struct robots *group = group_for(parser, &parser->of_delay);
        parser->of_delay.is_complete = true;
        if (group && number_parse_real(&seconds, value))
            group->crawl_delay_sec = (int32_t)fmin(fmax(ceil(seconds), 0), INT32_MAX);
    }
}

struct robots robots_read(struct arena *arena, struct span text, const char *user_agent) {
    enum { LONGEST_USER_AGENT = 512 };
    struct parser parser = {.arena = arena,
                            .line = 1,
                            .user_agent = span_first(span_of(user_agent), LONGEST_USER_AGENT)};
    size_t left = MAX_ROBOTS_BYTES;
    for (text = span_skip_bom(text); text.length;) {
        struct span line = span_up_to_any(text, "\r\n");
        size_t used = line.length ? line.length : 1;
        if (used > left)
            break;
        read_line(&parser, line);
        parser.line += line.length == 0 && !span_starts_with(text, "\r\n");
        text = span_from(text, used);
        left -= used;
    }
    return parser.is_named ? parser.own : parser.common;
}

/* Each piece between stars is taken at its first place, which leaves the most room for the rest. */
static bool fits(const struct robots_rule *rule, struct span target) {
    const char *end = rule->pattern.start + rule->pattern.length;
    for (const char *piece = rule->pattern.start; piece && piece <= end;) {
        size_t length = strlen(piece);
        bool is_first = piece == rule->pattern.start;
        if (length > target.length)
            return false;
        const char *found = target.start;
        if (rule->is_anchored && piece + length == end)
            found += target.length - length;
        else if (!is_first)
            found = strstr(target.start, piece);
        if (!found || (is_first && found != target.start) || memcmp(found, piece, length) != 0)
            return false;
        target = span_from(target, (size_t)(found - target.start) + length);
        piece += length + 1;
    }
    return true;
}

static size_t length_of(const struct robots_rule *rule) {
    return rule->pattern.length + rule->is_anchored;
}

/* The longer rule wins, and of two that are as long, Allow. */
static bool beats(const struct robots_rule *rule, const struct robots_rule *best) {
    if (!best || length_of(rule) > length_of(best))
        return true;
    return length_of(rule) == length_of(best) && rule->allows;
}

const struct robots_line *robots_forbidding_line(const struct robots *robots, struct span target,
                                                 struct arena *scratch) {
    if (!robots->rules)
        return NULL;
    target = comparable(scratch, target, false);
    if (!target.start || strcmp(target.start, "/robots.txt") == 0)
        return NULL;
    const struct robots_rule *best = NULL;
    for (const struct robots_rule *rule = robots->rules; rule; rule = rule->next)
        if (beats(rule, best) && fits(rule, target))
            best = rule;
    return best && !best->allows ? &best->line : NULL;
}
