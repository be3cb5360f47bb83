/* The control routes that look at jobs, and try a selector on one of their pages. */
#include "server/service/jobs.h"
#include "server/conduct/coverage.h"
#include "server/http/routes.h"

#include <stdlib.h>

enum { DEFAULT_ROWS = 100 };

static void emit_summary(struct emitter *json, const struct job_summary *job) {
    emit_text(emit_key(json, "Name"), job->name);
    emit_int(emit_key(json, "Starts"), job->starts);
    emit_int(emit_key(json, "Tasks"), (int64_t)job->task_count);
}

bool handler_get_jobs(const struct request *request, struct reply *reply) {
    struct list jobs;
    if (!service_list_jobs(&jobs, &request->call))
        return false;
    struct emitter json = reply_json(reply);
    emit_open(emit_key(&json, "Jobs"), '[');
    for (size_t i = 0; i < jobs.count; i++) {
        emit_open(&json, '{');
        emit_summary(&json, jobs.items[i]);
        emit_close(&json, '}');
    }
    emit_close(&json, ']');
    emit_close(&json, '}');
    return true;
}

bool handler_get_job(const struct request *request, struct reply *reply) {
    struct job_summary job;
    const char *config;
    if (!service_look_at_job(&job, &config, &request->call, request->parameter))
        return false;
    struct emitter json = reply_json(reply);
    emit_summary(&json, &job);
    emit_raw(emit_key(&json, "Config"), config);
    emit_close(&json, '}');
    return true;
}

static void emit_tags(struct emitter *json, struct list tags) {
    emit_open(json, '[');
    for (size_t i = 0; i < tags.count; i++) {
        const struct tree_tag *tag = tags.items[i];
        emit_open(json, '{');
        emit_text(emit_key(json, "Text"), tag->link.key);
        emit_text(emit_key(json, "Kind"), tag->kind);
        emit_int(emit_key(json, "Count"), (int64_t)tag->count);
        emit_close(json, '}');
    }
    emit_close(json, ']');
}

static void emit_row(struct emitter *json, const struct tree_row *row) {
    emit_open(json, '{');
    emit_text(emit_key(json, "Id"), row->id);
    emit_text(emit_key(json, "Url"), row->url);
    emit_int(emit_key(json, "Depth"), (int64_t)row->depth);
    emit_int(emit_key(json, "Children"), (int64_t)row->children);
    emit_tags(emit_key(json, "Tags"), row->tags);
    emit_text(emit_key(json, "End"), row->end.kind ? row->end.text : NULL);
    emit_close(json, '}');
}

static bool read_filter(struct tree_filter *filter, const struct request *request) {
    int64_t offset = 0;
    int64_t limit = DEFAULT_ROWS;
    if (!request_query(&filter->tag, request, "tag") ||
        !request_query_number(&offset, request, "offset", 0) ||
        !request_query_number(&limit, request, "limit", 1))
        return false;
    filter->offset = (size_t)offset;
    filter->limit = (size_t)limit;
    return true;
}

static void emit_job_tree(struct emitter *json, const struct job_tree *tree) {
    emit_tags(emit_key(json, "Tags"), tree->tags);
    emit_open(emit_key(json, "Rows"), '[');
    for (size_t i = 0; i < tree->rows.count; i++)
        emit_row(json, tree->rows.items[i]);
    emit_close(json, ']');
    emit_int(emit_key(json, "Total"), (int64_t)tree->total);
    emit_int(emit_key(json, "OfEarlierRuns"), (int64_t)tree->of_earlier_runs);
    coverage_write(emit_key(json, "Coverage"), &tree->coverage);
    emit_int(emit_key(json, "UncountedSelectors"), (int64_t)tree->uncounted_selectors);
}

bool handler_inspect_job(const struct request *request, struct reply *reply) {
    const struct call *call = &request->call;
    const char *name, *config;
    struct tree_filter filter;
    struct job_summary job;
    struct job_tree tree = {0};
    bool ok = request_query(&name, request, "name") && read_filter(&filter, request) &&
              service_look_at_job(&job, &config, call, name ? name : "") &&
              service_read_job_tree(&tree, call, job.name, filter);
    if (ok) {
        struct emitter json = reply_json(reply);
        emit_summary(&json, &job);
        emit_raw(emit_key(&json, "Config"), config);
        emit_job_tree(&json, &tree);
        emit_close(&json, '}');
    }
    map_free(&tree.coverage, free);
    return ok;
}

enum { MOST_VALUES = 100 };

bool handler_inspect_selector(const struct request *request, struct reply *reply) {
    const char *id;
    int64_t step = 0;
    struct selection selection = {0};
    wds_string_list values;
    if (!request_require_query(&id, request, "id") ||
        !request_query_number(&step, request, "step", 0) ||
        !request_require_query(&selection.selector, request, "selector") ||
        !request_query(&selection.attribute, request, "attributeName") ||
        !service_try_selection(&values, &request->call, id, (size_t)step, &selection))
        return false;
    struct emitter json = reply_json(reply);
    reply->is_as_written = true;
    emit_open(emit_key(&json, "Values"), '[');
    for (size_t i = 0; i < values.count && i < MOST_VALUES; i++)
        emit_text(&json, values.items[i]);
    emit_close(&json, ']');
    emit_int(emit_key(&json, "Total"), (int64_t)values.count);
    emit_close(&json, '}');
    return true;
}
