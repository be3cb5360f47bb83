#include "server/state/startup.h"

#include "server/fixtures/readers.h"
#include "server/fixtures/writer.h"
#include "server/state/entry.h"
#include "server/state/tenants.h"
#include "server/stated_limits.h"
#include "server/web/select/dom.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

EMBED(default_match, "fixtures/default-match.json");

enum { HIDDEN_TASKS_NAMED = 10, KEY_TEXT_SIZE = 24 };

/* From files */

/* One layer that is being read into the private store. */
struct reading {
    struct store_change stored;
    const struct layer *old; /* what the layer has had so far */
    struct layer *fresh;
};

static bool add_entry(struct reading *reading, const struct fixture *fixture, uint64_t digest) {
    struct entry *entry = entry_new(fixture, reading->stored.diag);
    if (!entry)
        return false;
    entry->digest = digest;
    entry_release(layer_put(reading->fresh, entry));
    return entry_write(entry, &reading->stored);
}

static bool take_built_in(void *reading, const struct fixture *fixture) {
    return add_entry(reading, fixture, 0);
}

/* The Match for a URL that no other fits is in no layer. */
static bool load_built_ins(struct state *state, const struct startup_options *options,
                           struct loader_options loader) {
    struct layer *layer = &state->base.layers[BASE_BUILT_IN];
    struct reading reading = {{state->private_store, BASE_SET, .diag = loader.diag},
                              .fresh = layer};
    loader.take = take_built_in;
    loader.context = &reading;
    bool ok = loader_read_text(&loader, span_of(default_match), NULL);
    if (ok) {
        state->default_match = (struct entry *)layer->of[KIND_MATCH].first;
        layer_remove(layer, state->default_match);
    }
    ok = ok && (!options->has_builtins || loader_read_builtins(&loader)) &&
         (!options->base_text || loader_read_text(&loader, span_of(options->base_text), NULL));
    return store_change_end(&reading.stored, ok);
}

/* Eight bytes at a time, since a site may be large. NULL differs from "". */
static uint64_t add_to_digest(uint64_t digest, const char *text) {
    size_t size = text ? strlen(text) + 1 : 0;
    for (size_t at = 0; at < size; at += sizeof digest) {
        uint64_t word = 0;
        memcpy(&word, text + at, size - at < sizeof word ? size - at : sizeof word);
        digest = (digest ^ word) * UINT64_C(0x9E3779B97F4A7C15);
        digest ^= digest >> 32;
    }
    return digest;
}

/* False without memory. */
static bool make_digest(uint64_t *out, const struct fixture *fixture) {
    struct buffer json = {0};
    struct fixture rest = *fixture;
    rest.content = NULL; /* it needs no escaping here */
    if (!fixture->document)
        fixture_write(&(struct emitter){.out = &json}, &rest);
    const char *document = fixture->document ? fixture->document : buffer_text(&json);
    *out = add_to_digest(add_to_digest(0, document), fixture->content);
    bool ok = !json.failed;
    buffer_free(&json);
    return ok;
}

/* The order of these decides between them. */
static bool is_ordered(enum fixture_kind kind) { return kind == KIND_MATCH || kind == KIND_ROUTE; }

static bool add_if_changed(struct reading *reading, const struct fixture *fixture) {
    uint64_t digest;
    if (!make_digest(&digest, fixture))
        return FAIL_NO_MEMORY(reading->stored.diag);
    struct entry *old = layer_find(reading->old, fixture->kind, fixture->id);
    if (!old || is_ordered(fixture->kind) || old->digest != digest)
        return add_entry(reading, fixture, digest);
    old->is_unchanged = true;
    struct entry *from_earlier_path = layer_find(reading->fresh, fixture->kind, fixture->id);
    if (from_earlier_path)
        layer_remove(reading->fresh, from_earlier_path);
    entry_release(from_earlier_path);
    return true;
}

/* What an earlier path of this reading has given for the fixture's id, or NULL. */
static const struct entry *find_earlier(const struct reading *reading,
                                        const struct fixture *fixture) {
    const struct entry *fresh = layer_find(reading->fresh, fixture->kind, fixture->id);
    const struct entry *old = layer_find(reading->old, fixture->kind, fixture->id);
    return fresh || !old || !old->is_unchanged ? fresh : old;
}

static bool take_if_changed(void *context, const struct fixture *given) {
    struct reading *reading = context;
    if (!page_is_overlay(given))
        return add_if_changed(reading, given);
    struct fixture fixture = *given;
    struct arena scratch = {0};
    bool ok = entry_keep_replaced_page(&fixture, entry_keys_of_page(find_earlier(reading, given)),
                                       &reading->stored, &scratch) &&
              add_if_changed(reading, &fixture);
    arena_free(&scratch);
    return ok;
}

