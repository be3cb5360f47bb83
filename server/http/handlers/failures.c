/* What a test that has failed asks for: to keep its tenant, and a summary to print.
 */
#include "server/service/failures.h"
#include "server/http/routes.h"
#include "server/service/reports.h"
#include "util/masking/masking.h"
#include "util/text/unicode.h"

#include <inttypes.h>
#include <stdlib.h>

enum { WARNINGS_SHOWN = 20, REQUEST_LINES = 100 };

struct summary {
    struct buffer text;
    struct buffer line; /* the next one */
    bool keeps_secrets;
    size_t warnings;
    struct list requests; /* of struct request_line, the newest first */
    uint64_t request_count;
    struct arena *arena;
};

/* Gives the line, masked and printable, and starts the next. NULL without memory. */
static const char *take_line(struct summary *summary) {
    struct buffer masked = {0}, printable = {0};
    if (!summary->keeps_secrets)
        masking_add_text(&masked, span_of_buffer(&summary->line));
    unicode_add_printable(&printable,
                          buffer_text(summary->keeps_secrets ? &summary->line : &masked));
    printable.failed |= masked.failed || summary->line.failed;
    buffer_free(&masked);
    buffer_free(&summary->line);
    return arena_take(summary->arena, &printable);
}

static void add_line(struct summary *summary, const char *line) {
    buffer_format(&summary->text, "  %s\n", line ? line : "");
}

/* The id that a start or a crawl gave a task is a hash, which tells a reader nothing. */
static bool has_name(const char *task) {
    return task && !(strlen(task) == 32 && strspn(task, "0123456789abcdef") == 32);
}

static void add_warning(const struct finding_sink *sink, const struct finding *finding) {
    struct summary *summary = sink->context;
    if (finding->severity != SEVERITY_WARNING || summary->warnings++ >= WARNINGS_SHOWN)
        return;
    if (summary->warnings == 1)
        buffer_add(&summary->text, "Warnings:\n");
    buffer_format(&summary->line, "%s: ", fixture_rule_names[finding->rule]);
    if (has_name(finding->task))
        buffer_format(&summary->line, "%s: ", finding->task);
    buffer_add(&summary->line, finding->message);
    add_line(summary, take_line(summary));
}

static void add_coverage(struct summary *summary, const struct call *call) {
    struct map selectors;
    service_read_coverage(&selectors, call->service, call->tenant);
    if (selectors.count)
        buffer_add(&summary->text, "Coverage:\n");
    MAP_EACH (struct selector_coverage, each, &selectors) {
        coverage_describe(&summary->line, each);
        add_line(summary, take_line(summary));
    }
    map_free(&selectors, free);
}

/* Such as: scrape https://example.com/ "css: h1" -> 200, 1 selector found nothing */
static void describe_request(struct buffer *out, const struct event *event) {
    bool is_by_name = event->operation != OPERATION_START && has_name(event->task);
    const char *subject = event->url && !is_by_name ? event->url : event->task;
    if (event->operation == OPERATION_OTHER)
        buffer_format(out, "%s %s", event->method, event->path);
    else
        buffer_format(out, "%s%s%s", event_operation_names[event->operation], subject ? " " : "",
                      subject ? subject : "");
    uint32_t selectors = 0;
    struct span rest = span_of(event->selectors);
    for (struct span selector; span_split(&rest, '\n', &selector);)
        buffer_format(out, "%s \"%.*s\"", selectors++ ? "," : "", SPAN_ARGS(selector));
    buffer_add(out, " -> ");
    event_explain_reply(out, event);
    if (event->error)
        buffer_format(out, ": %s", event->error);
    else if (event->outcome == OUTCOME_DONE && event->matches < selectors)
        buffer_format(out, ", %" PRIu32 " selector%s found nothing", selectors - event->matches,
                      selectors - event->matches == 1 ? "" : "s");
}

/* Requests in a row that read the same. */
struct request_line {
    const char *text;
    wds_date time; /* of the first */
    uint64_t count;
};

static bool take_request(void *context, const struct event *event) {
    struct summary *summary = context;
    size_t lines = summary->requests.count;
    struct request_line *line = lines ? (void *)summary->requests.items[lines - 1] : NULL;
    describe_request(&summary->line, event);
    const char *text = take_line(summary);
    if (!text)
        return false;
    if (!line || strcmp(line->text, text) != 0) {
        line = lines < REQUEST_LINES ? arena_alloc(summary->arena, sizeof *line) : NULL;
        if (!line)
            return false;
        field_list_append(summary->arena, &summary->requests, line);
    }
    *line = (struct request_line){text, event->time, line->count + 1};
    summary->request_count++;
    return true;
}

static void add_requests(struct summary *summary, const struct call *call) {
    enum { MS_A_DAY = 86400000 };
    uint64_t total = service_summarise_journal(call).requests;
    uint64_t dropped;
    service_each_event(&dropped, call, (struct event_filter){.newest_first = true}, take_request,
                       summary);
    if (summary->request_count < total)
        buffer_format(&summary->text, "Requests, the last %" PRIu64 " of %" PRIu64 ":\n",
                      summary->request_count, total);
    else
        buffer_add(&summary->text, total ? "Requests:\n" : "No request reached this tenant.\n");
    for (size_t i = summary->requests.count; i-- > 0;) {
        const struct request_line *line = summary->requests.items[i];
        int ms = (int)(line->time / (WDS_TICKS_PER_SEC / 1000) % MS_A_DAY);
        buffer_format(&summary->text, "  %02d:%02d:%02d.%03d %s", ms / 3600000, ms / 60000 % 60,
                      ms / 1000 % 60, ms % 1000, line->text);
        if (line->count > 1)
            buffer_format(&summary->text, " (%" PRIu64 " times)", line->count);
        buffer_put(&summary->text, '\n');
    }
}

static void summarise(const struct call *call, void *context) {
    struct summary *summary = context;
    service_report(call, (struct finding_sink){add_warning, .context = summary});
    if (summary->warnings > WARNINGS_SHOWN)
        buffer_format(&summary->text, "  and %zu more\n", summary->warnings - WARNINGS_SHOWN);
    add_coverage(summary, call);
    add_requests(summary, call);
}

bool handler_post_failure(const struct request *request, struct reply *reply) {
    const struct call *call = &request->call;
    struct summary summary = {.keeps_secrets = request->settings->keeps_secrets,
                              .arena = call->arena};
    const char *message = span_copy(call->arena, request->body);
    bool ok = service_keep_failure(call, message ? message : "", summarise, &summary);
    if (ok) {
        struct emitter json = reply_json(reply);
        reply->is_as_written = true; /* each line has been masked */
        emit_text(emit_key(&json, "Summary"), buffer_text(&summary.text));
        emit_bool(emit_key(&json, "IsTemporary"), service_is_temporary(call->service));
        emit_close(&json, '}');
        reply->body->failed |= summary.text.failed || call->arena->failed;
    }
    buffer_free(&summary.text);
    return ok;
}
