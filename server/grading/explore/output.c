#include "server/grading/explore/explore.h"

#include "util/json/parse.h"

#include <stdlib.h>

static size_t count_of(const struct map *lines, const char *text) {
    const struct line *line = map_find(lines, text);
    return line ? line->count : 0;
}

static void add_times(struct map *lines, const char *text, size_t times, struct arena *arena) {
    struct line *line = map_find_or_add(lines, text, sizeof *line, arena);
    if (line)
        line->count += times;
}

void output_count_line(struct map *lines, struct span text, struct arena *arena) {
    char *copy = text.length ? span_copy(arena, text) : NULL;
    for (size_t i = 0; copy && i < text.length; i++)
        if (!copy[i])
            copy[i] = ' ';
    add_times(lines, copy, 1, arena);
}

struct strings output_subtract(const struct map *lines, const struct map *others,
                               struct arena *arena) {
    struct strings surplus = {0};
    MAP_EACH (struct line, line, lines)
        for (size_t n = count_of(others, line->link.key); n < line->count; n++)
            field_list_append(arena, &surplus, line->link.key);
    return surplus;
}

static bool is_container(const json_t *value) {
    return json_is_array(value) || json_is_object(value);
}

static bool holds_a_container(json_t *object) {
    const char *key;
    json_t *member;
    json_object_foreach (object, key, member)
        if (is_container(member))
            return true;
    return false;
}

/* A line for each value, or flat object, under the key that it has or that its list has. So the
 * layout of a document does not matter, and nor does the order of a list. */
static void split_json(struct map *lines, const char *key, json_t *value, struct arena *arena) {
    const char *member_key;
    json_t *member;
    if (json_is_array(value)) {
        for (size_t i = 0; i < json_array_size(value); i++)
            split_json(lines, key, json_array_get(value, i), arena);
    } else if (holds_a_container(value)) {
        json_object_foreach (value, member_key, member)
            split_json(lines, member_key, member, arena);
    } else {
        char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_SORT_KEYS | JSON_REAL_PRECISION(15));
        arena->failed |= !text;
        add_times(lines, arena_format(arena, "%s%s%s", key, *key ? ": " : "", text ? text : ""), 1,
                  arena);
        free(text);
    }
}

static void split_text(struct map *lines, struct span text, struct arena *arena) {
    struct span line;
    while (span_split(&text, '\n', &line))
        output_count_line(lines, span_trim(line), arena);
}

/* A part that a clean run leaves empty, such as failed.txt, and that has mostly other lines. */
static bool is_report_of_failures(const struct output *clean, const char *name,
                                  const struct map *lines) {
    if (!clean || map_find(&clean->parts, name))
        return false;
    size_t shared = 0;
    MAP_EACH (struct line, line, lines)
        shared += count_of(&clean->lines, line->link.key) > 0;
    return 2 * shared <= lines->count;
}

static void name_part(const struct output_reader *reader, const char *name) {
    map_find_or_add(&reader->output->parts, name, sizeof(struct map_link), reader->arena);
}

/* Empties `lines`. */
static void add_part(const struct output_reader *reader, const char *file, const char *name,
                     struct map *lines) {
    bool is_log = file && name && is_report_of_failures(reader->clean, name, lines);
    MAP_EACH (struct line, line, lines) {
        if (is_log)
            buffer_format(reader->log, "%s: %s\n", *file ? file : "stdout", line->link.key);
        else
            add_times(&reader->output->lines, line->link.key, line->count, reader->arena);
    }
    if (lines->count) {
        name_part(reader, file);
        name_part(reader, name);
    }
    map_free(lines, NULL);
}

/* Each member is a part, unless it is an object that has lists or objects: then those are. */
static void add_members(const struct output_reader *reader, const char *file, const char *path,
                        json_t *object) {
    const char *key;
    json_t *member;
    json_object_foreach (object, key, member) {
        const char *name = arena_format(reader->arena, "%s/%s", path ? path : "", key);
        struct map lines = {0};
        if (holds_a_container(member))
            add_members(reader, file, name, member);
        else
            split_json(&lines, key, member, reader->arena);
        add_part(reader, file, name, &lines);
    }
}

void output_add(const struct output_reader *reader, const char *name, struct span text) {
    struct arena *arena = reader->arena;
    struct map lines = {0};
    name = arena_text(arena, name);
    text = span_skip_bom(text);
    /* What is left of many JSON lines may be one, which must not then be read as a document. */
    bool may_be_json = !reader->clean || reader->clean->has_json;
    json_t *tree =
        may_be_json ? parse_json(text, JSON_REJECT_DUPLICATES, &(struct diagnostics){0}) : NULL;
    reader->output->has_json |= is_container(tree);
    add_members(reader, name, name, tree);
    if (json_is_array(tree))
        split_json(&lines, "", tree, arena);
    else if (!json_is_object(tree))
        split_text(&lines, text, arena);
    add_part(reader, name, name, &lines);
    json_decref(tree);
}

void output_free(struct output *output) {
    map_free(&output->lines, NULL);
    map_free(&output->parts, NULL);
}
