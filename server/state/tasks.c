#include "server/state/tasks.h"

#include "server/state/crawler_item.h"
#include "server/state/crawler_progress.h"
#include "server/state/stored_task.h"
#include "server/state/tenants.h"
#include "server/stated_limits.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct entry *tasks_find_crawler_of(const struct state *state, const struct tenant *tenant,
                                    const char *id) {
    char name[MAX_ID_BYTES + 1];
    const char *dot = strrchr(id, '.');
    if (!dot || dot - id > MAX_ID_BYTES)
        return NULL;
    snprintf(name, sizeof name, "%.*s", (int)(dot - id), id);
    return tenant_find(state, tenant, KIND_CRAWLER, name);
}

/* The index of the item whose task_id is written exactly so; batch->count if there is none. */
static size_t index_of_item(const struct batch *batch, const char *written) {
    char plain[24];
    int64_t number = strtoll(written, NULL, 10);
    snprintf(plain, sizeof plain, "%" PRId64, number);
    if (strcmp(plain, written) != 0)
        return batch->count;
    size_t index = 0;
    while (index < batch->count && batch->items[index].number != number)
        index++;
    return index;
}

bool tasks_find(struct task *out, const struct state *state, const struct tenant *tenant,
                const char *id) {
    struct entry *stored = tenant_find(state, tenant, KIND_TASK, id);
    if (stored) {
        *out = stored_task_of(stored);
        return true;
    }
    struct entry *crawler = tasks_find_crawler_of(state, tenant, id);
    if (!crawler)
        return false;
    const struct batch *batch = crawler_progress_batch(&tenant->crawlers, crawler);
    size_t index = index_of_item(batch, strrchr(id, '.') + 1);
    if (index == batch->count)
        return false;
    *out = crawler_item_of(state, tenant, crawler, index, id);
    return true;
}

struct walk {
    const struct state *state;
    const struct tenant *tenant;
    bool (*visit)(void *context, const struct task *task);
    void *context;
    struct arena *arena;
    struct diagnostics *diag;
};

static bool visit_items(const struct walk *walk, struct entry *crawler) {
    const struct batch *batch = crawler_progress_batch(&walk->tenant->crawlers, crawler);
    for (size_t i = 0; i < batch->count; i++) {
        const char *id =
            arena_format(walk->arena, "%s.%" PRId64, crawler->link.key, batch->items[i].number);
        if (!id)
            return FAIL_NO_MEMORY(walk->diag);
        if (tenant_find(walk->state, walk->tenant, KIND_TASK, id))
            continue;
        struct task item = crawler_item_of(walk->state, walk->tenant, crawler, i, id);
        if (!walk->visit(walk->context, &item))
            return false;
    }
    return true;
}

static bool visit_entry(void *context, struct entry *entry) {
    const struct walk *walk = context;
    if (entry->kind == KIND_CRAWLER)
        return visit_items(walk, entry);
    if (entry->kind != KIND_TASK)
        return true;
    struct task task = stored_task_of(entry);
    return walk->visit(walk->context, &task);
}

bool tasks_each(const struct state *state, const struct tenant *tenant,
                bool (*visit)(void *context, const struct task *task), void *context,
                struct arena *arena, struct diagnostics *diag) {
    struct walk walk = {state, tenant, visit, context, arena, diag};
    return tenant_each_entry(state, tenant, visit_entry, &walk);
}
