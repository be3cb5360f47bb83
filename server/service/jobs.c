#include "server/service/jobs.h"

#include "server/service/reports.h"
#include "server/service/service_internal.h"
#include "server/state/entry.h"
#include "util/json/emit.h"

struct counted_job {
    struct map_link link;
    struct job_summary summary;
};

struct job_listing {
    struct arena *arena;
    struct map jobs; /* of struct counted_job */
    struct list *listed;
};

static bool list_job(void *context, struct entry *entry) {
    struct job_listing *listing = context;
    if (entry->kind != KIND_JOB)
        return true;
    struct counted_job *job = arena_alloc(listing->arena, sizeof *job);
    if (!job)
        return false;
    job->link.key = entry->link.key;
    job->summary = (struct job_summary){entry->link.key, entry->as_job->starts, 0};
    map_add(&listing->jobs, &job->link);
    field_list_append(listing->arena, listing->listed, &job->summary);
    return true;
}

static bool count_task(void *context, struct entry *entry) {
    const struct job_listing *listing = context;
    struct counted_job *job =
        entry->lineage.job ? map_find(&listing->jobs, entry->lineage.job) : NULL;
    if (job)
        job->summary.task_count++;
    return true;
}

bool service_list_jobs(struct list *out, const struct call *call) {
    const struct tenant *tenant = service_view_tenant(call);
    struct job_listing listing = {.arena = call->arena, .listed = out};
    *out = (struct list){0};
    tenant_each_entry(state_of(call), tenant, list_job, &listing);
    tenant_each_entry(state_of(call), tenant, count_task, &listing);
    map_free(&listing.jobs, NULL);
    if (call->arena->failed)
        return FAIL_NO_MEMORY(call->diag);
    return true;
}

static bool count_if_of_job(void *context, struct entry *entry) {
    struct job_summary *job = context;
    if (entry_is_task_of(entry, job->name))
        job->task_count++;
    return true;
}

bool service_look_at_job(struct job_summary *out, const char **config, const struct call *call,
                         const char *name) {
    const struct entry *job =
        tenant_find(state_of(call), service_view_tenant(call), KIND_JOB, name);
    if (!job)
        return FAIL_AS(call->diag, CAUSE_NOT_FOUND, "there is no job \"%.200s\" in tenant \"%s\"",
                       name, call->tenant);
    *out = (struct job_summary){name, job->as_job->starts, 0};
    tenant_each_entry(state_of(call), service_view_tenant(call), count_if_of_job, out);

    struct fixture stored;
    struct job_parts parts = {0};
    bool ok = entry_read_fixture(&stored, job, call->arena, call->diag) &&
              job_reader_read_stored(&parts, stored.document, call->arena, call->diag);
    *config = ok ? emit_tree_as_text(call->arena, parts.config) : NULL;
    json_decref(parts.config);
    if (ok && !*config)
        return FAIL_NO_MEMORY(call->diag);
    return ok;
}

struct run_end {
    struct state *state;
    struct tenant *tenant;
    const char *job;
};

/* Without memory, the task stays in the tree. */
static bool end_run_of_task(void *context, struct entry *task) {
    const struct run_end *end = context;
    if (!entry_is_task_of(task, end->job))
        return true;
    lock_acquire(&end->state->lock);
    struct task_view view = progress_view(task, progress_get(end->state, end->tenant, task));
    if (view.history)
        conduct_end_run(&end->tenant->conduct, &view);
    lock_release(&end->state->lock);
    return true;
}

/* With the lock: the task that a start has listed at this place. */
static struct entry *started_task(const struct call *call, const struct tenant *tenant,
                                  size_t index) {
    const wds_download_task *listed = call->operation->found.items[index];
    state_yield(state_of(call), index + 1);
    return tenant_find(state_of(call), tenant, KIND_TASK, listed->id);
}

