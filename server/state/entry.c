#include "server/state/entry.h"

#include "server/fixtures/readers.h"
#include "server/fixtures/writer.h"
#include "server/rules/attempts.h"
#include "server/web/page.h"
#include "util/text/url.h"

#include <stdlib.h>

/* Up to these, a reply takes a millisecond or two. */
enum { QUICK_REPLY_BYTES = 64 * 1024, QUICK_URL_BYTES = 4096 };

/* A store has only the document of a Match or a Route, which is too slow to parse for each poll. */
struct parsed_script {
    struct fixture fixture;         /* in the arena that this owns, and with no document */
    struct attempts_bound attempts; /* what working out any one step of a Match can add */
};

/* Making entries */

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

static const char *pattern_of(const struct entry *entry) {
    if (entry->kind == KIND_MATCH)
        return entry->link.key;
    return entry->url ? entry->url : "*";
}

/* One allocation, with all but the documents that are parsed. `match_url` may be NULL. */
static struct entry *allocate(const struct fixture *fixture, const char *match_url,
                              struct diagnostics *diag) {
    size_t plans_size = fixture->step_count * sizeof(struct step_plan);
    size_t keys_size = fixture->step_count * sizeof(struct row_keys);
    size_t glob_size = part_size(fixture, KIND_MATCH, sizeof(struct indexed_glob)) +
                       part_size(fixture, KIND_ROUTE, sizeof(struct indexed_glob));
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
        entry->as_page->link.key = host.length ? memcpy(rest, host.start, host.length) : "";
        entry->as_page->owner = entry;
    }
    entry->kind = fixture->kind;
    entry->is_removed = fixture->removed;
    entry->is_large = urls_size > QUICK_URL_BYTES;
    entry->holders = 1;
    if (entry->glob)
        *entry->glob = (struct indexed_glob){.pattern = pattern_of(entry), .owner = entry};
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

/* Gives NULL in place of an entry that could not be completed. */
static struct entry *kept_if(bool is_complete, struct entry *entry) {
    if (is_complete)
        return entry;
    entry_release(entry);
    return NULL;
}

static struct entry *entry_of_script(const struct fixture *given, struct diagnostics *diag) {
    struct parsed_script *parsed = arena_owner_new(sizeof *parsed);
    struct entry *entry = NULL;
    if (!parsed)
        FAIL_NO_MEMORY(diag);
    else if (task_reader_read_stored(&parsed->fixture, given->kind, given->document,
                                     arena_of_owner(parsed), diag))
        entry = allocate(&parsed->fixture, NULL, diag);
    if (!entry) {
        arena_owner_free(parsed);
        return NULL;
    }
    entry->parsed = parsed;
    parsed->fixture.document = NULL;
    for (size_t i = 0; i < parsed->fixture.step_count; i++)
        attempts_raise_bound(&parsed->attempts, &parsed->fixture.steps[i]);
    return entry;
}

/* Any entry but a copy. */
static struct entry *entry_of_fixture(const struct fixture *fixture, struct diagnostics *diag) {
    bool is_script =
        (fixture->kind == KIND_MATCH || fixture->kind == KIND_ROUTE) && !fixture->removed;
    struct entry *entry =
        is_script ? entry_of_script(fixture, diag) : allocate(fixture, NULL, diag);
    if (!entry)
        return NULL;
    const struct step *steps = is_script ? entry->parsed->fixture.steps : fixture->steps;
    for (size_t i = 0; i < entry->script.step_count; i++)
        if (fixture_reply_size(&steps[i]) > QUICK_REPLY_BYTES)
            entry->is_large = true;
    return kept_if(read_document(entry, fixture->document, diag), entry);
}

/* Takes over the hold on `entry`, which is NULL after an error. */
static struct entry *with_unwritten(struct entry *entry, const struct fixture *fixture,
                                    struct diagnostics *diag) {
    if (!entry)
        return NULL;
    entry->size = fixture_size(fixture);
    entry->unwritten = malloc(sizeof *fixture);
    if (entry->unwritten)
        *entry->unwritten = *fixture;
    return kept_if(entry->unwritten || FAIL_NO_MEMORY(diag), entry);
}

