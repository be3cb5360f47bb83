/* Entries and their rows, in a private store and in a file. */
#include "tests/support/testing.h"

#include "db/store_internal.h"
#include "server/state/layer.h"

#include <sys/stat.h>
#include <unistd.h>

enum { MOST_STEPS = 3000 };

struct scene {
    char path[32];
    struct store *store, *private_store;
    struct diagnostics diag;
    struct arena arena;
    int visited;
};

static int open_private(void **state) {
    struct scene *scene = *state = calloc(1, sizeof *scene);
    assert_true(store_open(&scene->private_store, NULL, STORE_PRIVATE, &scene->diag));
    scene->store = scene->private_store;
    return 0;
}

static int open_file(void **state) {
    open_private(state);
    struct scene *scene = *state;
    snprintf(scene->path, sizeof scene->path, "/tmp/wdsmock-XXXXXX");
    close(mkstemp(scene->path));
    return !store_open(&scene->store, scene->path, STORE_SERVE, &scene->diag);
}

static int close_all(void **state) {
    struct scene *scene = *state;
    if (scene->store != scene->private_store)
        store_close(scene->store, &scene->diag);
    store_close(scene->private_store, &scene->diag);
    unlink(scene->path);
    arena_free(&scene->arena);
    free(scene);
    return 0;
}

static int64_t number_of(struct scene *scene, const char *sql) {
    sqlite3_stmt *query;
    assert_int_equal(sqlite3_prepare_v2(scene->store->writer.sqlite, sql, -1, &query, NULL), 0);
    assert_int_equal(sqlite3_step(query), SQLITE_ROW);
    int64_t number = sqlite3_column_int64(query, 0);
    sqlite3_finalize(query);
    return number;
}

/* `rows` is a table or view, with any WHERE clause. */
static int64_t count(struct scene *scene, const char *rows) {
    return number_of(scene, arena_format(&scene->arena, "SELECT count(*) FROM %s", rows));
}

static struct store_change change_of(struct scene *scene, const char *tenant) {
    return (struct store_change){scene->store, tenant, &scene->diag};
}

/* A task of 1 + step_count rows, whose every step has this body. */
static struct entry *put(struct store_change *change, const char *id, size_t step_count,
                         const char *body) {
    static struct step steps[MOST_STEPS];
    for (size_t i = 0; i < step_count; i++)
        steps[i] = (struct step){{STEP_HTTP, .http_code = 200, .polls = 1}, .body = body};
    struct fixture task = {.id = id, .url = "u", .steps = steps, .step_count = step_count};
    struct entry *entry = entry_new(&task, change->diag);
    assert_true(entry_write(entry, change));
    return entry;
}

static struct entry *add(struct scene *scene, const char *tenant, const char *id,
                         size_t step_count) {
    struct store_change change = change_of(scene, tenant);
    struct entry *entry = put(&change, id, step_count, id);
    assert_true(store_change_end(&change, true));
    return entry;
}

/* A fixture of one row. */
static struct entry *add_removal(struct scene *scene, const char *id) {
    struct store_change change = change_of(scene, "a");
    struct entry *entry = entry_new(&(struct fixture){.id = id, .removed = true}, &scene->diag);
    assert_true(entry_write(entry, &change) && store_change_end(&change, true));
    return entry;
}

static struct entry *add_copy(struct scene *scene, const char *id, struct entry *original) {
    struct store_change change = change_of(scene, "a");
    struct entry *copy =
        entry_new_copy(original, &(struct fixture){.id = id, .url = "u"}, &scene->diag);
    assert_true(entry_write(copy, &change) && store_change_end(&change, true));
    return copy;
}

static void discard(struct scene *scene, struct entry *entry) {
    entry_release(entry);
    store_delete_released(scene->store, 0);
}

static void assert_readable(struct scene *scene, const struct entry *entry, const char *body) {
    struct fixture task;
    assert_true(entry_read_fixture(&task, entry, &scene->arena, &scene->diag));
    for (size_t i = 0; i < task.step_count; i++)
        assert_true(strcmp(task.steps[i].body, body) == 0);
}

