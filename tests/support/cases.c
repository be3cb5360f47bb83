#include "tests/support/cases.h"

struct section {
    const struct case_kind *kind;
    const char *option, *template;
};

static void repeat(FILE *out, const char *text, size_t length, size_t count) {
    size_t size = length * count;
    char *copies = memcpy(malloc(size), text, length);
    for (size_t done = length; done < size; done *= 2)
        memcpy(copies + done, copies, done < size - done ? done : size - done);
    fwrite(copies, 1, size, out);
    free(copies);
}

/* Writes the text with each $(...) worked out. */
static void expand(FILE *out, const char *text, const char *input) {
    for (const char *mark; (mark = strstr(text, "$(")); text = strchr(mark, ')') + 1) {
        const char *inside = mark + 2;
        const char *end = strchr(inside, ')');
        char *star;
        long count = strtol(inside, &star, 10);
        fwrite(text, 1, mark - text, out);
        if (inside == end) {
            expand(out, input, "");
        } else if (*star == '*') {
            repeat(out, star + 1, end - star - 1, count);
        } else {
            for (; inside < end; inside += 2)
                fputc((int)strtol((char[]){inside[0], inside[1], '\0'}, NULL, 16), out);
        }
    }
    fputs(text, out);
}

/* free() releases its start. */
static struct span expanded(const char *text, const char *input) {
    char *bytes;
    size_t length;
    FILE *out = open_memstream(&bytes, &length);
    expand(out, text, input);
    fclose(out);
    return (struct span){bytes, length};
}

static bool matches(const char *text, const char *pattern) {
    for (; strncmp(pattern, "...", 3) != 0; text++, pattern++)
        if (*text != *pattern || !*text)
            return *text == *pattern;
    for (; !matches(text, pattern + 3); text++)
        if (!*text || *text == '\n')
            return false;
    return true;
}

static bool passes(const struct section *section, const char *input, const char *expected,
                   const char *path, int line) {
    char *output;
    size_t length;
    struct test_case test = {section->option, expanded(section->template, input)};
    const char *bar = strstr(test.input.start, " | ");
    test.first =
        strndup(test.input.start, bar ? (size_t)(bar - test.input.start) : test.input.length);
    test.second = bar ? bar + strlen(" | ") : NULL;
    test.out = open_memstream(&output, &length);
    section->kind->run(&test);
    fclose(test.out);
    if (length && output[length - 1] == '\n')
        output[length - 1] = '\0';
    struct span pattern = expanded(expected, "");
    bool is_right = matches(output, pattern.start);
    if (!is_right)
        print_error("%s:%d: expected\n%.300s\nbut got\n%.600s\n", path, line, expected, output);
    free((char *)pattern.start);
    free((char *)test.input.start);
    free((char *)test.first);
    free(output);
    return is_right;
}

/* False unless the line is "[kind option] template". The section borrows from the line. */
static bool read_section(struct section *out, char *line, const struct case_kind *kind) {
    char *end = strchr(line, ']');
    size_t length = strcspn(line, " ]");
    if (line[0] != '[' || !end)
        return false;
    while (kind->name &&
           (strlen(kind->name) != length - 1 || strncmp(kind->name, line + 1, length - 1) != 0))
        kind++;
    if (!kind->name)
        return false;
    *out = (struct section){kind, line + length + (line[length] == ' '), end[1] ? end + 2 : "$()"};
    *end = '\0';
    return true;
}

/* Cuts off the line, and moves *rest to the next. */
static char *take_line(char **rest, int *number) {
    *number += 1;
    return strsep(rest, "\n");
}

static void add_line(char *text, size_t size, const char *separator, const char *line) {
    size_t used = strlen(text);
    assert_true(snprintf(text + used, size - used, "%s%s", separator, line) < (int)(size - used));
}

static const char *after_arrow(const char *arrow) { return arrow + (arrow[2] == ' ' ? 3 : 2); }

void run_cases(const char *file_name, const struct case_kind *kinds) {
    char path[100];
    snprintf(path, sizeof path, "tests/cases/%s", file_name);
    char *text = read_text_file(path);
    struct section section = {0};
    int number = 0, failures = 0;
    for (char *rest = text; rest;) {
        char input[4096] = "", expected[4096] = "", *arrow;
        char *line = take_line(&rest, &number);
        if (!*line || strncmp(line, "# ", 2) == 0 || read_section(&section, line, kinds))
            continue;
        const char *separator = "";
        for (; !(arrow = strstr(line, "=>")); separator = "\n") {
            add_line(input, sizeof input, separator, line);
            assert_non_null(line = take_line(&rest, &number));
        }
        add_line(expected, sizeof expected, "", after_arrow(arrow));
        if (arrow > line) {
            arrow[-1] = '\0';
            add_line(input, sizeof input, separator, line);
        }
        while (rest && strncmp(rest, "=>", 2) == 0)
            add_line(expected, sizeof expected, "\n", after_arrow(take_line(&rest, &number)));
        assert_non_null(section.kind);
        failures += !passes(&section, input, expected, path, number);
    }
    free(text);
    assert_int_equal(failures, 0);
}
