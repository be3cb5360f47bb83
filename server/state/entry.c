#include "server/state/entry.h"

#include "server/fixtures/crawler_reader.h"
#include "server/fixtures/job_reader.h"
#include "server/fixtures/task_reader.h"
#include "server/state/packed_fixture.h"
#include "util/text/url.h"

#include <stdlib.h>

/* Up to these, a reply takes a millisecond or two. */
enum { QUICK_REPLY_BYTES = 64 * 1024, QUICK_URL_BYTES = 4096 };

static size_t size_of_text(const char *text) { return text ? strlen(text) + 1 : 0; }

/* Takes the next `size` bytes of an entry's allocation. */
static void *carve(char **rest, size_t size) {
    void *start = *rest;
    *rest += size;
    return start;
}

static const char *carve_text(char **rest, const char *text) {
    size_t size = size_of_text(text);
    return text ? memcpy(carve(rest, size), text, size) : NULL;
}

/* Of a part that only one kind has. */
static size_t part_size(const struct fixture *fixture, enum fixture_kind kind, size_t size) {
    return fixture->kind == kind && !fixture->removed ? size : 0;
}

/* One allocation, with all but the content. `match_url` may be NULL. */
static struct entry *allocate(const struct fixture *fixture, const char *match_url,
                              struct diagnostics *diag) {
    size_t plans_size = fixture->step_count * sizeof(struct step_plan);
    size_t keys_size = fixture->step_count * sizeof(struct step_keys);
    size_t glob_size = part_size(fixture, KIND_MATCH, sizeof(struct indexed_glob));
    size_t page_size = part_size(fixture, KIND_PAGE, sizeof(struct page_entry));
    size_t job_size = part_size(fixture, KIND_JOB, sizeof(struct job_entry));
    size_t crawler_size = part_size(fixture, KIND_CRAWLER, sizeof(struct crawler_entry));
    struct span host = page_size ? url_split(fixture->id).host : (struct span){0};
    const struct lineage *lineage = &fixture->lineage;
    size_t urls_size = size_of_text(fixture->url) + size_of_text(match_url);
    size_t texts_size = size_of_text(fixture->id) + urls_size + size_of_text(lineage->job) +
                        size_of_text(lineage->parent) + host.length + 1;
    struct entry *entry = calloc(1, sizeof *entry + plans_size + keys_size + glob_size + page_size +
                                        job_size + crawler_size + texts_size);
    if (!entry) {
        FAIL_NO_MEMORY(diag);
        return NULL;
    }
    char *rest = (char *)(entry + 1);
    struct step_plan *plans = carve(&rest, plans_size);
    for (size_t i = 0; i < fixture->step_count; i++)
        plans[i] = fixture->steps[i].plan;
    entry->script = (struct script){plans, fixture->step_count, fixture->expect, fixture->scripted};
    entry->step_keys = carve(&rest, keys_size);
    entry->glob = glob_size ? carve(&rest, glob_size) : NULL;
    entry->as_page = page_size ? carve(&rest, page_size) : NULL;
    entry->as_job = job_size ? carve(&rest, job_size) : NULL;
    entry->as_crawler = crawler_size ? carve(&rest, crawler_size) : NULL;
    entry->link.key = carve_text(&rest, fixture->id);
    entry->url = carve_text(&rest, fixture->url);
    entry->match_url = carve_text(&rest, match_url);
    entry->lineage.job = carve_text(&rest, lineage->job);
    entry->lineage.parent = carve_text(&rest, lineage->parent);
    if (entry->as_page) {
        entry->as_page->hosted.link.key = host.length ? memcpy(rest, host.start, host.length) : "";
        entry->as_page->owner = entry;
    }
    entry->kind = fixture->kind;
    entry->is_removed = fixture->removed;
    entry->is_large = urls_size > QUICK_URL_BYTES;
    entry->holders = 1;
    if (entry->glob)
        *entry->glob = (struct indexed_glob){.pattern = entry->link.key, .owner = entry};
    return entry;
}

static bool keep_crawler(struct crawler_entry *out, const struct crawler_parts *parts,
                         struct diagnostics *diag) {
    *out = (struct crawler_entry){batch_new(parts->task, parts->is_stopped), parts->role};
    if (!out->batch)
        return FAIL_NO_MEMORY(diag);
    struct arena *arena = arena_of_owner(out->batch);
    out->role.group = arena_text(arena, parts->role.group);
    if (arena->failed)
        return FAIL_NO_MEMORY(diag);
    return true;
}

static bool read_crawler(struct entry *entry, const char *document, struct diagnostics *diag) {
    struct arena scratch = {0};
    struct crawler_parts parts;
    bool ok = crawler_reader_read_stored(&parts, document, &scratch, diag) &&
              keep_crawler(entry->as_crawler, &parts, diag);
    json_decref(parts.task);
    arena_free(&scratch);
    return ok;
}

static bool read_job(struct entry *entry, const char *document, struct diagnostics *diag) {
    struct arena scratch = {0};
    struct job_parts parts;
    if (job_reader_read_stored(&parts, document, &scratch, diag)) {
        *entry->as_job = (struct job_entry){parts.starts, job_settings_new(parts.config)};
        if (!entry->as_job->settings)
            FAIL_NO_MEMORY(diag);
    }
    json_decref(parts.config);
    arena_free(&scratch);
    return entry->as_job->settings != NULL;
}