static void a_held_entry_outlives_its_replacement_removal_and_reset(void **state) {
    struct scene *scene = *state;
    struct entry *held[] = {add(scene, "a", "replaced", 1), add(scene, "a", "removed", 1),
                            add(scene, "b", "reset", 1)};
    struct entry *later[] = {add(scene, "a", "replaced", 1), NULL};
    struct entry *unheld = add(scene, "b", "unheld", 1);
    assert_true(store_remove_fixture(scene->store, "a", KIND_TASK, "removed", &scene->diag));
    assert_true(store_remove_tenant(scene->store, "b", &scene->diag));
    later[1] = add(scene, "b", "reset", 1);
    discard(scene, unheld);
    for (size_t i = 0; i < COUNT_OF(held); i++) {
        assert_int_equal(count(scene, "tasks"), 2);
        assert_int_equal(count(scene, "fixtures"), 5 - i);
        assert_int_equal(count(scene, "hidden_ranges"), 1);
        assert_readable(scene, held[i], held[i]->link.key);
        discard(scene, held[i]);
    }
    assert_int_equal(count(scene, "hidden_ranges"), 0);
    assert_int_equal(count(scene, "steps"), 2);
    entry_release(later[0]);
    entry_release(later[1]);
}

static void deleting_takes_every_row_of_a_fixture_and_none_beside_it(void **state) {
    struct scene *scene = *state;
    const size_t step_counts[] = {1, 510, 511, 512, 1023, 1024};
    for (size_t i = 0; i < COUNT_OF(step_counts); i++) {
        struct entry *before = add(scene, "a", "before", 1);
        struct entry *doomed = add(scene, "a", "doomed", step_counts[i]);
        struct entry *after = add(scene, "a", "after", 1);
        discard(scene, doomed);
        assert_int_equal(count(scene, "tasks"), 2);
        assert_int_equal(count(scene, "fixtures"), 2);
        assert_int_equal(count(scene, "steps"), 2);
        entry_release(i % 2 ? before : after);
        discard(scene, i % 2 ? after : before);
        assert_int_equal(count(scene, "fixtures") + count(scene, "steps"), 0);
    }
}

static void ranges_are_joined_only_if_they_touch(void **state) {
    struct scene *scene = *state;
    for (size_t first = 0; first < 2; first++) {
        struct entry *ends[2] = {add(scene, "a", "first", 1)};
        struct entry *one_row = add_removal(scene, "between");
        ends[1] = add(scene, "a", "last", 1);
        entry_release(ends[first]);
        discard(scene, ends[1 - first]);
        assert_int_equal(count(scene, "fixtures"), 1);
        discard(scene, one_row);
    }
}

static void a_small_change_does_not_delete_for_a_large_one(void **state) {
    struct scene *scene = *state;
    int64_t before_large = store_count_released(scene->store);
    entry_release(add(scene, "a", "large", MOST_STEPS));
    store_delete_released(scene->store, store_count_released(scene->store));
    assert_between(count(scene, "steps"), 1, MOST_STEPS - 1);
    assert_int_equal(count(scene, "fixtures WHERE retired"), 1); /* since it is no longer whole */
    entry_release(add(scene, "a", "large", MOST_STEPS));
    store_delete_released(scene->store, before_large);
    assert_int_equal(count(scene, "fixtures"), 0);
}

static void a_source_stays_while_a_row_refers_to_it(void **state) {
    struct scene *scene = *state;
    struct entry *before = add(scene, "a", "before", 1);
    struct entry *source = add(scene, "a", "source", 2);
    struct entry *after = add(scene, "a", "after", 1);
    struct entry *copy = add_copy(scene, "copy", source);
    entry_release(before);
    store_release(scene->store, source->keys);
    discard(scene, after);
    assert_int_equal(count(scene, "fixtures"), 2);
    assert_int_equal(count(scene, "tasks"), 1);
    assert_int_equal(count(scene, "steps"), 2);
    entry_release(source);
    discard(scene, copy);
    assert_int_equal(count(scene, "fixtures") + count(scene, "steps"), 0);
}