/* Whether an earlier start of the latest run had one of this start's URLs. */
static bool repeats_a_start(const struct call *call, const struct tenant *tenant) {
    struct state *state = state_of(call);
    bool repeats = false;
    lock_acquire(&state->lock);
    for (size_t i = 0; !repeats && i < call->operation->found.count; i++) {
        const struct entry *task = started_task(call, tenant, i);
        const struct progress *progress = progress_find(state, tenant, task);
        repeats = (task->was_announced || task->is_from_earlier_run) &&
                  !(progress && progress->history.run.is_over);
    }
    lock_release(&state->lock);
    return repeats;
}

void jobs_note_start(const struct call *call, const char *job) {
    struct run_end end = {state_of(call), service_get_tenant(call), job};
    if (!end.tenant)
        return;
    if (repeats_a_start(call, end.tenant))
        tenant_each_entry(end.state, end.tenant, end_run_of_task, &end);
    lock_acquire(&end.state->lock);
    for (size_t i = 0; i < call->operation->found.count; i++) {
        struct progress *progress =
            progress_find(end.state, end.tenant, started_task(call, end.tenant, i));
        if (progress)
            progress->history.run.is_over = false;
    }
    lock_release(&end.state->lock);
}

struct tree_node {
    struct map_link link;
    const struct entry *task;
    struct tree_row row;
    struct tree_node *parent, *last_child, *previous_sibling;
    struct tree_node *next_to_visit;
    bool is_at_end, is_wanted, is_reached;
};

struct builder {
    const struct call *call;
    const struct tenant *tenant;
    const char *job;
    struct tree_filter filter;
    struct map nodes, tags;
    struct job_tree *tree;
};

/* The arena records any lack of memory. */
static void add_tag(struct builder *builder, struct tree_node *node, const char *text,
                    const char *kind) {
    struct arena *arena = builder->call->arena;
    struct tree_tag *tag = map_find(&builder->tags, text);
    if (!tag) {
        tag = map_find_or_add(&builder->tags, arena_text(arena, text), sizeof *tag, arena);
        field_list_append(arena, &builder->tree->tags, tag);
    }
    if (!tag)
        return;
    tag->kind = kind;
    tag->count++;
    field_list_append(arena, &node->row.tags, tag);
}

/* What the client has had of one task. */
struct history {
    struct script_position position;
    struct run_history run;
    bool is_lost;        /* with the server that had it */
    const char *remarks; /* one a line, or NULL */
};

static struct history read_history(const struct builder *builder, const struct entry *task) {
    struct state *state = state_of(builder->call);
    struct history history = {.is_lost = task->is_from_earlier_run};
    lock_acquire(&state->lock);
    const struct progress *progress = progress_find(state, builder->tenant, task);
    if (progress) {
        const char *remarks =
            finding_store_remarks(&builder->tenant->conduct.findings, task->link.key);
        history = (struct history){progress->position, progress->history.run,
                                   .remarks = arena_text(builder->call->arena, remarks)};
    }
    lock_release(&state->lock);
    return history;
}

static bool add_outcome(struct builder *builder, struct tree_node *node,
                        const struct history *history) {
    const struct script *script = &node->task->script;
    size_t step = history->position.step;
    if (!history->run.was_asked_about || history->position.served == 0) {
        const char *text =
            history->run.was_asked_about ? "Every request failed" : "Not asked about";
        add_tag(builder, node, history->is_lost ? "From before the server restarted" : text,
                "unfinished");
        return true;
    }
    struct step_label label;
    node->is_at_end = step + 1 == script->step_count;
    if (!service_label_step(&label, builder->call, node->row.id, step, &script->steps[step]))
        return false;
    add_tag(builder, node, label.text, label.kind);
    return true;
}

static bool add_tags(struct builder *builder, struct tree_node *node, struct history history) {
    struct arena *arena = builder->call->arena;
    if (!add_outcome(builder, node, &history))
        return false;
    struct span remarks = span_of(history.remarks);
    struct span line;
    while (span_split(&remarks, '\n', &line)) {
        const char *remark = span_copy(arena, line);
        if (remark)
            add_tag(builder, node, remark, "remark");
    }
    if (arena->failed)
        return FAIL_NO_MEMORY(builder->call->diag);
    return true;
}

