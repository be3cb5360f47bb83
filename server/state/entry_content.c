#include "server/state/entry.h"

#include "server/fixtures/page_reader.h"
#include "server/fixtures/writer.h"
#include "server/rules/attempts.h"
#include "server/state/packed_fixture.h"
#include "server/web/page.h"

#include <stdlib.h>

enum { ROW_BYTES = 128 };

/* The entry that has the steps. */
static const struct entry *origin_of(const struct entry *entry) {
    return entry->source ? entry->source : entry;
}

/* As it was loaded: a Match's Attempts are not worked out. */
static bool read_step(struct step *out, const struct entry *origin, size_t index,
                      enum step_extent extent, struct arena *arena, struct diagnostics *diag) {
    *out = (struct step){.plan = origin->script.steps[index]};
    out->status.state = out->plan.state;
    if (origin->packed) {
        if (!packed_fixture_read_step(origin->packed, index, out, arena))
            return FAIL_NO_MEMORY(diag);
        return true;
    }
    struct step_request request = {
        .keys = origin->step_keys[index], .extent = extent, .is_large = origin->is_large};
    return store_read_step(origin->store, request, out, arena, diag);
}

bool entry_read_match_step(struct step *out, const struct entry *match, size_t step,
                           const char *url, struct arena *arena, struct diagnostics *diag) {
    struct fixture only_step = {.steps = out, .step_count = 1};
    return read_step(out, match, step, WHOLE_STEP, arena, diag) &&
           attempts_work_out(&only_step, url, arena, diag);
}

bool entry_read_reply(struct step *out, const struct entry *entry, size_t step, struct arena *arena,
                      struct diagnostics *diag) {
    const struct entry *origin = origin_of(entry);
    bool ok;
    if (origin->kind == KIND_MATCH)
        ok = entry_read_match_step(out, origin, step, entry->match_url, arena, diag);
    else
        ok = read_step(out, origin, step, STEP_REPLY, arena, diag);
    out->status.url = entry->url;
    return ok;
}

bool entry_read_last_status(wds_status *out, const struct entry *task, struct arena *arena,
                            struct diagnostics *diag) {
    const struct step_plan *last = script_last_status(&task->script);
    struct step step = {0};
    bool ok =
        !last || entry_read_reply(&step, task, (size_t)(last - task->script.steps), arena, diag);
    *out = step.status;
    return ok;
}

/* All but the steps and the texts. */
static struct fixture fixture_head(const struct entry *entry) {
    return (struct fixture){.kind = entry->kind,
                            .removed = entry->is_removed,
                            .scripted = entry->script.has_steps_key,
                            .id = entry->link.key,
                            .url = entry->url,
                            .lineage = entry->lineage,
                            .expect = entry->script.expect};
}

static bool read_as_loaded(struct fixture *out, const struct entry *origin, struct arena *arena,
                           struct diagnostics *diag) {
    *out = fixture_head(origin);
    out->step_count = origin->script.step_count;
    out->steps = arena_array(arena, out->step_count, sizeof *out->steps);
    if (!out->steps)
        return FAIL_NO_MEMORY(diag);
    for (size_t i = 0; i < out->step_count; i++)
        if (!read_step(&out->steps[i], origin, i, WHOLE_STEP, arena, diag))
            return false;
    if (!origin->packed)
        return store_read_texts(origin->store, origin->key, out, arena, diag);
    packed_fixture_read_texts(origin->packed, out);
    return true;
}

static bool read_spooled_page(struct fixture *out, const struct entry *page, struct arena *arena,
                              struct diagnostics *diag) {
    struct packed_fixture *packed = arena_alloc(arena, page->as_page->spooled.size);
    if (!packed)
        return FAIL_NO_MEMORY(diag);
    struct entry in_memory = {
        .link.key = page->link.key, .kind = KIND_PAGE, .script = page->script, .packed = packed};
    return spool_get(packed, &page->as_page->spooled, diag) &&
           read_as_loaded(out, &in_memory, arena, diag);
}

static bool read_stored_page(struct fixture *out, const struct entry *page, struct arena *arena,
                             struct diagnostics *diag) {
    struct fixture row = fixture_head(page);
    struct diagnostics failure = {0};
    if (!store_read_texts(page->store, page->key, &row, arena, diag))
        return false;
    if (page_reader_read_stored(out, row.document, arena, &failure))
        return true;
    if (failure.cause == CAUSE_MEMORY)
        return FAIL_NO_MEMORY(diag);
    return FAIL_AS(diag, CAUSE_STORAGE, "the database is damaged: the page %.200s: %s",
                   page->link.key, failure.first);
}

/* Any entry but a copy, without the page of a download. */
static bool read_own(struct fixture *out, const struct entry *entry, struct arena *arena,
                     struct diagnostics *diag) {
    if (!entry->as_page || entry->packed)
        return read_as_loaded(out, entry, arena, diag);
    if (entry->store)
        return read_stored_page(out, entry, arena, diag);
    return read_spooled_page(out, entry, arena, diag);
}

struct content_place entry_find_content(struct entry *entry, size_t step) {
    struct entry *origin = entry->source ? entry->source : entry;
    return origin->page.entry ? origin->page : (struct content_place){origin, step};
}

