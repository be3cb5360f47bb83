#include "server/web/parse/html_source.h"

#include "server/web/select/select_limits.h"

/* Gumbo knows these tags, and no rule of its parser mentions them. */
static const GumboTag spare_tags[] = {
    GUMBO_TAG_NEXTID,   GUMBO_TAG_MULTICOL, GUMBO_TAG_SPACER, GUMBO_TAG_BLINK, GUMBO_TAG_ACRONYM,
    GUMBO_TAG_BDI,      GUMBO_TAG_BDO,      GUMBO_TAG_DFN,    GUMBO_TAG_SAMP,  GUMBO_TAG_KBD,
    GUMBO_TAG_DATALIST, GUMBO_TAG_PROGRESS, GUMBO_TAG_OUTPUT, GUMBO_TAG_METER, GUMBO_TAG_DATA,
    GUMBO_TAG_CANVAS,   GUMBO_TAG_AUDIO,    GUMBO_TAG_VIDEO,  GUMBO_TAG_MAP,   GUMBO_TAG_MARK,
    GUMBO_TAG_CITE,     GUMBO_TAG_ABBR,     GUMBO_TAG_INS,    GUMBO_TAG_DEL,   GUMBO_TAG_Q};

/* Elements that have no end tag, or often lack it. */
static const bool closes_itself[GUMBO_TAG_LAST] = {
    [GUMBO_TAG_AREA] = 1, [GUMBO_TAG_BR] = 1,     [GUMBO_TAG_DD] = 1,    [GUMBO_TAG_DT] = 1,
    [GUMBO_TAG_HR] = 1,   [GUMBO_TAG_IMG] = 1,    [GUMBO_TAG_INPUT] = 1, [GUMBO_TAG_LI] = 1,
    [GUMBO_TAG_LINK] = 1, [GUMBO_TAG_META] = 1,   [GUMBO_TAG_P] = 1,     [GUMBO_TAG_TD] = 1,
    [GUMBO_TAG_TH] = 1,   [GUMBO_TAG_OPTION] = 1, [GUMBO_TAG_TR] = 1,    [GUMBO_TAG_SOURCE] = 1};

/* The elements of SVG and MathML that Gumbo knows. Any other known tag is taken to end an <svg> or
 * a <math> that was left open. */
static const bool may_be_foreign[GUMBO_TAG_LAST] = {
    [GUMBO_TAG_UNKNOWN] = 1, [GUMBO_TAG_SVG] = 1,
    [GUMBO_TAG_TITLE] = 1,   [GUMBO_TAG_DESC] = 1,
    [GUMBO_TAG_STYLE] = 1,   [GUMBO_TAG_SCRIPT] = 1,
    [GUMBO_TAG_IMAGE] = 1,   [GUMBO_TAG_FOREIGNOBJECT] = 1,
    [GUMBO_TAG_MATH] = 1,    [GUMBO_TAG_MI] = 1,
    [GUMBO_TAG_MO] = 1,      [GUMBO_TAG_MN] = 1,
    [GUMBO_TAG_MS] = 1,      [GUMBO_TAG_MTEXT] = 1};

struct rewriter {
    struct builder *builder;
    struct html_aliases *aliases;
    struct span rest;
    struct html_source out;
    size_t unclosed; /* start tags, less end tags */
    size_t foreign;  /* the same for <svg> and <math> alone */
};

/* Scanning, as the standard's tokenizer does */

static bool is_space(char c) { return ascii_is_space(c) || c == '\f'; }

bool html_source_ends_name(char c) { return is_space(c) || c == '/' || c == '>'; }

struct span html_source_tag_name(struct span text) {
    while (span_starts_with(text, "</>")) /* Gumbo counts these as a part of the next tag */
        text = span_from(text, 3);
    if (text.length == 0)
        return span_of("");
    text = span_from(text, span_starts_with(text, "</") ? 2 : 1);
    size_t length = 0;
    while (length < text.length && !html_source_ends_name(text.start[length]))
        length++;
    return (struct span){text.start, length};
}

