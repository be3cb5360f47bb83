#include "server/service/fixtures.h"

#include "server/fixtures/writer.h"
#include "server/state/entry.h"
#include "server/state/startup.h"
#include "server/state/tenants.h"
#include "util/masking/masking.h"

struct exporter {
    const struct export_options *options;
    const struct base *base;
    struct diagnostics *diag;
    struct buffer text;
    struct emitter json;
    struct arena arena;
    bool is_at_jobs, has_jobs, has_masked;
};

static bool flush(struct exporter *exporter) {
    if (exporter->text.failed)
        return FAIL_NO_MEMORY(exporter->diag);
    exporter->options->write(exporter->options->context,
                             (struct span){exporter->text.data, exporter->text.size});
    exporter->text.size = 0;
    return true;
}

/* The text is one fixture, after any comma. */
static void mask_secrets(struct exporter *exporter) {
    struct span text = span_of_buffer(&exporter->text);
    size_t start = span_up_to_any(text, "{").length;
    struct buffer masked = {.failed = exporter->text.failed};
    buffer_append(&masked, text.start, start);
    masking_add_document(&masked, span_from(text, start));
    exporter->has_masked |= !span_is_exactly(text, buffer_text(&masked));
    buffer_free(&exporter->text);
    exporter->text = masked;
}

static bool write_entry(void *context, struct entry *entry) {
    struct exporter *exporter = context;
    struct fixture fixture;
    bool is_job = entry->kind == KIND_JOB;
    if (is_job)
        exporter->has_jobs = true;
    if (is_job != exporter->is_at_jobs)
        return true;
    arena_clear(&exporter->arena);
    if (!flush(exporter))
        return false;
    if (!entry_read_fixture(&fixture, entry, &exporter->arena, exporter->diag))
        return false;
    fixture_write_for_export(&exporter->json, &fixture);
    /* A client's crawler is one that it has put, and that is never in the base set. */
    bool is_written = entry->kind == KIND_CRAWLER &&
                      layer_find_in_base(exporter->base, entry->kind, entry->link.key) == entry;
    if (entry_is_from_client(entry) && !is_written && !exporter->options->keeps_secrets)
        mask_secrets(exporter);
    return true;
}

static bool write_list(struct exporter *exporter, struct state *state, const char *key) {
    lock_acquire(&state->lock);
    const struct tenant *tenant = tenant_view(state, exporter->options->tenant);
    lock_release(&state->lock);
    emit_open(emit_key(&exporter->json, key), '[');
    bool ok = tenant_each_entry(state, tenant, write_entry, exporter);
    emit_close(&exporter->json, ']');
    return ok;
}

static bool write_tenant(struct state *state, const struct export_options *options,
                         struct diagnostics *diag) {
    struct exporter exporter = {.options = options, .base = &state->base, .diag = diag};
    exporter.json = (struct emitter){.out = &exporter.text, .pretty = true};
    emit_open(&exporter.json, '{');
    bool ok = write_list(&exporter, state, "Tasks");
    exporter.is_at_jobs = true;
    if (ok && exporter.has_jobs)
        ok = write_list(&exporter, state, "Jobs");
    emit_close(&exporter.json, '}');
    buffer_put(&exporter.text, '\n');
    if (ok)
        ok = flush(&exporter);
    if (ok && exporter.has_masked)
        diagnostics_warn(diag, "masked a client's secrets as \"" REDACTED
                               "\"; --keep-secrets exports them");
    arena_free(&exporter.arena);
    buffer_free(&exporter.text);
    return ok;
}

static void warn_of_other_tenants(struct state *state, const char *exported,
                                  struct diagnostics *diag) {
    MAP_EACH (struct tenant, tenant, &state->tenants) {
        if (strcmp(tenant->link.key, exported) != 0)
            diagnostics_warn(diag, "left out the changes of tenant \"%s\"; --tenant exports them",
                             tenant->link.key);
    }
    if (strcmp(exported, DEFAULT_TENANT) != 0 && !map_find(&state->tenants, exported))
        diagnostics_warn(diag, "tenant \"%s\" has no changes, so this is the base set", exported);
}

bool service_export(const struct export_options *options, struct diagnostics *diag) {
    struct state state;
    struct startup_options startup = {.db = options->db,
                                      .db_mode = STORE_READ,
                                      .paths = options->paths,
                                      .keeps_secrets = options->keeps_secrets};
    bool ok = startup_load_state(&state, &startup, diag) && write_tenant(&state, options, diag);
    if (ok)
        warn_of_other_tenants(&state, options->tenant, diag);
    startup_free_state(&state, diag);
    return ok;
}

struct seeder {
    const struct loader_options *loader;
    struct store_change change;
};

static bool prepare_page(struct fixture *page, struct store_change *change, struct arena *arena) {
    struct row_keys replaced;
    return store_change_find(change, KIND_PAGE, page->id, &replaced) &&
           entry_keep_replaced_page(page, replaced, change, arena) &&
           fixture_add_page_document(page, arena, change->diag);
}

static bool take_fixture(void *context, const struct fixture *fixture) {
    struct seeder *seeder = context;
    const struct loader_options *loader = seeder->loader;
    if (loader->take && !loader->take(loader->context, fixture))
        return false;
    struct fixture_row row = {.fixture = *fixture, .tenant = BASE_SET};
    struct arena scratch = {0};
    bool ok =
        store_change_resume(&seeder->change) &&
        (fixture->kind != KIND_PAGE || prepare_page(&row.fixture, &seeder->change, &scratch)) &&
        store_change_replace(&seeder->change, &row);
    arena_free(&scratch);
    return ok;
}

bool service_seed_file(const char *db, struct loader_paths paths,
                       const struct loader_options *loader) {
    struct store *store;
    if (!store_open(&store, db, STORE_SEED, loader->diag))
        return false;
    struct seeder seeder = {loader, {store, BASE_SET, .diag = loader->diag}};
    struct loader_options storing = *loader;
    storing.take = take_fixture;
    storing.context = &seeder;
    bool ok = store_change_end(&seeder.change, loader_read_all(&storing, paths));
    store_close(store, loader->diag);
    return ok;
}