bool entry_read_content(const char **out, struct content_place place, struct arena *arena,
                        struct diagnostics *diag) {
    struct fixture page;
    struct step step;
    *out = NULL;
    if (!place.entry->as_page) {
        if (!read_step(&step, place.entry, place.step, STEP_TEXTS, arena, diag))
            return false;
        *out = step.content;
        return true;
    }
    if (!read_own(&page, place.entry, arena, diag))
        return false;
    if (place.step < page.step_count)
        *out = page_content(&page, place.step);
    return true;
}

bool entry_read_fixture(struct fixture *out, const struct entry *entry, struct arena *arena,
                        struct diagnostics *diag) {
    const struct entry *origin = origin_of(entry);
    if (!read_own(out, origin, arena, diag))
        return false;
    if (origin->page.entry &&
        !entry_read_content(&out->steps[out->step_count - 1].content, origin->page, arena, diag))
        return false;
    if (!entry->source)
        return true;
    if (out->kind == KIND_MATCH && !attempts_work_out(out, entry->match_url, arena, diag))
        return false;
    out->kind = KIND_TASK;
    out->id = entry->link.key;
    out->url = entry->url;
    out->lineage = entry->lineage;
    out->document = NULL;
    return true;
}

void entry_spool_page(struct entry *page, struct spool *spool, const struct entry *earlier) {
    size_t size = page->packed->size;
    if (earlier && spool_holds(&earlier->as_page->spooled, page->packed, size))
        page->as_page->spooled = earlier->as_page->spooled;
    else if (!spool_put(&page->as_page->spooled, spool, page->packed, size))
        return;
    free(page->packed);
    page->packed = NULL;
}

static bool is_same_text(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool has_same_content(const struct entry *a, const struct entry *b) {
    if (a->packed && b->packed)
        return a->packed->size == b->packed->size &&
               memcmp(a->packed, b->packed, a->packed->size) == 0;
    return !a->packed && !b->packed && a->as_page->spooled.offset == b->as_page->spooled.offset;
}

bool entry_is_same(const struct entry *a, const struct entry *b) {
    return strcmp(a->link.key, b->link.key) == 0 && is_same_text(a->url, b->url) &&
           is_same_text(a->lineage.job, b->lineage.job) &&
           is_same_text(a->lineage.parent, b->lineage.parent) &&
           script_is_same(&a->script, &b->script) && has_same_content(a, b);
}

size_t entry_size(const struct entry *entry) {
    const char *texts[] = {entry->link.key, entry->url, entry->lineage.job, entry->lineage.parent};
    size_t size = ROW_BYTES;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        size += span_of(texts[i]).length;
    if (entry->packed)
        size += entry->packed->size + entry->script.step_count * ROW_BYTES;
    return size;
}

static bool ensure_source_row(struct entry *source, struct store_change *change);

/* Fills in row->fixture from an entry that is not in the database yet, and puts the row. */
static bool put_content(struct entry *entry, struct fixture_row *row, struct store_change *change) {
    if (entry->page.entry) {
        if (!ensure_source_row(entry->page.entry, change))
            return false;
        row->source_key = entry->page.entry->key;
        row->page_response = (int32_t)entry->page.step;
    }
    struct arena scratch = {0};
    bool ok = read_own(&row->fixture, entry, &scratch, change->diag);
    if (ok && entry->as_page) {
        row->fixture.document = fixture_write_document(&row->fixture, &scratch, change->diag);
        ok = row->fixture.document != NULL;
    }
    if (ok)
        ok = store_change_put(change, row);
    arena_free(&scratch);
    if (ok)
        entry->key = row->key;
    return ok;
}

/* What is built in, or from --fixtures or --site, may be absent after a restart. So the database
 * gets a hidden copy of it, which is deleted when no started task refers to it any more. */
static bool ensure_source_row(struct entry *source, struct store_change *change) {
    bool has_row = source->store != NULL;
    if (!has_row && source->key && !store_change_has_key(change, source->key, &has_row))
        return false;
    if (has_row)
        return true;
    struct fixture_row row = {.tenant = BASE_SET, .is_retired = true};
    return put_content(source, &row, change);
}

static bool put_copy(struct entry *entry, struct store_change *change) {
    if (!ensure_source_row(entry->source, change))
        return false;
    struct fixture_row row = {.fixture = fixture_head(entry),
                              .tenant = change->tenant,
                              .source_key = entry->source->key,
                              .match_url =
                                  entry->match_url == entry->url ? NULL : entry->match_url};
    if (!store_change_put(change, &row))
        return false;
    entry->key = row.key;
    return true;
}

bool entry_write(struct entry *entry, struct store_change *change) {
    struct fixture_row row = {.tenant = change->tenant, .step_keys = entry->step_keys};
    bool ok = entry->source ? put_copy(entry, change) : put_content(entry, &row, change);
    if (!ok)
        return false;
    entry->store = change->store;
    if (!entry_stays_packed(entry->kind)) {
        free(entry->packed);
        entry->packed = NULL;
    }
    return true;
}