static bool add_node(void *context, struct entry *entry) {
    struct builder *builder = context;
    const struct call *call = builder->call;
    if (call->service->is_stopping)
        return FAIL_STOPPING(call->diag);
    if (!entry_is_task_of(entry, builder->job))
        return true;
    struct history history = read_history(builder, entry);
    if (history.run.is_over) {
        builder->tree->of_earlier_runs++;
        return true;
    }
    coverage_count_task(&builder->tree->coverage, history.run.met, history.run.was_asked_about);
    struct tree_node *node =
        map_find_or_add(&builder->nodes, entry->link.key, sizeof *node, call->arena);
    if (!node)
        return FAIL_NO_MEMORY(call->diag);
    node->task = entry;
    node->row = (struct tree_row){.id = entry->link.key, .url = entry->url};
    return add_tags(builder, node, history);
}

static void hang_below_parent(const struct builder *builder, struct tree_node *node) {
    const char *id = node->task->lineage.parent;
    struct tree_node *parent = id ? map_find(&builder->nodes, id) : NULL;
    if (!parent)
        return;
    node->parent = parent;
    node->previous_sibling = parent->last_child;
    parent->last_child = node;
    parent->row.children++;
}

static bool has_tag(const struct tree_node *node, const char *text) {
    for (size_t i = 0; i < node->row.tags.count; i++) {
        const struct tree_tag *tag = node->row.tags.items[i];
        if (strcmp(tag->link.key, text) == 0)
            return true;
    }
    return false;
}

static void want_with_ancestors(struct tree_node *node) {
    for (; node && !node->is_wanted; node = node->parent)
        node->is_wanted = true;
}

static bool add_row(const struct builder *builder, struct tree_node *node) {
    const struct script *script = &node->task->script;
    size_t last = script->step_count - 1;
    size_t place = builder->tree->total++;
    if (place < builder->filter.offset || builder->tree->rows.count == builder->filter.limit)
        return true;
    field_list_append(builder->call->arena, &builder->tree->rows, &node->row);
    return node->is_at_end || service_label_step(&node->row.end, builder->call, node->row.id, last,
                                                 &script->steps[last]);
}

/* Without recursion, since a chain of "next" links makes a tree as deep as it is large. */
static bool add_rows_from(const struct builder *builder, struct tree_node *root) {
    if (root->is_reached || !root->is_wanted)
        return true;
    root->is_reached = true;
    for (struct tree_node *node = root; node; node = node->next_to_visit) {
        if (!add_row(builder, node))
            return false;
        for (struct tree_node *child = node->last_child; child; child = child->previous_sibling) {
            if (child->is_reached || !child->is_wanted)
                continue;
            child->is_reached = true;
            child->row.depth = node->row.depth + 1;
            child->next_to_visit = node->next_to_visit;
            node->next_to_visit = child;
        }
    }
    return true;
}

static bool arrange(const struct builder *builder) {
    MAP_EACH (struct tree_node, node, &builder->nodes)
        hang_below_parent(builder, node);
    MAP_EACH (struct tree_node, node, &builder->nodes) {
        if (!builder->filter.tag || has_tag(node, builder->filter.tag))
            want_with_ancestors(node);
    }
    MAP_EACH (struct tree_node, node, &builder->nodes) {
        if (!node->parent && !add_rows_from(builder, node))
            return false;
    }
    /* What is left is in or below a ring of Parents, which a fixture can write. */
    MAP_EACH (struct tree_node, node, &builder->nodes) {
        if (!add_rows_from(builder, node))
            return false;
    }
    return true;
}

bool service_read_job_tree(struct job_tree *out, const struct call *call, const char *name,
                           struct tree_filter filter) {
    struct builder builder = {call, service_view_tenant(call), name, filter, .tree = out};
    *out = (struct job_tree){0};
    service_read_coverage(&out->coverage, call->service, call->tenant);
    coverage_begin_count(&out->coverage);
    bool ok =
        tenant_each_entry(state_of(call), builder.tenant, add_node, &builder) && arrange(&builder);
    out->uncounted_selectors = coverage_end_count(&out->coverage);
    map_free(&builder.nodes, NULL);
    map_free(&builder.tags, NULL);
    if (ok && call->arena->failed)
        return FAIL_NO_MEMORY(call->diag);
    return ok;
}
