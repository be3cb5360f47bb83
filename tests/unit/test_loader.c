/* The loader and the writer of fixtures, by the cases in tests/cases. */
#include "tests/support/cases.h"

#include "contract/records.h"
#include "server/fixtures/loader.h"
#include "server/fixtures/writer.h"

#include <ftw.h>
#include <unistd.h>

static char folder[] = "/tmp/wdsmock-test-XXXXXX";

static int make_folder(void **state) { return !mkdtemp(folder); }
static int remove_folder(void **state) { return rmdir(folder); }

/* Without what most lines would repeat: the folder, line 1, and the default Id. */
static void print_diagnostic(void *context, bool is_warning, const char *line) {
    const struct test_case *test = context;
    struct span text = span_of(line);
    if (span_starts_with(text, folder))
        text = span_from(text, strlen(folder) + 1);
    if (span_starts_with(text, "line 1: "))
        text = span_from(text, strlen("line 1: "));
    if (span_ends_with(text, " (in \"t\")"))
        text.length -= strlen(" (in \"t\")");
    fprintf(test->out, "%s%.*s\n", is_warning ? "warning: " : "", SPAN_ARGS(text));
}

static bool print_fixture(void *context, const struct fixture *fixture) {
    const struct test_case *test = context;
    struct buffer text = {0};
    struct emitter json = {.out = &text, .pretty = strstr(test->option, "pretty")};
    fixture_write(&json, fixture);
    fprintf(test->out, "%s\n", buffer_text(&text));
    buffer_free(&text);
    return true;
}

static bool print_id(void *context, const struct fixture *fixture) {
    const struct test_case *test = context;
    fprintf(test->out, "%s %s\n", fixture_kind_names[fixture->kind], fixture->id);
    return true;
}

/* A task's id and state, and each attempt's URL, code and wait. */
static bool print_chain(void *context, const struct fixture *fixture) {
    FILE *out = ((const struct test_case *)context)->out;
    const wds_status *status = &fixture->steps->status;
    fprintf(out, "%s %s", fixture->id, wds_state_name(status->state));
    for (size_t i = 0; i < record_attempt_count(status); i++) {
        const wds_download_info *attempt = record_attempt_at(status, i);
        fprintf(out, ", %s %d", attempt->url, attempt->http_status_code);
        if (attempt->wait_time_sec != 0)
            fprintf(out, " after %g", attempt->wait_time_sec);
    }
    fputc('\n', out);
    return true;
}

static void save(const char *path, struct span content) {
    FILE *file = fopen(path, "w");
    fwrite(content.start, 1, content.length, file);
    fclose(file);
}

/* Each line is "path: content", or "path -> target" for a link. */
static void save_tree(struct span lines) {
    struct span line;
    while (span_split(&lines, '\n', &line)) {
        char path[400], target[400];
        struct span name = span_up_to_any(line, " ");
        bool is_link = !span_ends_with(name, ":");
        snprintf(path, sizeof path, "%s/%.*s", folder, (int)name.length - !is_link, name.start);
        for (char *slash = path + sizeof folder; (slash = strchr(slash, '/')); *slash++ = '/') {
            *slash = '\0';
            mkdir(path, 0700);
        }
        struct span rest = span_trim(span_from(line, name.length + (is_link ? strlen(" ->") : 0)));
        snprintf(target, sizeof target, "%.*s", SPAN_ARGS(rest));
        if (is_link)
            assert_int_equal(symlink(target, path), 0);
        else
            save(path, rest);
    }
}

static int remove_within_folder(const char *path, const struct stat *about, int type,
                                struct FTW *place) {
    return place->level > 0 ? remove(path) : 0;
}

/* The option's first word may be a path. The input is saved there, such as in t.json, or with
 * "tree" as a folder of files. The path is loaded, or with "folder" the folder that has it. The
 * other words: "site" to load a site, "yaml" for a text with that Content-Type, "first" to stop at
 * the first error, and "masked" to mask secrets. */
static void load(const struct test_case *test, bool (*take)(void *, const struct fixture *)) {
    struct diagnostics diag = {.listener = print_diagnostic, .context = (void *)test};
    struct loader_options options = {.take = take,
                                     .context = (void *)test,
                                     .diag = &diag,
                                     .find_every_error = !strstr(test->option, "first"),
                                     .keep_secrets = !strstr(test->option, "masked"),
                                     .text_is_yaml = strcmp(test->option, "yaml") == 0};
    char path[100];
    bool is_tree = strstr(test->option, "tree"), is_file = !is_tree && strchr(test->option, '.');
    const char *named = strstr(test->option, "folder") ? folder : path;
    struct loader_paths paths = {0};
    *(strstr(test->option, "site") ? &paths.sites : &paths.fixtures) = (struct strings){&named, 1};
    snprintf(path, sizeof path, "%s/%.*s", folder, (int)strcspn(test->option, " "), test->option);
    if (is_file)
        save(path, test->input);
    if (is_tree)
        save_tree(test->input);
    bool ok = is_file || is_tree ? loader_read_all(&options, paths)
                                 : loader_read_text(&options, test->input, "t");
    assert_int_equal(nftw(folder, remove_within_folder, 8, FTW_DEPTH | FTW_PHYS), 0);
    assert_int_equal(ok, diag.count == 0);
    assert_int_equal(diag.depth, 0);
    if (diag.cause == CAUSE_TOO_LARGE)
        fputs("(too large)", test->out);
}

static void fixtures(const struct test_case *test) { load(test, print_fixture); }
static void ids(const struct test_case *test) { load(test, print_id); }
static void chains(const struct test_case *test) { load(test, print_chain); }

static const struct case_kind kinds[] = {
    CASE_KIND(fixtures), CASE_KIND(ids), CASE_KIND(chains), {0}};

static void each_kind_of_fixture(void **state) { run_cases("fixtures.txt", kinds); }
static void each_form_of_file(void **state) { run_cases("fixture_files.txt", kinds); }
static void fixtures_as_yaml(void **state) { run_cases("yaml.txt", kinds); }
static void fixtures_from_har_files(void **state) { run_cases("har.txt", kinds); }
static void folders_and_mirrors(void **state) { run_cases("folders.txt", kinds); }
static void the_limits_of_size(void **state) { run_cases("large_fixtures.txt", kinds); }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_fixture), cmocka_unit_test(each_form_of_file),
        cmocka_unit_test(fixtures_as_yaml),     cmocka_unit_test(fixtures_from_har_files),
        cmocka_unit_test(folders_and_mirrors),  cmocka_unit_test(the_limits_of_size),
    };
    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