/* The offset just past the next `part` at or after `from`; the text's length if there is none. */
static size_t past(struct span text, size_t from, const char *part) {
    const char *found = memmem(text.start + from, text.length - from, part, strlen(part));
    return found ? (size_t)(found - text.start) + strlen(part) : text.length;
}

static size_t past_spaces(struct span text, size_t at) {
    while (at < text.length && is_space(text.start[at]))
        at++;
    return at;
}

static size_t past_attribute(struct span text, size_t at) {
    do
        at++;
    while (at < text.length && !html_source_ends_name(text.start[at]) && text.start[at] != '=');
    at = past_spaces(text, at);
    if (at == text.length || text.start[at] != '=')
        return at;
    at = past_spaces(text, at + 1);
    if (at < text.length && (text.start[at] == '"' || text.start[at] == '\''))
        return past(text, at + 1, (char[]){text.start[at], '\0'});
    while (at < text.length && !is_space(text.start[at]) && text.start[at] != '>')
        at++;
    return at;
}

/* What follows a tag's name, with its ">". Empty if the page ends first. */
static struct span rest_of_tag(struct builder *builder, struct span text) {
    size_t attributes = 0;
    for (size_t at = 0; at < text.length;) {
        if (text.start[at] == '>')
            return span_first(text, at + 1);
        if (html_source_ends_name(text.start[at])) {
            at++;
        } else {
            builder_check_attributes(builder, ++attributes);
            at = past_attribute(text, at);
        }
    }
    return span_first(text, 0);
}

static size_t comment_length(struct span text) {
    for (size_t end = past(text, 4, ">"); end < text.length; end = past(text, end, ">")) {
        struct span comment = span_first(text, end);
        if (span_ends_with(comment, "-->") || span_ends_with(span_from(comment, 4), "--!>"))
            return end;
    }
    return text.length;
}

static bool is_tag_of(struct span text, const char *opening, struct span name) {
    return span_starts_with(text, opening) &&
           span_equals(html_source_tag_name(span_first(text, strlen(opening) + name.length + 1)),
                       name);
}

/* Up to the end tag of this name. Within <!-- -->, a script may hold a whole other script. */
static size_t raw_text_length(struct span text, struct span name) {
    enum { PLAIN, IN_COMMENT, IN_INNER_SCRIPT } place = PLAIN;
    for (size_t at = 0; at < text.length; at++) {
        if (text.start[at] != '<' && text.start[at] != '-')
            continue;
        struct span here = span_from(text, at);
        if (is_tag_of(here, "</", name)) {
            if (place != IN_INNER_SCRIPT)
                return at;
            place = IN_COMMENT;
        } else if (span_starts_with(here, "-->")) {
            place = PLAIN;
        } else if (place == PLAIN && span_starts_with(here, "<!--") && span_is(name, "script")) {
            place = IN_COMMENT;
        } else if (place == IN_COMMENT && is_tag_of(here, "<", name)) {
            place = IN_INNER_SCRIPT;
        }
    }
    return text.length;
}

/* Rewriting */

static void put(struct rewriter *rewriter, struct span text) {
    builder_append_scratch(rewriter->builder, text);
    rewriter->out.text.length += text.length;
}

static struct span take(struct rewriter *rewriter, size_t length) {
    struct span taken = span_first(rewriter->rest, length);
    rewriter->rest = span_from(rewriter->rest, length);
    return taken;
}

/* For text in which character references count. */
static void put_text(struct rewriter *rewriter, struct span text) {
    enum { LAST_CHARACTER = 0x10FFFF };
    while (text.length) {
        size_t start = past(text, 0, "&#");
        int base = span_starts_with(span_from(text, start), "x") ? 16 : 10;
        start += base == 16;
        size_t end = start;
        int code = 0;
        for (; end < text.length; end++) {
            int digit = ascii_hex_value(text.start[end]);
            if (digit < 0 || digit >= base)
                break;
            if (code <= LAST_CHARACTER)
                code = code * base + digit;
        }
        put(rewriter, span_first(text, code > LAST_CHARACTER ? start : end));
        if (code > LAST_CHARACTER)
            put(rewriter, span_of(base == 16 ? "FFFD" : "65533"));
        text = span_from(text, end);
    }
}

