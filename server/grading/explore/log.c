#include "server/grading/explore/explore.h"

/* Takes the next word off `rest`. Those with a digit are passed over: they are times, counts and
 * ids. */
static bool next_word(struct span *rest, struct span *word) {
    while (rest->length) {
        bool has_digit = false;
        *word = span_first(*rest, 0);
        for (; word->length < rest->length && marks_is_word_byte(rest->start[word->length]);
             word->length++)
            has_digit |= ascii_is_digit(rest->start[word->length]);
        *rest = span_from(*rest, word->length ? word->length : 1);
        if (word->length && !has_digit)
            return true;
    }
    return false;
}

static const char *words_of(struct span line, struct arena *arena) {
    struct buffer words = {0};
    for (struct span word; next_word(&line, &word);)
        buffer_format(&words, "%.*s ", SPAN_ARGS(word));
    return arena_take(arena, &words);
}

struct strings log_last_lines(struct record *run, const struct record *clean) {
    enum { LAST_LINES = 3 };
    struct arena *arena = &run->arena;
    struct map usual = {0};
    struct span rest = clean ? (struct span){clean->log.data, clean->log.size} : (struct span){0};
    for (struct span line; span_split(&rest, '\n', &line);)
        map_find_or_add(&usual, words_of(line, arena), sizeof(struct map_link), arena);
    const char **lines = arena_array(arena, LAST_LINES, sizeof *lines);
    size_t first = LAST_LINES;
    rest = span_of_buffer(&run->log);
    while (lines && rest.length && first > 0) {
        const char *line_break = memrchr(rest.start, '\n', rest.length);
        struct span line =
            span_trim(span_from(rest, line_break ? (size_t)(line_break - rest.start) : 0));
        rest.length = line_break ? (size_t)(line_break - rest.start) : 0;
        const char *words = words_of(line, arena);
        if (line.length && words && !map_find(&usual, words))
            lines[--first] = span_copy(arena, line);
    }
    map_free(&usual, NULL);
    return (struct strings){lines ? lines + first : NULL, LAST_LINES - first};
}

/* The lines of the log that name the page, by its URL, its path or one of its tasks. */
static struct strings lines_about(const char *url, const struct record *run, struct arena *arena) {
    struct strings ids = {0}, lines = {0};
    const char *name = explore_short_url(url);
    MAP_EACH (struct seen_task, task, &run->tasks)
        if (strcmp(task->url, url) == 0)
            field_list_append(arena, &ids, task->link.key);
    struct span rest = {run->log.data, run->log.size};
    for (struct span line; span_split(&rest, '\n', &line);) {
        bool is_about = marks_line_has(line, name);
        for (size_t i = 0; i < ids.count; i++)
            is_about |= span_contains(line, ids.items[i]);
        char *copy = is_about ? span_copy(arena, line) : NULL;
        if (copy)
            field_list_append(arena, &lines, copy);
    }
    return lines;
}

static struct map words_about(const char *url, const struct record *run, struct arena *arena) {
    struct strings lines = lines_about(url, run, arena);
    struct map words = {0};
    for (size_t i = 0; i < lines.count; i++) {
        struct span rest = span_of(lines.items[i]);
        output_count_line(&words, span_of("(a line)"), arena);
        for (struct span word; next_word(&rest, &word);)
            output_count_line(&words, word, arena);
    }
    return words;
}

bool log_reports(const char *url, struct record *run, const struct record *clean) {
    struct map said = words_about(url, run, &run->arena);
    struct map usual = said.count ? words_about(url, clean, &run->arena) : (struct map){0};
    bool is_more = output_subtract(&said, &usual, &run->arena).count > 0;
    map_free(&said, NULL);
    map_free(&usual, NULL);
    return is_more;
}