/* Keeps in memory what is often needed of a crawler's or a job's document. */
static bool read_document(struct entry *entry, const char *document, struct diagnostics *diag) {
    if (entry->as_crawler)
        return read_crawler(entry, document, diag);
    return !entry->as_job || read_job(entry, document, diag);
}

static bool pack(struct entry *entry, const struct fixture *fixture, struct diagnostics *diag) {
    entry->packed = packed_fixture_new(fixture);
    if (!entry->packed)
        return FAIL_NO_MEMORY(diag);
    if (entry->packed->largest_reply > QUICK_REPLY_BYTES)
        entry->is_large = true;
    return true;
}

/* Gives NULL in place of an entry that could not be completed. */
static struct entry *kept_if(bool is_complete, struct entry *entry) {
    if (is_complete)
        return entry;
    entry_release(entry);
    return NULL;
}

struct entry *entry_new(const struct fixture *fixture, struct diagnostics *diag) {
    struct entry *entry = allocate(fixture, NULL, diag);
    bool ok = entry && pack(entry, fixture, diag) && read_document(entry, fixture->document, diag);
    return kept_if(ok, entry);
}

struct entry *entry_new_removal(const struct entry *gone, struct diagnostics *diag) {
    struct fixture removal = {
        .kind = gone->kind, .removed = true, .id = gone->link.key, .expect = NO_EXPECTATION};
    return entry_new(&removal, diag);
}

size_t entry_most_worked_out(const struct entry *started) {
    if (started->source->kind != KIND_MATCH)
        return 0;
    struct attempts_bound bound = started->source->packed->attempts;
    return bound.fixed + bound.per_url_byte * strlen(started->match_url);
}

/* `match_url` is NULL if it is the task's own URL. */
static struct entry *new_copy(struct entry *source, const struct fixture *copy,
                              const char *match_url, struct diagnostics *diag) {
    struct fixture head = {.id = copy->id, .url = copy->url, .lineage = copy->lineage};
    struct entry *entry = allocate(&head, match_url, diag);
    if (!entry)
        return NULL;
    entry->source = entry_hold(source);
    entry->script = source->script;
    if (!match_url)
        entry->match_url = entry->url;
    if (source->is_large || entry_most_worked_out(entry) > QUICK_REPLY_BYTES)
        entry->is_large = true;
    return entry;
}

struct entry *entry_new_copy(struct entry *original, const struct fixture *copy,
                             struct diagnostics *diag) {
    if (!original->source)
        return new_copy(original, copy, NULL, diag);
    bool is_of_match = original->source->kind == KIND_MATCH;
    return new_copy(original->source, copy, is_of_match ? original->match_url : NULL, diag);
}

/* A Match or a Route. */
static struct entry *entry_of_document(const struct fixture_row *row, struct diagnostics *diag) {
    struct arena scratch = {0};
    struct fixture fixture;
    struct entry *entry = NULL;
    if (task_reader_read_stored(&fixture, row->fixture.kind, row->fixture.document, &scratch, diag))
        entry = entry_new(&fixture, diag);
    arena_free(&scratch);
    return entry;
}

/* Any other kind, whose content stays in the database. */
static struct entry *refer_to_row(const struct fixture_row *row, struct diagnostics *diag) {
    struct entry *entry = allocate(&row->fixture, NULL, diag);
    if (!entry)
        return NULL;
    for (size_t i = 0; i < row->fixture.step_count; i++)
        entry->step_keys[i] = row->step_keys[i];
    if (row->largest_reply > QUICK_REPLY_BYTES)
        entry->is_large = true;
    return kept_if(read_document(entry, row->fixture.document, diag), entry);
}

struct entry *entry_from_row(const struct fixture_row *row, struct store *store,
                             struct entry *source, struct diagnostics *diag) {
    struct entry *entry;
    bool is_download = source && source->kind == KIND_PAGE;
    if (source && !is_download)
        entry = new_copy(source, &row->fixture, row->match_url, diag);
    else if (entry_stays_packed(row->fixture.kind) && !row->fixture.removed)
        entry = entry_of_document(row, diag);
    else
        entry = refer_to_row(row, diag);
    if (entry) {
        entry->store = store;
        entry->key = row->key;
        entry->is_from_earlier_run = true;
    }
    if (entry && is_download)
        entry->page = (struct content_place){entry_hold(source), (size_t)row->page_response};
    return entry;
}

struct entry *entry_hold(struct entry *entry) {
    entry->holders++;
    return entry;
}

void entry_release(struct entry *entry) {
    if (!entry || --entry->holders > 0)
        return;
    cache_forget(&entry->replies);
    cache_forget(&entry->parsed_pages);
    entry_release(entry->source);
    entry_release(entry->page.entry);
    if (entry->as_job)
        job_settings_free(entry->as_job->settings);
    if (entry->as_crawler)
        batch_free(entry->as_crawler->batch);
    free(entry->packed);
    free(entry);
}
