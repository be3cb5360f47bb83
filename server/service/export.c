#include "server/service/export.h"

#include "server/fixtures/writer.h"
#include "server/state/tenants.h"

static bool is_own(const struct tenant *tenant, const struct outline *outline) {
    return map_find(&tenant->changes.of[outline->kind], outline->link.key) == outline;
}

/* Of each kind's next fixture, the one that was loaded first; or NULL. */
static struct outline *earliest(const struct tenant *tenant,
                                struct outline *const next[KIND_COUNT]) {
    struct outline *first = NULL;
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        if (!next[kind])
            continue;
        bool own = is_own(tenant, next[kind]);
        if (!first || (own == is_own(tenant, first) ? next[kind]->key < first->key : !own))
            first = next[kind];
    }
    return first;
}

bool export_tenant(const struct world *world, const char *tenant,
                   void (*write)(void *context, struct span text), void *context,
                   struct diagnostics *diag) {
    const struct tenant *view = tenant_view(world, tenant);
    struct outline *next[KIND_COUNT], *outline;
    for (enum fixture_kind kind = 0; kind < KIND_COUNT; kind++)
        next[kind] = tenant_next(world, view, kind, NULL);
    struct buffer text = {0};
    struct arena arena = {0};
    struct emitter json = {.out = &text, .pretty = true};
    bool ok = true;
    emit_open(&json, '{');
    emit_open(emit_key(&json, "Tasks"), '[');
    while (ok && !text.failed && (outline = earliest(view, next))) {
        struct fixture fixture;
        write(context, (struct span){text.data, text.size});
        text.size = 0;
        if ((ok = store_load_fixture(&fixture, outline, &arena, diag)))
            fixture_write(&json, &fixture);
        arena_clear(&arena);
        next[outline->kind] = tenant_next(world, view, outline->kind, outline);
    }
    emit_close(&json, ']');
    emit_close(&json, '}');
    buffer_put(&text, '\n');
    ok = ok && (!text.failed || FAIL_NO_MEMORY(diag));
    if (ok)
        write(context, (struct span){text.data, text.size});
    arena_free(&arena);
    buffer_free(&text);
    return ok;
}