/* The standard lists the starts of old public ids, but Gumbo compares them whole. These are the
 * standard's, with each family cut to what its members share. */
static bool is_old_doctype(struct span markup) {
    static const char *const starts[] = {"+//Silmaril//",
                                         "-//AdvaSoft Ltd//",
                                         "-//AS//",
                                         "-//IETF//DTD HTML",
                                         "-//Metrius//",
                                         "-//Microsoft//DTD Internet Explorer",
                                         "-//Netscape Comm. Corp.//",
                                         "-//O'Reilly and Associates//",
                                         "-//SoftQuad",
                                         "-//Spyglass//",
                                         "-//SQ//",
                                         "-//Sun Microsystems Corp.//",
                                         "-//W3C//DTD HTML 3",
                                         "-//W3C//DTD HTML 4.0 Frameset//",
                                         "-//W3C//DTD HTML 4.0 Transitional//",
                                         "-//W3C//DTD HTML Experimental",
                                         "-//W3C//DTD W3 HTML//",
                                         "-//W3O//",
                                         "-//WebTechs//"};
    struct span rest = span_from(markup, span_up_to_any(markup, "\"'").length);
    struct span id;
    if (!span_starts_with(markup, "<!DOCTYPE") || rest.length == 0)
        return false;
    char quote = rest.start[0];
    rest = span_from(rest, 1);
    span_split(&rest, quote, &id);
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (span_starts_with(id, starts[i]))
            return true;
    bool has_system_id = span_up_to_any(rest, "\"'").length < rest.length;
    return !has_system_id && (span_starts_with(id, "-//W3C//DTD HTML 4.01 Frameset//") ||
                              span_starts_with(id, "-//W3C//DTD HTML 4.01 Transitional//"));
}

/* GUMBO_TAG_UNKNOWN if it has none. */
static GumboTag alias_of(const struct html_aliases *aliases, struct span name) {
    for (size_t i = 0; i < COUNT_OF(spare_tags); i++)
        if (span_is(name, aliases->name_of[spare_tags[i]]))
            return spare_tags[i];
    return GUMBO_TAG_UNKNOWN;
}

bool html_source_add_alias(struct html_aliases *aliases, struct span name) {
    if (name.length >= sizeof aliases->name_of[0] || alias_of(aliases, name) != GUMBO_TAG_UNKNOWN)
        return false;
    for (size_t i = 0; i < COUNT_OF(spare_tags); i++) {
        if (!aliases->is_taken[spare_tags[i]]) {
            aliases->is_taken[spare_tags[i]] = true;
            memcpy(aliases->name_of[spare_tags[i]], name.start, name.length);
            return true;
        }
    }
    return false;
}

static void count_tag(struct rewriter *rewriter, GumboTag tag, bool is_end) {
    bool is_foreign = tag == GUMBO_TAG_SVG || tag == GUMBO_TAG_MATH;
    if (!may_be_foreign[tag])
        rewriter->foreign = 0;
    if (closes_itself[tag])
        return;
    if (is_end) {
        rewriter->unclosed -= rewriter->unclosed > 0;
        rewriter->foreign -= is_foreign && rewriter->foreign > 0;
        return;
    }
    rewriter->unclosed++;
    rewriter->foreign += is_foreign;
    if (rewriter->unclosed > 4 * MAX_PAGE_DEPTH && !rewriter->out.unclosed_length)
        rewriter->out.unclosed_length = rewriter->out.text.length;
}

