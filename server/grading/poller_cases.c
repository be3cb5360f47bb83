#include "server/grading/poller_cases.h"

#include "contract/fields.h"
#include "util/json/emit.h"
#include "util/json/parse.h"

EMBED(cases_text, "server/grading/poller_cases.json");

static const char *text_of(const json_t *object, const char *key, struct arena *arena) {
    return arena_text(arena, json_string_value(json_object_get(object, key)));
}

static struct poller_case read_case(const json_t *object, struct arena *arena) {
    const json_t *fixtures = json_object_get(object, "Fixtures");
    struct poller_case read = {.name = text_of(object, "Name", arena),
                               .about = text_of(object, "About", arena),
                               .auth = text_of(object, "Auth", arena),
                               .fixtures = emit_tree_as_text(arena, fixtures)};
    const json_t *pascal = json_object_get(object, "PascalFixtures");
    read.pascal_fixtures = pascal ? emit_tree_as_text(arena, pascal) : read.fixtures;
    const json_t *ends = json_object_get(object, "Ends");
    for (size_t i = 0; i < json_array_size(ends); i++)
        field_list_append(arena, &read.ends,
                          arena_text(arena, json_string_value(json_array_get(ends, i))));
    return read;
}

bool poller_cases_read(struct poller_cases *out, struct arena *arena, struct diagnostics *diag) {
    json_t *tree = parse_json(span_of(cases_text), 0, diag);
    if (!tree)
        return false;
    out->count = json_array_size(tree);
    out->items = arena_array(arena, out->count, sizeof *out->items);
    for (size_t i = 0; out->items && i < out->count; i++)
        out->items[i] = read_case(json_array_get(tree, i), arena);
    json_decref(tree);
    if (arena->failed)
        return FAIL_NO_MEMORY(diag);
    return true;
}

const char *poller_case_fixtures(const struct poller_case *played, bool is_pascal, int wait_sec,
                                 struct arena *arena) {
    const char *text = is_pascal ? played->pascal_fixtures : played->fixtures;
    const char *wait = strstr(text, POLLER_CASE_WAIT);
    if (!wait)
        return text;
    return arena_format(arena, "%.*s%d%s", (int)(wait - text), text, wait_sec,
                        wait + strlen(POLLER_CASE_WAIT));
}

static struct span last_line_of(struct span output) {
    const char *newline = memrchr(output.start, '\n', output.length);
    return span_trim(
        span_skip_bom(newline ? span_from(output, (size_t)(newline - output.start)) : output));
}

void poller_case_check_end(const struct poller_case *expected, struct span output, int exit_code,
                           struct diagnostics *diag) {
    struct strings ends = expected->ends;
    struct span line = last_line_of(output);
    for (size_t i = 0; i < ends.count; i++)
        if (span_is_exactly(line, ends.items[i]))
            return;
    const char *or_word = ends.count > 1 ? " or " : "";
    const char *other_end = ends.count > 1 ? ends.items[1] : "";
    if (line.length == 0)
        FAIL(diag, "expected %s%s%s, but the command printed nothing and exited with %d",
             ends.items[0], or_word, other_end, exit_code);
    else
        FAIL(diag, "expected %s%s%s, but its last line is: %.*s", ends.items[0], or_word, other_end,
             SPAN_ARGS(span_first(line, 200)));
}