/* If any of an ordered kind differs, all go in anew. */
static void drop_if_unchanged(const struct layer *old, struct layer *fresh,
                              enum fixture_kind kind) {
    const struct map_link *before = old->of[kind].first;
    MAP_EACH (struct entry, entry, &fresh->of[kind]) {
        if (!before || entry->digest != ((const struct entry *)before)->digest)
            return;
        before = before->next;
    }
    /* With the rest of the old ones removed, the order is right. */
    MAP_EACH (struct entry, entry, &fresh->of[kind]) {
        layer_find(old, kind, entry->link.key)->is_unchanged = true;
        layer_remove(fresh, entry);
        entry_release(entry);
    }
}

/* Clears is_unchanged for the next reload, even if this one has failed. */
static bool add_removals(const struct reading *reading, bool ok) {
    struct layer_walk walk = layer_walk_begin(reading->old);
    for (struct entry *entry = layer_walk_next(&walk); entry; entry = layer_walk_next(&walk)) {
        if (ok && !entry->is_unchanged &&
            !layer_find(reading->fresh, entry->kind, entry->link.key)) {
            struct entry *removal = entry_new_removal(entry, reading->stored.diag);
            ok = removal != NULL;
            if (ok)
                layer_put(reading->fresh, removal);
        }
        entry->is_unchanged = false;
    }
    return ok;
}

struct loader_paths startup_paths_of(enum base_layer which, struct loader_paths all) {
    return which == BASE_SITES ? (struct loader_paths){.sites = all.sites}
                               : (struct loader_paths){.fixtures = all.fixtures};
}

bool startup_read_layer(struct base *change, struct state *state, enum base_layer which,
                        struct loader_paths all, const struct loader_options *options) {
    struct reading reading = {{state->private_store, BASE_SET, .diag = options->diag},
                              &state->base.layers[which],
                              &change->layers[which]};
    struct loader_options loader = *options;
    loader.take = take_if_changed;
    loader.context = &reading;
    loader.fingerprint = &change->files[which];
    *loader.fingerprint = (struct fingerprint){0};
    bool ok = loader_read_all(&loader, startup_paths_of(which, all));
    ok = store_change_end(&reading.stored, ok);
    drop_if_unchanged(reading.old, reading.fresh, KIND_MATCH);
    drop_if_unchanged(reading.old, reading.fresh, KIND_ROUTE);
    return add_removals(&reading, ok);
}

static bool load_files(struct state *state, const struct startup_options *options,
                       struct diagnostics *diag) {
    struct loader_options loader = {.diag = diag, .keep_secrets = options->keeps_secrets};
    if (!load_built_ins(state, options, loader))
        return false;
    struct base read = {.layers[BASE_BUILT_IN] = state->base.layers[BASE_BUILT_IN]};
    bool ok = startup_read_layer(&read, state, BASE_SITES, options->paths, &loader) &&
              startup_read_layer(&read, state, BASE_FIXTURES, options->paths, &loader);
    state->base = read;
    store_delete_released(state->private_store, 0); /* what a later path has replaced */
    return ok;
}

/* From the database */

struct startup {
    struct state *state;
    const struct startup_options *options;
    struct diagnostics *diag;
    struct map sources;  /* of struct source */
    size_t hidden_count; /* of --fixtures that the database hides */
};

/* A row that later rows refer to. */
struct source {
    struct map_link link; /* its key is the row's, in decimal */
    struct entry *entry;
};

static const char *key_text(char text[KEY_TEXT_SIZE], int64_t key) {
    snprintf(text, KEY_TEXT_SIZE, "%" PRId64, key);
    return text;
}

static bool remember_source(struct startup *startup, struct entry *entry) {
    char key[KEY_TEXT_SIZE];
    struct source *source =
        map_add_new(&startup->sources, key_text(key, entry->keys.first), sizeof *source);
    if (!source)
        return FAIL_NO_MEMORY(startup->diag);
    source->entry = entry_hold(entry);
    return true;
}

static void free_source(void *record) {
    struct source *source = record;
    entry_release(source->entry);
    free(source);
}

/* A download needs steps of its own, and a copy needs its source's. */
static bool can_be_source(const struct entry *source, const struct fixture_row *row) {
    if (source->kind == KIND_PAGE)
        return row->fixture.step_count > 0;
    return !source->source && source->kind != KIND_ROUTE && source->script.step_count > 0;
}

static struct entry *read_row(struct startup *startup, const struct fixture_row *row) {
    char key[KEY_TEXT_SIZE];
    const struct source *source =
        row->source_key ? map_find(&startup->sources, key_text(key, row->source_key)) : NULL;
    struct diagnostics failure = {0};
    struct entry *entry = NULL;
    if (row->source_key && (!source || !can_be_source(source->entry, row)))
        FAIL(&failure, "its source is missing");
    else
        entry = entry_from_row(row, startup->state->store, source ? source->entry : NULL, &failure);
    if (!entry && failure.cause == CAUSE_MEMORY)
        FAIL_NO_MEMORY(startup->diag);
    else if (!entry)
        FAIL_AS(startup->diag, CAUSE_STORAGE, "%s is damaged: \"%.80s\": %s", startup->options->db,
                row->fixture.id, failure.first);
    return entry;
}

