#include "server/state/startup.h"

#include "server/fixtures/loader.h"
#include "server/state/entry.h"
#include "server/state/tenants.h"
#include "server/stated_limits.h"
#include "server/web/select/dom.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

EMBED(default_match, "fixtures/default-match.json");

enum { HIDDEN_TASKS_NAMED = 10, KEY_TEXT_SIZE = 24 };

struct startup {
    struct state *state;
    const struct startup_options *options;
    struct diagnostics *diag;
    enum base_level level;      /* that is being loaded */
    struct store_change *spill; /* or NULL */
    struct map sources;         /* of struct source */
    size_t hidden_count;        /* of --fixtures that the database hides */
};

/* A row that later rows refer to. */
struct source {
    struct map_link link; /* its key is the row's, in decimal */
    struct entry *entry;
};

static bool take_default_match(void *context, const struct fixture *fixture) {
    struct startup *startup = context;
    startup->state->default_match = entry_new(fixture, startup->diag);
    return startup->state->default_match != NULL;
}

static bool take_base_fixture(void *context, const struct fixture *fixture) {
    struct startup *startup = context;
    struct entry *entry = entry_new(fixture, startup->diag);
    if (!entry)
        return false;
    bool ok = !startup->spill || entry_write(entry, startup->spill);
    if (startup->level == BASE_SITES && !startup->spill)
        entry_spool_page(entry, &startup->state->spool, NULL);
    entry_release(layer_put(&startup->state->base.levels[startup->level], entry));
    return ok;
}

static bool load_fixtures(struct startup *startup) {
    const struct startup_options *options = startup->options;
    struct loader_options loader = {.take = take_default_match,
                                    .context = startup,
                                    .diag = startup->diag,
                                    .keep_secrets = options->keeps_secrets};
    if (!loader_read_text(&loader, span_of(default_match), NULL))
        return false;
    loader.take = take_base_fixture;
    startup->level = BASE_BUILT_IN;
    if (options->has_builtins && !loader_read_builtins(&loader))
        return false;
    if (options->base_text && !loader_read_text(&loader, span_of(options->base_text), NULL))
        return false;
    startup->level = BASE_SITES;
    if (!loader_read_all(&loader, (struct loader_paths){.sites = options->paths.sites}))
        return false;
    startup->level = BASE_FIXTURES;
    return loader_read_all(&loader, (struct loader_paths){.fixtures = options->paths.fixtures});
}

static bool load_fixtures_into_scratch_store(struct startup *startup) {
    struct state *state = startup->state;
    struct store_change spill;
    if (!store_open(&state->store, NULL, STORE_SCRATCH, startup->diag) ||
        !store_change_begin(&spill, state->store, BASE_SET, 0, startup->diag))
        return false;
    startup->spill = &spill;
    bool ok = load_fixtures(startup);
    startup->spill = NULL;
    return store_change_end(&spill, ok);
}

static const char *key_text(char text[KEY_TEXT_SIZE], int64_t key) {
    snprintf(text, KEY_TEXT_SIZE, "%" PRId64, key);
    return text;
}

static bool remember_source(struct startup *startup, struct entry *entry) {
    char key[KEY_TEXT_SIZE];
    struct source *source =
        map_add_new(&startup->sources, key_text(key, entry->key), sizeof *source);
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
    const struct layer *levels = startup->state->base.levels;
    if (!layer_find(&levels[BASE_FIXTURES], entry->kind, entry->link.key) &&
        !layer_find(&levels[BASE_SITES], entry->kind, entry->link.key))
        return;
    startup->hidden_count++;
    if (startup->hidden_count <= HIDDEN_TASKS_NAMED)
        diagnostics_warn(startup->diag, "\"%.80s\" in %s hides the one from --fixtures or --site",
                         entry->link.key, startup->options->db);
}

static bool show(struct startup *startup, const char *tenant_name, struct entry *entry) {
    struct layer *layer = &startup->state->base.levels[BASE_SEEDED];
    if (strcmp(tenant_name, BASE_SET) == 0) {
        warn_if_it_hides_a_fixture(startup, entry);
    } else {
        lock_acquire(&startup->state->lock);
        struct tenant *tenant = tenant_get(startup->state, tenant_name, startup->diag);
        lock_release(&startup->state->lock);
        if (!tenant)
            return false;
        layer = &tenant->changes;
    }
    entry_release(layer_put(layer, entry_hold(entry)));
    return true;
}

static bool take_row(void *context, const struct fixture_row *row) {
    struct startup *startup = context;
    struct entry *entry = read_row(startup, row);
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
        diagnostics_warn(startup->diag, "%zu more in %s hide those from --fixtures or --site",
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
    lock_init(&state->lock);
    cache_init(&state->replies, MAX_CACHE_BYTES, REPLIES_ADMITTED_ONE_IN, options->free_reply);
    cache_init(&state->parsed_pages, MAX_PAGE_CACHE_BYTES, 1, free_parsed_page);
    state->default_settings = job_settings_new(NULL);
    if (!state->default_settings)
        return FAIL_NO_MEMORY(diag);
    struct startup startup = {.state = state, .options = options, .diag = diag};
    if (options->spills_to_disk)
        return load_fixtures_into_scratch_store(&startup);
    /* Fixtures first, so that a bad one leaves no new database file behind. */
    if (!load_fixtures(&startup))
        return false;
    return !options->db || load_database(&startup);
}

void startup_free_state(struct state *state, struct diagnostics *diag) {
    store_close(state->store, diag);
    MAP_EACH (struct tenant, tenant, &state->tenants) {
        tenant_release(state, tenant);
    }
    map_free(&state->tenants, NULL);
    base_free(&state->base);
    entry_release(state->default_match);
    finding_store_free(&state->findings_of_reset_tenants);
    job_settings_free(state->default_settings);
    spool_close(&state->spool);
    cache_destroy(&state->replies);
    cache_destroy(&state->parsed_pages);
    lock_destroy(&state->lock);
}
