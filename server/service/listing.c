#include "server/service/listing.h"

#include "server/service/crawlers.h"
#include "server/state/tenants.h"
#include "util/text/span.h"

struct selection {
    const struct task_filter *filter;
    struct task_page *page;
    struct task_view *slots;
};

static bool contains(const char *text, const char *part) {
    for (struct span rest = span_of(text); rest.length; rest = span_from(rest, 1))
        if (span_starts_with(rest, part))
            return true;
    return *part == '\0';
}

static bool passes(const struct task_filter *filter, const struct task_view *view) {
    return (!filter->state ||
            (view->plan.kind == STEP_STATUS && view->plan.state == *filter->state)) &&
           (!filter->text || contains(view->id, filter->text) || contains(view->url, filter->text));
}

/* Keeps the smallest ids seen so far, sorted, so a page costs one pass and no sort of the whole. */
static void consider(void *context, const struct task_view *view) {
    struct selection *selection = context;
    const struct task_filter *filter = selection->filter;
    struct task_page *page = selection->page;
    if (!passes(filter, view))
        return;
    page->total++;
    if (filter->after && strcmp(view->id, filter->after) <= 0)
        return;
    struct task_view *slot = &selection->slots[page->count];
    if (page->count == filter->limit) {
        page->has_more = true;
        if (strcmp(view->id, page->items[page->count - 1]->id) > 0)
            return;
        slot = (struct task_view *)page->items[--page->count];
    }
    size_t low = 0, high = page->count++;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(page->items[middle]->id, view->id) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    memmove(page->items + low + 1, page->items + low, (page->count - 1 - low) * sizeof(void *));
    *slot = *view;
    page->items[low] = slot;
}

bool list_tasks(struct task_page *out, const struct call *call, const struct task_filter *filter) {
    const struct world *world = call->world;
    const struct tenant *tenant = tenant_view(world, call->tenant);
    struct arena *arena = call->arena;
    *out = (struct task_page){.items = arena_array(arena, filter->limit, sizeof(void *))};
    struct selection selection = {filter, out,
                                  arena_array(arena, filter->limit, sizeof(struct task_view))};
    if (!out->items || !selection.slots)
        return FAIL_NO_MEMORY(call->diag);
    wds_date now = tenant_now(world, tenant);
    for (struct outline *task = NULL; (task = tenant_next(world, tenant, KIND_TASK, task));) {
        struct task_view view = task_view_of(tenant, task, now);
        consider(&selection, &view);
    }
    return crawler_each_item(call, consider, &selection);
}
