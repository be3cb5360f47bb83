#include "server/state/entry.h"

#include "server/fixtures/crawler_reader.h"
#include "server/fixtures/task_reader.h"
#include "server/state/packed_fixture.h"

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

/* One allocation, with all but the content. `match_url` may be NULL. */
static struct entry *allocate(const struct fixture *fixture, const char *match_url,
                              struct diagnostics *diag) {
    size_t plans_size = fixture->step_count * sizeof(struct step_plan);
    size_t keys_size = fixture->step_count * sizeof(struct step_keys);
    size_t glob_size = fixture->kind == KIND_MATCH ? sizeof(struct indexed_glob) : 0;
    size_t urls_size = size_of_text(fixture->url) + size_of_text(match_url);
    struct entry *entry = calloc(1, sizeof *entry + plans_size + keys_size + glob_size +
                                        size_of_text(fixture->id) + urls_size);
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
    entry->link.key = carve_text(&rest, fixture->id);
    entry->url = carve_text(&rest, fixture->url);
    entry->match_url = carve_text(&rest, match_url);
    entry->kind = fixture->kind;
    entry->is_removed = fixture->removed;
    entry->is_large = urls_size > QUICK_URL_BYTES;
    entry->holders = 1;
    if (entry->glob)
        *entry->glob = (struct indexed_glob){.pattern = entry->link.key, .owner = entry};
    return entry;
}

static bool read_batch(struct entry *entry, const char *document, struct diagnostics *diag) {
    struct arena scratch = {0};
    struct crawler_parts parts;
    if (crawler_reader_read_stored(&parts, document, &scratch, diag)) {
        entry->batch = batch_new(parts.task, parts.is_stopped);
        if (!entry->batch)
            FAIL_NO_MEMORY(diag);
    }
    json_decref(parts.task);
    arena_free(&scratch);
    return entry->batch != NULL;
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
    bool ok = entry && pack(entry, fixture, diag);
    if (ok && fixture->kind == KIND_CRAWLER)
        ok = read_batch(entry, fixture->document, diag);
    return kept_if(ok, entry);
}

size_t entry_most_worked_out(const struct entry *started) {
    if (started->source->kind != KIND_MATCH)
        return 0;
    struct attempts_bound bound = started->source->packed->attempts;
    return bound.fixed + bound.per_url_byte * strlen(started->match_url);
}

/* `match_url` is NULL if it is the task's own URL. */
static struct entry *new_started_task(struct entry *source, const char *id, const char *url,
                                      const char *match_url, struct diagnostics *diag) {
    struct entry *entry = allocate(&(struct fixture){.id = id, .url = url}, match_url, diag);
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

struct entry *entry_new_copy(struct entry *original, const char *id, const char *url,
                             struct diagnostics *diag) {
    if (!original->source)
        return new_started_task(original, id, url, NULL, diag);
    bool is_of_match = original->source->kind == KIND_MATCH;
    return new_started_task(original->source, id, url, is_of_match ? original->match_url : NULL,
                            diag);
}

static struct entry *match_from_row(const struct fixture_row *row, struct diagnostics *diag) {
    struct arena scratch = {0};
    struct fixture match;
    struct entry *entry = NULL;
    if (task_reader_read_stored_match(&match, row->fixture.document, &scratch, diag))
        entry = entry_new(&match, diag);
    arena_free(&scratch);
    return entry;
}

/* A task or a crawler, whose content stays in the database. */
static struct entry *refer_to_row(const struct fixture_row *row, struct diagnostics *diag) {
    struct entry *entry = allocate(&row->fixture, NULL, diag);
    if (!entry)
        return NULL;
    for (size_t i = 0; i < row->fixture.step_count; i++)
        entry->step_keys[i] = row->step_keys[i];
    if (row->largest_reply > QUICK_REPLY_BYTES)
        entry->is_large = true;
    if (entry->kind != KIND_CRAWLER)
        return entry;
    return kept_if(read_batch(entry, row->fixture.document, diag), entry);
}

struct entry *entry_from_row(const struct fixture_row *row, struct store *store,
                             struct entry *source, struct diagnostics *diag) {
    struct entry *entry;
    if (source)
        entry = new_started_task(source, row->fixture.id, row->fixture.url, row->match_url, diag);
    else if (row->fixture.kind == KIND_MATCH)
        entry = match_from_row(row, diag);
    else
        entry = refer_to_row(row, diag);
    if (entry) {
        entry->store = store;
        entry->key = row->key;
    }
    return entry;
}

struct entry *entry_hold(struct entry *entry) {
    entry->holders++;
    return entry;
}

void entry_release(struct entry *entry) {
    if (!entry || --entry->holders > 0)
        return;
    reply_cache_forget(&entry->replies);
    entry_release(entry->source);
    batch_free(entry->batch);
    free(entry->packed);
    free(entry);
}
