#include "server/service/seed_file.h"

#include "db/store.h"
#include "server/fixtures/writer.h"

struct seeder {
    const struct loader_options *loader;
    struct store_change change;
};

static bool take_fixture(void *context, const struct fixture *fixture) {
    struct seeder *seeder = context;
    const struct loader_options *loader = seeder->loader;
    if (loader->take && !loader->take(loader->context, fixture))
        return false;
    struct fixture_row row = {.fixture = *fixture, .tenant = BASE_SET};
    if (fixture->kind != KIND_PAGE)
        return store_change_replace(&seeder->change, &row);
    struct arena scratch = {0};
    row.fixture.document = fixture_write_document(fixture, &scratch, loader->diag);
    bool ok = row.fixture.document && store_change_replace(&seeder->change, &row);
    arena_free(&scratch);
    return ok;
}

bool service_seed_file(const char *db, struct loader_paths paths,
                       const struct loader_options *loader) {
    struct store *store;
    if (!store_open(&store, db, STORE_SEED, loader->diag))
        return false;
    struct seeder seeder = {.loader = loader};
    struct loader_options storing = *loader;
    storing.take = take_fixture;
    storing.context = &seeder;
    bool ok = store_change_begin(&seeder.change, store, BASE_SET, 0, loader->diag);
    if (ok)
        ok = store_change_end(&seeder.change, loader_read_all(&storing, paths));
    store_close(store, loader->diag);
    return ok;
}