struct entry *entry_new(const struct fixture *fixture, struct diagnostics *diag) {
    return with_unwritten(entry_of_fixture(fixture, diag), fixture, diag);
}

struct entry *entry_new_removal(const struct entry *gone, struct diagnostics *diag) {
    struct fixture removal = {
        .kind = gone->kind, .removed = true, .id = gone->link.key, .expect = NO_EXPECTATION};
    return entry_new(&removal, diag);
}

const char *entry_selector_of(const struct entry *route) { return route->parsed->fixture.selector; }

size_t entry_most_worked_out(const struct entry *started) {
    if (started->source->kind != KIND_MATCH)
        return 0;
    struct attempts_bound bound = started->source->parsed->attempts;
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
    entry->size = fixture_size(&head);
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

struct entry *entry_from_row(const struct fixture_row *row, struct store *store,
                             struct entry *source, struct diagnostics *diag) {
    bool is_copy = source && source->kind != KIND_PAGE;
    struct entry *entry = is_copy ? new_copy(source, &row->fixture, row->match_url, diag)
                                  : entry_of_fixture(&row->fixture, diag);
    if (!entry)
        return NULL;
    entry->store = store;
    entry->keys = row->keys;
    entry->is_from_earlier_run = true;
    entry->is_large |= row->largest_reply > QUICK_REPLY_BYTES;
    for (size_t i = 0; !is_copy && !entry->parsed && i < row->fixture.step_count; i++)
        entry->step_keys[i] = row->step_keys[i];
    if (source && !is_copy)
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
    if (entry->store) {
        store_release(entry->store, entry->keys);
        store_release(entry->store, entry->copy_of_source);
    }
    entry_release(entry->source);
    entry_release(entry->page.entry);
    if (entry->as_job)
        job_settings_free(entry->as_job->settings);
    if (entry->as_crawler)
        batch_free(entry->as_crawler->batch);
    arena_owner_free(entry->parsed);
    free(entry->unwritten);
    free(entry);
}

/* Reading */

/* The entry that has the steps. */
static const struct entry *origin_of(const struct entry *entry) {
    return entry->source ? entry->source : entry;
}

/* A poll fills in the dates among a step's headers, so it gets lists of its own. */
static bool copy_headers(wds_header_list *headers, struct arena *arena) {
    const wds_http_header *const *shared = headers->items;
    headers->items = arena_array(arena, headers->count, sizeof(void *));
    wds_http_header *own = arena_array(arena, headers->count, sizeof *own);
    for (size_t i = 0; !arena->failed && i < headers->count; i++) {
        size_t size = shared[i]->values.count * sizeof(char *);
        own[i] = *shared[i];
        if (size)
            own[i].values.items = (void *)arena_copy(arena, (char *)shared[i]->values.items, size);
        headers->items[i] = &own[i];
    }
    return !arena->failed;
}

/* As it was loaded: a Match's Attempts are not worked out. */
static bool read_step(struct step *out, const struct entry *origin, size_t index,
                      enum step_extent extent, struct arena *arena, struct diagnostics *diag) {
    if (origin->parsed) {
        *out = origin->parsed->fixture.steps[index];
        return !out->headers.count || copy_headers(&out->headers, arena) || FAIL_NO_MEMORY(diag);
    }
    *out = (struct step){.plan = origin->script.steps[index]};
    out->status.state = out->plan.state;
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
    return store_read_texts(origin->store, origin->keys.first, out, arena, diag);
}

/* `row` has the page's id and texts. */
static bool parse_page(struct fixture *out, const struct fixture *row, struct arena *arena,
                       struct diagnostics *diag) {
    struct diagnostics failure = {0};
    if (page_reader_read_stored(out, row->document, arena, &failure)) {
        out->content = row->content;
        if (row->content)
            out->has_null_content = false;
        return true;
    }
    if (failure.cause == CAUSE_MEMORY)
        return FAIL_NO_MEMORY(diag);
    return FAIL_AS(diag, CAUSE_STORAGE, "the database is damaged: the page %.200s: %s", row->id,
                   failure.first);
}

static bool read_page(struct fixture *out, const struct entry *page, struct arena *arena,
                      struct diagnostics *diag) {
    struct fixture row = fixture_head(page);
    return store_read_texts(page->store, page->keys.first, &row, arena, diag) &&
           parse_page(out, &row, arena, diag);
}

bool entry_keep_replaced_page(struct fixture *fixture, struct row_keys replaced,
                              struct store_change *change, struct arena *arena) {
    struct fixture row = {.kind = KIND_PAGE, .id = fixture->id};
    struct fixture page;
    if (!replaced.first || !page_is_overlay(fixture))
        return true;
    bool ok = store_change_resume(change) &&
              store_change_read_texts(change, replaced.first, &row, arena) &&
              parse_page(&page, &row, arena, change->diag);
    store_change_pause(change);
    if (ok && page_last_content(&page))
        page_lay_over(fixture, &page, arena);
    if (ok && arena->failed)
        return FAIL_NO_MEMORY(change->diag);
    return ok;
}

/* Any entry but a copy, without the page of a download. */
static bool read_own(struct fixture *out, const struct entry *entry, struct arena *arena,
                     struct diagnostics *diag) {
    return (entry->as_page ? read_page : read_as_loaded)(out, entry, arena, diag);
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
    if (!read_page(&page, place.entry, arena, diag))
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

/* Writing */

/* Sets the row's keys even if it fails. */
static bool put(struct fixture_row *row, struct store_change *change, struct arena *arena) {
    if (row->fixture.kind == KIND_PAGE && !row->fixture.removed &&
        !fixture_add_page_document(&row->fixture, arena, change->diag))
        return false;
    return store_change_put(change, row);
}

/* What is built in, or from --fixtures or --site, may be absent after a restart. So the file gets a
 * retired copy of such a source, which is deleted with the last task that refers to it. */
static bool copy_into_file(struct entry *source, struct store_change *change, struct arena *arena) {
    bool is_there = false;
    if (source->copy_in_file.first &&
        !store_change_has_key(change, source->copy_in_file.first, &is_there))
        return false;
    if (is_there)
        return true;
    struct fixture_row row = {.tenant = BASE_SET, .is_retired = true};
    if (!read_own(&row.fixture, source, arena, change->diag))
        return false;
    bool ok = put(&row, change, arena);
    source->copy_in_file = ok ? row.keys : (struct row_keys){0};
    if (!ok)
        store_release(change->store, row.keys);
    return ok;
}

static bool refer_to_source(struct fixture_row *row, struct entry *entry,
                            struct store_change *change, struct arena *arena) {
    struct entry *source = entry->source ? entry->source : entry->page.entry;
    if (!source)
        return true;
    row->source_key = source->keys.first;
    row->page_response = (int32_t)entry->page.step;
    row->match_url = entry->match_url == entry->url ? NULL : entry->match_url;
    if (source->store == change->store)
        return true;
    if (!copy_into_file(source, change, arena))
        return false;
    entry->copy_of_source = source->copy_in_file;
    row->source_key = source->copy_in_file.first;
    return true;
}

bool entry_write(struct entry *entry, struct store_change *change) {
    struct arena scratch = {0};
    struct fixture_row row = {.fixture = entry->source ? fixture_head(entry) : *entry->unwritten,
                              .tenant = change->tenant,
                              .step_keys = entry->step_keys};
    bool ok = store_change_resume(change) && refer_to_source(&row, entry, change, &scratch) &&
              put(&row, change, &scratch);
    store_change_pause(change);
    entry->store = change->store;
    entry->keys = row.keys;
    free(entry->unwritten);
    entry->unwritten = NULL;
    arena_free(&scratch);
    return ok;
}