static void a_private_source_is_in_the_file_once_and_only_while_it_is_needed(void **state) {
    struct scene *scene = *state;
    struct store_change loading = {scene->private_store, BASE_SET, &scene->diag};
    struct entry *source = put(&loading, "source", 1, "private");
    assert_true(store_change_end(&loading, true));
    for (int round = 0; round < 2; round++) {
        struct entry *copies[] = {add_copy(scene, "1", source), add_copy(scene, "2", source)};
        for (size_t i = 0; i < COUNT_OF(copies); i++) {
            assert_int_equal(count(scene, "fixtures WHERE retired"), 1);
            assert_int_equal(count(scene, "tasks WHERE source IN (SELECT task FROM steps)"), 2 - i);
            discard(scene, copies[i]);
        }
        assert_int_equal(count(scene, "fixtures") + count(scene, "steps"), 0);
    }
    assert_readable(scene, source, "private");
    entry_release(source);
}

static void another_writer_commits_a_paused_change_without_showing_it(void **state) {
    struct scene *scene = *state;
    for (int keeps = 0; keeps < 2; keeps++) {
        struct entry *earlier = add_removal(scene, "earlier");
        struct store_change paused = change_of(scene, "a");
        struct entry *first = put(&paused, "first", 1, "first");
        struct entry *other = add(scene, "b", "other", 1);
        assert_int_equal(count(scene, "tasks"), 2);
        struct entry *second = put(&paused, "second", 1, "second");
        assert_int_equal(store_change_end(&paused, keeps), keeps);
        assert_int_equal(count(scene, "tasks"), keeps ? 4 : 2);
        if (keeps)
            assert_readable(scene, first, "first");
        entry_release(earlier);
        entry_release(first);
        entry_release(second);
        discard(scene, other);
        assert_int_equal(count(scene, "fixtures") + count(scene, "hidden_ranges"), 0);
    }
}

static int refuse_once(void *has_refused) { return ++*(int *)has_refused == 1; }

static void a_paused_change_fails_if_its_commit_by_another_writer_did(void **state) {
    struct scene *scene = *state;
    struct store_change paused = change_of(scene, "a");
    struct entry *lost = put(&paused, "lost", 1, "lost");
    int commits = 0;
    sqlite3_commit_hook(scene->store->writer.sqlite, refuse_once, &commits);
    struct entry *other = add(scene, "b", "other", 1);
    sqlite3_commit_hook(scene->store->writer.sqlite, NULL, NULL);
    assert_int_equal(scene->diag.count, 0);
    assert_false(store_change_end(&paused, true));
    assert_int_equal(scene->diag.cause, CAUSE_STORAGE);
    discard(scene, lost);
    assert_int_equal(count(scene, "tasks"), 1);
    entry_release(other);
}

static void a_read_does_not_wait_for_a_write_and_sees_the_last_commit(void **state) {
    struct scene *scene = *state;
    struct entry *old = add(scene, "a", "old", 1);
    assert_readable(scene, old, "old");
    struct store_change change = change_of(scene, "b");
    struct entry *new = put(&change, "new", 1, "new");
    assert_true(store_change_resume(&change));
    assert_readable(scene, old, "old");
    assert_true(store_change_end(&change, true));
    assert_readable(scene, new, "new");
    entry_release(old);
    entry_release(new);
}

static void a_reader_keeps_the_log_from_being_emptied(void **state) {
    struct scene *scene = *state;
    struct entry *entry = add(scene, "a", "t", 500);
    struct store_reader reader = {0};
    assert_true(store_connect_reader(scene->store, &reader,
                                     private_files_uri(scene->store->private_files), &scene->diag));
    sqlite3 *db = reader.db.sqlite;
    assert_int_equal(sqlite3_exec(db, "BEGIN; SELECT * FROM fixtures", NULL, NULL, NULL), 0);
    discard(scene, entry);
    assert_int_equal(db_checkpoint_at_once(&scene->store->writer), SQLITE_BUSY);
    db_close(&reader.db);
    assert_int_equal(db_checkpoint_at_once(&scene->store->writer), SQLITE_OK);
    assert_int_equal(count(scene, "steps"), 0);
}