static void warn_if_it_hides_a_fixture(struct startup *startup, const struct entry *entry) {
    const struct layer *layers = startup->state->base.layers;
    if (!layer_find(&layers[BASE_FIXTURES], entry->kind, entry->link.key) &&
        !layer_find(&layers[BASE_SITES], entry->kind, entry->link.key))
        return;
    startup->hidden_count++;
    if (startup->hidden_count <= HIDDEN_TASKS_NAMED)
        diagnostics_warn(
            startup->diag,
            "\"%.80s\" in %s overrides the fixture with the same id from --fixtures or --site",
            entry->link.key, startup->options->db);
}

static bool show(struct startup *startup, const char *tenant_name, struct entry *entry) {
    struct layer *layer = &startup->state->base.layers[BASE_SEEDED];
    if (strcmp(tenant_name, BASE_SET) == 0) {
        warn_if_it_hides_a_fixture(startup, entry);
    } else {
        lock_acquire(&startup->state->lock);
        struct tenant *tenant = tenant_get(startup->state, tenant_name, startup->diag);
        lock_release(&startup->state->lock);
        if (!tenant)
            return false;
        tenant->was_restored = true;
        layer = &tenant->changes;
    }
    entry_release(layer_put(layer, entry_hold(entry)));
    return true;
}

/* A page may have been stored under another spelling of its host, such as one beyond ASCII. */
static struct entry *read_row_under_its_key(struct startup *startup, struct fixture_row row) {
    struct arena scratch = {0};
    bool is_page = row.fixture.kind == KIND_PAGE;
    const char *key = is_page ? page_reader_key_of(row.fixture.id, &scratch) : NULL;
    struct entry *entry = NULL;
    if (key)
        row.fixture.id = key;
    if (scratch.failed)
        FAIL_NO_MEMORY(startup->diag);
    else
        entry = read_row(startup, &row);
    arena_free(&scratch);
    return entry;
}

static bool take_row(void *context, const struct fixture_row *row) {
    struct startup *startup = context;
    struct entry *entry = read_row_under_its_key(startup, *row);
    bool ok = entry != NULL;
    if (ok && row->is_source)
        ok = remember_source(startup, entry);
    if (ok && !row->is_retired)
        ok = show(startup, row->tenant, entry);
    entry_release(entry);
    return ok;
}

static bool load_database(struct startup *startup) {
    const struct startup_options *options = startup->options;
    struct state *state = startup->state;
    bool ok = store_open(&state->store, options->db, options->db_mode, startup->diag) &&
              store_each_fixture(state->store, take_row, startup, startup->diag);
    map_free(&startup->sources, free_source);
    if (ok && startup->hidden_count > HIDDEN_TASKS_NAMED)
        diagnostics_warn(
            startup->diag,
            "%zu more in %s override fixtures with the same ids from --fixtures or --site",
            startup->hidden_count - HIDDEN_TASKS_NAMED, options->db);
    return ok;
}

/* Evicting touches cold memory, and gains nothing while polls are spread evenly. So a full cache
 * admits only some replies; one that is asked for often still gets in soon. A prime, so that a
 * cycle of polls seldom falls in step with it. */
enum { REPLIES_ADMITTED_ONE_IN = 13 };

static void free_parsed_page(void *dom) { dom_free(dom); }

bool startup_load_state(struct state *state, const struct startup_options *options,
                        struct diagnostics *diag) {
    *state = (struct state){.keeps_findings = options->keeps_findings};
    state->date_of_boot =
        WDS_UNIX_EPOCH + state_read_clock(CLOCK_REALTIME) - state_read_clock(CLOCK_MONOTONIC);
    state->date_of_start = state_now(state);
    lock_init(&state->lock);
    cache_init(&state->replies, MAX_CACHE_BYTES, REPLIES_ADMITTED_ONE_IN, options->free_reply);
    cache_init(&state->parsed_pages, MAX_PAGE_CACHE_BYTES, 1, free_parsed_page);
    state->default_settings = job_settings_new(NULL);
    if (!state->default_settings)
        return FAIL_NO_MEMORY(diag);
    /* Fixtures first, so that a bad one leaves no new database file behind. */
    if (!store_open(&state->private_store, NULL, STORE_PRIVATE, diag) ||
        !load_files(state, options, diag))
        return false;
    if (!options->db)
        state->store = state->private_store;
    else if (!load_database(&(struct startup){.state = state, .options = options, .diag = diag}))
        return false;
    store_forbid_lock(state->private_store, &state->lock);
    store_forbid_lock(state->store, &state->lock);
    return true;
}

void startup_free_state(struct state *state, struct diagnostics *diag) {
    /* The entries release their rows, but nothing deletes those any more. */
    map_free(&state->tenants, tenant_free);
    layer_free_base(&state->base);
    entry_release(state->default_match);
    finding_store_free(&state->findings_of_reset_tenants);
    map_free(&state->coverage_of_reset_tenants, free);
    job_settings_free(state->default_settings);
    if (state_has_file(state))
        store_close(state->store, diag);
    store_close(state->private_store, diag);
    cache_destroy(&state->replies);
    cache_destroy(&state->parsed_pages);
    lock_destroy(&state->lock);
}
