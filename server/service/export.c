/* Writing what a tenant sees as one file of fixtures. */
#include "server/service/fixtures.h"

#include "server/fixtures/writer.h"
#include "server/service/service_internal.h"
#include "server/state/entry.h"
#include "server/state/startup.h"
#include "server/stated_limits.h"
#include "server/web/address.h"
#include "util/masking/masking.h"

struct exporter {
    const struct export_options *options;
    struct tenant_site view;
    bool only_setup, has_small_sites;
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

static bool is_in_layer(const struct exporter *exporter, const struct entry *entry,
                        enum base_layer which) {
    return layer_find(&exporter->view.state->base.layers[which], entry->kind, entry->link.key) ==
           entry;
}

static bool is_small(const struct layer *sites) {
    size_t bytes = 0;
    MAP_EACH (struct entry, page, &sites->of[KIND_PAGE])
        bytes += page->size;
    return bytes <= MAX_SAVED_SITE_BYTES;
}

/* Of a site that may be huge, only the pages that some download has needed count. */
static bool is_setup(const struct exporter *exporter, const struct entry *entry) {
    bool is_mirrored = entry->kind == KIND_PAGE && address_is_mirror_key(entry->link.key);
    if (is_in_layer(exporter, entry, BASE_SITES))
        return entry->was_used || exporter->has_small_sites;
    if (is_mirrored) /* by `seed --site`, and of an unknown size */
        return entry->was_used;
    if (!entry_is_from_client(entry))
        return !is_in_layer(exporter, entry, BASE_BUILT_IN);
    return entry->was_seeded || is_in_layer(exporter, entry, BASE_FIXTURES) ||
           is_in_layer(exporter, entry, BASE_SEEDED);
}

/* A file has one page for a URL, so an overlay must take in the pages of that URL that it hides. */
static bool take_in_hidden(struct fixture *page, struct entry *entry, struct exporter *exporter) {
    const struct site *site = &exporter->view.site;
    struct fixture hidden;
    while (page_is_overlay(page) && (entry = site->find_hidden(site->context, entry)) &&
           !entry->is_removed) {
        if (!entry_read_fixture(&hidden, entry, &exporter->arena, exporter->diag))
            return false;
        page_lay_over(page, &hidden, &exporter->arena);
    }
    if (exporter->arena.failed)
        return FAIL_NO_MEMORY(exporter->diag);
    return true;
}

static bool write_entry(void *context, struct entry *entry) {
    struct exporter *exporter = context;
    struct fixture fixture;
    if (exporter->only_setup && !is_setup(exporter, entry))
        return true;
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
    if (entry->kind == KIND_PAGE && !take_in_hidden(&fixture, entry, exporter))
        return false;
    fixture_write_for_export(&exporter->json, &fixture);
    /* A client's crawler is one that it has put, and that is never in the base set. */
    bool is_written =
        entry->kind == KIND_CRAWLER &&
        layer_find_in_base(&exporter->view.state->base, entry->kind, entry->link.key) == entry;
    if (entry_is_from_client(entry) && !is_written && !exporter->options->keeps_secrets)
        mask_secrets(exporter);
    return true;
}

static bool write_list(struct exporter *exporter, const char *key) {
    emit_open(emit_key(&exporter->json, key), '[');
    bool ok = tenant_each_entry(exporter->view.state, exporter->view.tenant, write_entry, exporter);
    emit_close(&exporter->json, ']');
    return ok;
}

static bool write_tenant(struct state *state, const struct export_options *options, bool only_setup,
                         struct diagnostics *diag) {
    struct exporter exporter = {.options = options, .only_setup = only_setup, .diag = diag};
    exporter.has_small_sites = only_setup && is_small(&state->base.layers[BASE_SITES]);
    lock_acquire(&state->lock);
    tenant_site_init(&exporter.view, state, tenant_view(state, options->tenant));
    lock_release(&state->lock);
    exporter.json = (struct emitter){.out = &exporter.text, .pretty = true};
    emit_open(&exporter.json, '{');
    bool ok = write_list(&exporter, "Tasks");
    exporter.is_at_jobs = true;
    if (ok && exporter.has_jobs)
        ok = write_list(&exporter, "Jobs");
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
        diagnostics_warn(diag, "tenant \"%s\" has no changes, so only the base set was exported",
                         exported);
}

bool service_export(const struct export_options *options, struct diagnostics *diag) {
    struct state state;
    struct startup_options startup = {.db = options->db,
                                      .db_mode = STORE_READ,
                                      .paths = options->paths,
                                      .keeps_secrets = options->keeps_secrets};
    bool ok =
        startup_load_state(&state, &startup, diag) && write_tenant(&state, options, false, diag);
    if (ok)
        warn_of_other_tenants(&state, options->tenant, diag);
    startup_free_state(&state, diag);
    return ok;
}

bool service_export_setup(const struct call *call, void (*write)(void *context, struct span text),
                          void *context) {
    assert(workers_is_running(call->service->workers, call->tenant));
    struct export_options options = {.tenant = call->tenant,
                                     .keeps_secrets = call->service->keeps_secrets,
                                     .write = write,
                                     .context = context};
    return write_tenant(state_of(call), &options, true, call->diag);
}