static void a_large_private_database_is_sound_and_shrinks_again(void **state) {
    struct scene *scene = *state;
    enum { BODY_BYTES = 3000001, TASKS = 6 };
    struct entry *tasks[TASKS];
    char *bodies[TASKS];
    for (int i = 0; i < TASKS; i++) {
        bodies[i] = arena_alloc(&scene->arena, BODY_BYTES + 1);
        for (int at = 0; at < BODY_BYTES; at++)
            bodies[i][at] = (char)('0' + (at + i) % 71);
        struct store_change change = change_of(scene, "a");
        tasks[i] = put(&change, "t", 1, bodies[i]);
        assert_true(store_change_end(&change, true));
    }
    for (int i = 0; i < TASKS; i++) {
        assert_readable(scene, tasks[i], bodies[i]);
        discard(scene, tasks[i]);
        assert_int_equal(db_checkpoint_at_once(&scene->store->writer), SQLITE_OK);
    }
    assert_int_equal(count(scene, "pragma_integrity_check WHERE integrity_check = 'ok'"), 1);
    assert_between(number_of(scene, "PRAGMA page_count"), 1, 20);
}

/* In memory, and in the temporary file. */
static void a_private_file_keeps_its_last_byte_at_the_edge_of_a_chunk(void **state) {
    struct private_files *files = private_files_new();
    sqlite3_vfs *vfs = sqlite3_vfs_find(strchr(private_files_uri(files), '=') + 1);
    sqlite3_file *file = malloc(vfs->szOsFile);
    assert_int_equal(vfs->xOpen(vfs, "", file, SQLITE_OPEN_MAIN_DB, NULL), SQLITE_OK);
    const sqlite3_io_methods *io = file->pMethods;
    for (int64_t edge = 7 * MIB; edge <= (int64_t)(9 * MIB); edge += MIB) {
        char got[3] = "";
        assert_int_equal(io->xWrite(file, "abc", 3, edge - 1), SQLITE_OK);
        assert_int_equal(io->xTruncate(file, edge + 1), SQLITE_OK);
        assert_int_equal(io->xRead(file, got, 2, edge - 1), SQLITE_OK);
        assert_string_equal(got, "ab");
        assert_int_equal(io->xRead(file, got, 2, edge), SQLITE_IOERR_SHORT_READ);
    }
    free(file);
    private_files_free(files);
}

static void a_task_is_large_if_its_url_is(void **state) {
    static char url[4097];
    memset(url, 'x', sizeof url - 1);
    for (int shorter = 0; shorter < 2; shorter++) {
        struct entry *task = entry_new(&(struct fixture){.id = "t", .url = url + shorter}, NULL);
        assert_int_equal(task->is_large, !shorter);
        entry_release(task);
    }
}

static void a_host_is_listed_until_its_last_page_goes(void **state) {
    static const char *const urls[] = {"http://h/0", "http://h/1", "http://h/2"};
    enum { COUNT = COUNT_OF(urls) };
    for (int first_to_go = 0; first_to_go < COUNT; first_to_go++) {
        struct layer layer = {0};
        for (int i = 0; i < COUNT; i++)
            layer_put(&layer, entry_new(&(struct fixture){KIND_PAGE, .id = urls[i]}, NULL));
        for (int i = 0; i < COUNT; i++) {
            struct entry *page = layer_find(&layer, KIND_PAGE, urls[(first_to_go + i) % COUNT]);
            assert_int_equal(layer.hosts.count, 1);
            layer_remove(&layer, page);
            entry_release(page);
        }
        assert_null(map_find(&layer.hosts, "h"));
        layer_free(&layer);
    }
}

/* Each kind of field counts, since a large reply must be made on a worker. */
static void an_entry_is_large_if_any_part_of_a_reply_is(void **state) {
    enum { LARGE = 64 * 1024 };
    static char text[LARGE + 1];
    memset(text, 'x', LARGE);
    const char *values[] = {"", text};
    const wds_http_header *header = &(wds_http_header){.name = "H", .values = {values, 2}};
    const wds_download_info *attempt = &(wds_download_info){.response_headers = {&header, 1}};
    struct step steps[] = {{.content = text, .description = text},
                           {.body = text},
                           {.xml_body = text},
                           {.headers = {&header, 1}},
                           {.status.extra = text},
                           {.status.result = attempt},
                           {.status.intermed_results = {&attempt, 1}},
                           {.short_form = {&attempt, 1}}};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        struct step script[] = {{.body = "small"}, steps[i]};
        struct entry *entry =
            entry_new(&(struct fixture){.id = "t", .steps = script, .step_count = 2}, NULL);
        assert_int_equal(entry->is_large, i > 0);
        assert_between(entry->size, LARGE, LARGE + 1024);
        entry_release(entry);
    }
}

