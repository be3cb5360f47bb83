#include "server/service/fixtures.h"

#include "server/fixtures/writer.h"
#include "server/service/service_internal.h"
#include "server/state/entry.h"

static struct entry *find_by_id(const struct call *call, enum fixture_kind kind, const char *id) {
    const struct state *state = state_of(call);
    if (is_for_base_set(call))
        return layer_find(&state->base.layers[BASE_SEEDED], kind, id);
    return tenant_find(state, service_view_tenant(call), kind, id);
}

/* A URL also finds the file that a mirror has for it. */
static struct entry *find_page(const struct call *call, const char *written) {
    const char *key = page_reader_key_of(written, call->arena);
    struct entry *page = key ? find_by_id(call, KIND_PAGE, key) : NULL;
    if (page || is_for_base_set(call))
        return page;
    struct tenant_site view;
    tenant_site_init(&view, state_of(call), service_view_tenant(call));
    return page_find(&view.site, written, call->arena);
}

/* NULL after an error. */
static struct entry *find(const struct call *call, enum fixture_kind kind, const char *id) {
    struct entry *entry = kind == KIND_PAGE ? find_page(call, id) : find_by_id(call, kind, id);
    if (entry)
        return entry;
    if (is_for_base_set(call))
        FAIL_AS(call->diag, CAUSE_NOT_FOUND, "no %s \"%.200s\" was seeded into the base set",
                fixture_kind_names[kind], id);
    else if (kind == KIND_TASK)
        service_fail_not_stored(call, id);
    else
        FAIL_AS(call->diag, CAUSE_NOT_FOUND, "there is no %s \"%.200s\" in tenant \"%s\"",
                fixture_kind_names[kind], id, call->tenant);
    return NULL;
}

bool service_read_fixture(struct fixture *out, const struct call *call, enum fixture_kind kind,
                          const char *id) {
    const struct entry *entry = find(call, kind, id);
    return entry && entry_read_fixture(out, entry, call->arena, call->diag);
}

static bool remove_row(const struct call *call, const struct entry *entry) {
    return store_remove_fixture(entry->store, stored_name_of(call), entry->kind, entry->link.key,
                                call->diag);
}

static bool remove_from_base_set(const struct call *call, const struct entry *entry) {
    struct entry *removal = entry_new_removal(entry, call->diag);
    if (!removal)
        return false;
    struct base change = {0};
    layer_put(&change.layers[BASE_SEEDED], removal);
    bool ok = remove_row(call, entry) && change_base_set(call, &change);
    layer_free_base(&change);
    return ok;
}

static bool hide(const struct call *call, const struct entry *entry) {
    struct change change = {.call = call};
    return change_end(&change, change_add(&change, entry_new_removal(entry, call->diag)));
}

static bool remove_own(const struct call *call, struct entry *entry) {
    struct state *state = state_of(call);
    if (!remove_row(call, entry))
        return false;
    lock_acquire(&state->lock);
    struct tenant *tenant = map_find(&state->tenants, call->tenant);
    if (entry->kind == KIND_TASK)
        progress_restart(state, tenant, entry->link.key, NULL);
    if (entry->kind == KIND_ROUTE)
        progress_forget_route(tenant, entry->link.key);
    layer_remove(&tenant->changes, entry);
    lock_release(&state->lock);
    entry_release(entry);
    return true;
}

static bool remove_from_tenant(const struct call *call, struct entry *entry) {
    if (entry->kind == KIND_ROUTE)
        change_forget_refusals(call);
    if (layer_find_in_base(&state_of(call)->base, entry->kind, entry->link.key))
        return hide(call, entry);
    return remove_own(call, entry);
}

bool service_remove_fixture(const struct call *call, enum fixture_kind kind, const char *id) {
    struct entry *entry = find(call, kind, id);
    if (!entry)
        return false;
    struct store *store = state_of(call)->store;
    int64_t released = store_count_released(store);
    bool ok =
        is_for_base_set(call) ? remove_from_base_set(call, entry) : remove_from_tenant(call, entry);
    store_delete_released(store, released);
    return ok;
}

struct seeder {
    struct change change;
    const struct seeding *seeding;
    bool has_fixture;
};

static bool take_fixture(void *context, const struct fixture *fixture) {
    struct seeder *seeder = context;
    const struct seeding *seeding = seeder->seeding;
    struct diagnostics *diag = seeder->change.call->diag;
    bool is_task = fixture->kind == KIND_TASK;
    if (seeding->only_name && (!is_task || strcmp(fixture->id, seeding->name) != 0))
        return FAIL(diag, "the body has the %s \"%.80s\", but the URL names the task \"%.80s\"",
                    fixture_kind_names[fixture->kind], fixture->id, seeding->name);
    if (seeding->ids && is_task) {
        buffer_append(seeding->ids, fixture->id, strlen(fixture->id) + 1);
        if (seeding->ids->failed)
            return FAIL_NO_MEMORY(diag);
    }
    if (seeding->counts)
        seeding->counts[fixture->kind]++;
    seeder->has_fixture = true;
    return change_add_fixture(&seeder->change, fixture);
}

bool service_seed(const struct call *call, const struct seeding *seeding) {
    struct seeder seeder = {.change.call = call, .seeding = seeding};
    struct loader_options loader = {.take = take_fixture,
                                    .context = &seeder,
                                    .diag = call->diag,
                                    .keep_secrets = seeding->keep_secrets,
                                    .text_is_yaml = seeding->is_yaml,
                                    .is_stopping = &call->service->is_stopping};
    loader.find_every_error = seeding->is_folder;
    bool ok = seeding->is_folder ? loader_read_folder(&loader, seeding->text)
                                 : loader_read_text(&loader, seeding->text, seeding->name);
    if (ok && seeding->only_name && !seeder.has_fixture) {
        FAIL(call->diag, "the body holds no task");
        ok = false;
    }
    if (ok)
        change_forget_refusals(call);
    return change_end(&seeder.change, ok);
}

struct file_seeder {
    const struct loader_options *loader;
    struct store_change change;
};

static bool prepare_page(struct fixture *page, struct store_change *change, struct arena *arena) {
    struct row_keys replaced;
    return store_change_find(change, KIND_PAGE, page->id, &replaced) &&
           entry_keep_replaced_page(page, replaced, change, arena) &&
           fixture_add_page_document(page, arena, change->diag);
}

static bool take_for_file(void *context, const struct fixture *fixture) {
    struct file_seeder *seeder = context;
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
    struct file_seeder seeder = {loader, {store, BASE_SET, .diag = loader->diag}};
    struct loader_options storing = *loader;
    storing.take = take_for_file;
    storing.context = &seeder;
    bool ok = store_change_end(&seeder.change, loader_read_all(&storing, paths));
    store_close(store, loader->diag);
    return ok;
}
