#include "server/grading/explore/explore.h"

struct mark {
    struct map_link link; /* its key is the text */
    const char *url;      /* NULL if several pages have it */
};

bool marks_line_has(struct span line, const char *text) {
    size_t length = strlen(text);
    const char *end = line.start + line.length;
    for (const char *at = line.start; (at = memmem(at, (size_t)(end - at), text, length)); at++) {
        const char *after = at + length;
        if (end - after > 1 && *after && strchr("/?&=%.", *after))
            after++;
        bool goes_back = at > line.start && marks_is_word_byte(*at) &&
                         (marks_is_word_byte(at[-1]) || at[-1] == '.');
        if (!goes_back && (after == end || !marks_is_word_byte(*after)))
            return true;
    }
    return false;
}

static void add_mark(struct map *marks, const char *text, const char *url, struct arena *arena) {
    bool is_new = text && !map_find(marks, text);
    struct mark *mark = map_find_or_add(marks, text, sizeof *mark, arena);
    if (mark && is_new)
        mark->url = url;
    else if (mark && mark->url && strcmp(mark->url, url) != 0)
        mark->url = NULL;
}

/* The first words of a value, up to anything that a program may escape, or that was cut off. */
static struct span plain_start_of(struct span value) {
    size_t length = 0;
    while (length < value.length && value.start[length] >= ' ' && value.start[length] < 0x7F &&
           !strchr("\"'&<>\\", value.start[length]))
        length++;
    bool is_whole = length == value.length && length < EVENT_SAMPLE_BYTES;
    while (!is_whole && length > 0 && value.start[length - 1] != ' ')
        length--;
    return span_trim(span_first(value, length));
}

/* What may be marks of the call's page. */
static struct strings texts_of(const struct seen_call *call, struct arena *arena) {
    enum { SHORTEST_MARK = 4 };
    struct strings texts = {0};
    if (call->operation == OPERATION_SCRAPE)
        field_list_append(arena, &texts, call->url);
    struct span rest = span_of(call->samples);
    for (struct span value; span_split(&rest, '\n', &value);) {
        struct span start = plain_start_of(value);
        if (start.length >= SHORTEST_MARK)
            field_list_append(arena, &texts, span_copy(arena, start));
    }
    return arena->failed ? (struct strings){0} : texts;
}

void marks_find(struct marks *out, const struct record *clean, struct arena *arena) {
    for (size_t i = 0; i < clean->calls.count; i++) {
        const struct seen_call *call = clean->calls.items[i];
        struct strings texts = call->is_answered ? texts_of(call, arena) : (struct strings){0};
        for (size_t t = 0; t < texts.count; t++)
            add_mark(call->operation == OPERATION_CRAWL ? &out->links : &out->by_text,
                     texts.items[t], call->url, arena);
    }
}

void marks_free(struct marks *marks) {
    map_free(&marks->by_text, NULL);
    map_free(&marks->links, NULL);
}

static bool any_has(struct strings lines, const struct mark *mark) {
    for (size_t i = 0; i < lines.count; i++)
        if (marks_line_has(span_of(lines.items[i]), mark->link.key))
            return true;
    return false;
}

static bool is_of(const struct mark *mark, const char *url) {
    return mark->url && strcmp(mark->url, url) == 0;
}

static bool is_in_output(const struct output *output, const struct mark *mark) {
    MAP_EACH (struct line, line, &output->lines)
        if (marks_line_has(span_of(line->link.key), mark->link.key))
            return true;
    return false;
}

bool marks_show_need_of(const struct marks *marks, const struct seen_call *call,
                        const struct output *output, struct arena *arena) {
    bool is_crawl = call->operation == OPERATION_CRAWL;
    struct strings texts = texts_of(call, arena);
    for (size_t i = 0; i < texts.count; i++) {
        const struct mark *mark =
            map_find(is_crawl ? &marks->links : &marks->by_text, texts.items[i]);
        if (mark && mark->url && (is_crawl || is_in_output(output, mark)))
            return true;
    }
    return false;
}

static struct strings lines_not_of(const char *url, struct strings lines, const struct marks *marks,
                                   struct arena *arena) {
    MAP_EACH (struct mark, mark, &marks->by_text) {
        if (!is_of(mark, url))
            continue;
        struct strings kept = {0};
        for (size_t i = 0; i < lines.count; i++)
            if (!marks_line_has(span_of(lines.items[i]), mark->link.key))
                field_list_append(arena, &kept, lines.items[i]);
        lines = kept;
    }
    return lines;
}

struct map marks_of_dropped_pages(const struct marks *marks, struct strings lost,
                                  const struct output *output, const char *broken,
                                  struct arena *arena) {
    struct map urls = {0};
    lost = lines_not_of(broken, lost, marks, arena);
    MAP_EACH (struct mark, mark, &marks->by_text)
        if (mark->url && any_has(lost, mark) && !is_in_output(output, mark))
            map_find_or_add(&urls, mark->url, sizeof(struct line), arena);
    return urls;
}

bool marks_show_misplaced_data(const struct marks *marks, struct strings gained,
                               struct strings lost, const char *broken) {
    MAP_EACH (struct mark, mark, &marks->by_text)
        if (mark->url && !is_of(mark, broken) && any_has(gained, mark) && !any_has(lost, mark))
            return true;
    return false;
}