static bool note_if_large(void *state, const struct fixture_row *row) {
    struct scene *scene = state;
    struct entry *entry = entry_from_row(row, scene->store, NULL, &scene->diag);
    assert_int_equal(entry->is_large, strcmp(row->fixture.id, "large") == 0);
    assert_true(entry->is_from_earlier_run);
    scene->visited++;
    entry_release(entry);
    return true;
}

static void a_large_task_is_still_large_when_it_comes_from_its_rows(void **state) {
    struct scene *scene = *state;
    static char body[64 * 1024 + 2];
    memset(body, 'x', sizeof body - 1);
    struct store_change change = change_of(scene, "a");
    entry_release(put(&change, "large", 2, body));
    entry_release(put(&change, "small", 2, body + 1));
    assert_true(store_change_end(&change, true));
    assert_true(store_each_fixture(scene->store, note_if_large, scene, &scene->diag));
    assert_int_equal(scene->visited, 2);
}

static void a_file_that_has_just_changed_is_too_recent_to_trust(void **state) {
    const char *path = ((struct scene *)*state)->path;
    struct loader_paths paths = {.fixtures = {&path, 1}};
    bool was_too_recent = false;
    for (int try = 0; try < 1000 && !was_too_recent; try++) {
        assert_int_equal(chmod(path, 0600), 0);
        was_too_recent = loader_fingerprint(paths).is_too_recent;
    }
    assert_true(was_too_recent);
    paths.fixtures.items = (const char *[]){"fixtures/builtin"};
    assert_false(loader_fingerprint(paths).is_too_recent);
}

#define PRIVATE_TEST(test) cmocka_unit_test_setup_teardown(test, open_private, close_all)
#define FILE_TEST(test) cmocka_unit_test_setup_teardown(test, open_file, close_all)

int main(void) {
    const struct CMUnitTest tests[] = {
        PRIVATE_TEST(a_held_entry_outlives_its_replacement_removal_and_reset),
        FILE_TEST(a_held_entry_outlives_its_replacement_removal_and_reset),
        PRIVATE_TEST(deleting_takes_every_row_of_a_fixture_and_none_beside_it),
        PRIVATE_TEST(ranges_are_joined_only_if_they_touch),
        PRIVATE_TEST(a_small_change_does_not_delete_for_a_large_one),
        PRIVATE_TEST(a_source_stays_while_a_row_refers_to_it),
        FILE_TEST(a_private_source_is_in_the_file_once_and_only_while_it_is_needed),
        PRIVATE_TEST(another_writer_commits_a_paused_change_without_showing_it),
        PRIVATE_TEST(a_paused_change_fails_if_its_commit_by_another_writer_did),
        PRIVATE_TEST(a_read_does_not_wait_for_a_write_and_sees_the_last_commit),
        FILE_TEST(a_read_does_not_wait_for_a_write_and_sees_the_last_commit),
        PRIVATE_TEST(a_reader_keeps_the_log_from_being_emptied),
        PRIVATE_TEST(a_large_private_database_is_sound_and_shrinks_again),
        cmocka_unit_test(a_host_is_listed_until_its_last_page_goes),
        cmocka_unit_test(an_entry_is_large_if_any_part_of_a_reply_is),
        PRIVATE_TEST(a_large_task_is_still_large_when_it_comes_from_its_rows),
        FILE_TEST(a_file_that_has_just_changed_is_too_recent_to_trust),
        cmocka_unit_test(a_private_file_keeps_its_last_byte_at_the_edge_of_a_chunk),
        cmocka_unit_test(a_task_is_large_if_its_url_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