/* What some elements hold is text, however much it looks like markup. */
static void copy_content(struct rewriter *rewriter, GumboTag tag, struct span name) {
    bool has_references =
        (tag == GUMBO_TAG_TITLE && !rewriter->foreign) || tag == GUMBO_TAG_TEXTAREA;
    bool is_raw = tag == GUMBO_TAG_SCRIPT || tag == GUMBO_TAG_STYLE || tag == GUMBO_TAG_IFRAME ||
                  tag == GUMBO_TAG_XMP || tag == GUMBO_TAG_NOEMBED || tag == GUMBO_TAG_NOFRAMES;
    if (has_references || (is_raw && rewriter->foreign))
        put_text(rewriter, take(rewriter, raw_text_length(rewriter->rest, name)));
    else if (is_raw)
        put(rewriter, take(rewriter, raw_text_length(rewriter->rest, name)));
    else if (tag == GUMBO_TAG_PLAINTEXT)
        put(rewriter, take(rewriter, rewriter->rest.length));
}

static void rewrite_tag(struct rewriter *rewriter, bool is_end) {
    struct span name = html_source_tag_name(rewriter->rest);
    struct span opening = take(rewriter, is_end ? 2 : 1);
    take(rewriter, name.length);
    struct span rest = take(rewriter, rest_of_tag(rewriter->builder, rewriter->rest).length);
    if (rest.length == 0) { /* a tag that never ends is dropped */
        take(rewriter, rewriter->rest.length);
        return;
    }
    GumboTag tag = gumbo_tagn_enum(name.start, (unsigned)name.length);
    rewriter->aliases->is_taken[tag] = true;
    GumboTag alias = tag == GUMBO_TAG_UNKNOWN ? alias_of(rewriter->aliases, name) : tag;
    if (is_end && tag == GUMBO_TAG_FORM) {
        put(rewriter, span_of(HTML_FORM_END));
    } else {
        put(rewriter, opening);
        put(rewriter, alias == tag ? name : span_of(gumbo_normalized_tagname(alias)));
        put_text(rewriter, is_end ? span_of(">") : rest);
    }
    bool may_be_empty = rewriter->foreign || tag == GUMBO_TAG_SVG || tag == GUMBO_TAG_MATH;
    if (may_be_empty && span_ends_with(rest, "/>"))
        return;
    count_tag(rewriter, tag, is_end);
    if (!is_end)
        copy_content(rewriter, tag, name);
}

/* The rest starts with "<". */
static void rewrite_markup(struct rewriter *rewriter) {
    struct span rest = rewriter->rest;
    bool is_end = span_starts_with(rest, "</");
    size_t name_at = is_end ? 2 : 1;
    if (name_at < rest.length && ascii_is_letter(rest.start[name_at])) {
        rewrite_tag(rewriter, is_end);
    } else if (span_starts_with(rest, "<!--")) {
        put(rewriter, take(rewriter, comment_length(rest)));
    } else if (rewriter->foreign && span_starts_with(rest, "<![CDATA[")) {
        put(rewriter, take(rewriter, past(rest, 0, "]]>")));
    } else if (is_end || span_starts_with(rest, "<!") || span_starts_with(rest, "<?")) {
        struct span markup = take(rewriter, past(rest, 0, ">"));
        put(rewriter, is_old_doctype(markup) ? span_of("<!DOCTYPE>") : markup);
    } else {
        put(rewriter, take(rewriter, 1));
    }
}

struct html_source html_source_rewrite(struct builder *builder, struct span page,
                                       struct html_aliases *aliases) {
    struct rewriter rewriter = {builder, aliases, page,
                                .out.text.start = builder_alloc(builder, 0)};
    while (rewriter.rest.length) {
        const char *markup = memchr(rewriter.rest.start, '<', rewriter.rest.length);
        size_t length = markup ? (size_t)(markup - rewriter.rest.start) : rewriter.rest.length;
        put_text(&rewriter, take(&rewriter, length));
        if (markup)
            rewrite_markup(&rewriter);
    }
    return rewriter.out;
}
