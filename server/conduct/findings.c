#include "server/conduct/findings.h"

#include "server/stated_limits.h"
#include "util/diagnostics.h"
#include "util/masking/masking.h"
#include "util/text/unicode.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static enum severity severity_of(enum rule rule) {
    return rule_is_warning(rule) ? SEVERITY_WARNING : SEVERITY_FINDING;
}

const char *finding_abridge(char *out, size_t size, const char *text) {
    enum { MARKS = sizeof "… (#123456)" };
    char digest[MAP_DIGEST_SIZE];
    size_t length = strlen(text);
    if (length < size)
        return memcpy(out, text, length + 1);
    size_t head = (size - MARKS) / 2;
    const char *tail = text + length - head;
    while (head > 0 && unicode_is_continuation(text[head]))
        head--;
    while (unicode_is_continuation(*tail))
        tail++;
    snprintf(out, size, "%.*s…%s (#%.6s)", (int)head, text, tail, map_digest(digest, &text, 1));
    return out;
}

static void complete_message(char message[DIAGNOSTIC_SIZE], enum rule rule,
                             const struct task_view *task) {
    const rule_set quote_input = RULE_BIT(RULE_BAD_REQUEST) | RULE_BIT(RULE_BAD_JOB_CONFIG) |
                                 RULE_BIT(RULE_BAD_TASK_DOCUMENT);
    struct buffer whole = {0};
    if (quote_input & RULE_BIT(rule))
        masking_add_error(&whole, span_of(message));
    else
        buffer_add(&whole, message);
    /* A started task's id is a hash, which tells its author nothing. */
    if (task && task->job)
        buffer_format(&whole, " (job \"%.100s\", %.1000s)", task->job, task->url);
    unicode_copy_printable(message, DIAGNOSTIC_SIZE,
                           whole.failed ? "(no memory for its message)" : buffer_text(&whole));
    buffer_free(&whole);
}

bool finding_report(struct finding_sink sink, enum rule rule, const char *format, ...) {
    const struct task_view *task = sink.task;
    if (task && task->script && (task->script->expect.allowed & RULE_BIT(rule)))
        return false;
    char message[DIAGNOSTIC_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    complete_message(message, rule, task);
    sink.take(&sink, &(struct finding){.severity = severity_of(rule),
                                       .rule = rule,
                                       .is_pending = sink.is_undone && !sink.is_final,
                                       .tenant = sink.tenant,
                                       .task = task ? task->id : NULL,
                                       .message = message,
                                       .request = sink.request});
    return true;
}

struct kept_finding {
    struct map_link link;
    struct finding finding;
    uint64_t times;
};

/* False without memory. */
static bool keep(struct finding_store *store, const char *key, struct finding finding) {
    char task[MAX_ID_BYTES + 1];
    if (finding.task)
        snprintf(task, sizeof task, "%s", finding.task);
    const char *texts[] = {key, finding.tenant, finding.task ? task : NULL, finding.message};
    struct kept_finding *kept = map_new_with_texts(sizeof *kept, texts, COUNT_OF(texts));
    if (!kept)
        return false;
    finding.tenant = texts[1];
    finding.task = texts[2];
    finding.message = texts[3];
    *kept = (struct kept_finding){.link.key = texts[0], .finding = finding, .times = 1};
    map_add(&store->kept[finding.severity], &kept->link);
    store->totals->kept[finding.severity]++;
    return true;
}

static void take_into_store(const struct finding_sink *sink, const struct finding *finding) {
    struct finding_store *store = sink->context;
    const struct map *kept = &store->kept[finding->severity];
    char digest[MAP_DIGEST_SIZE];
    const char *parts[] = {finding->tenant, finding->task, finding->message};
    struct kept_finding *same = map_find(kept, map_digest(digest, parts, COUNT_OF(parts)));
    if (same && !sink->key) {
        same->times++;
        return;
    }
    bool has_room =
        kept->count < store->limit && store->totals->kept[finding->severity] < MAX_NOTED_FINDINGS;
    if (has_room && keep(store, sink->key ? sink->key : digest, *finding))
        return;
    /* A count could not be withdrawn, and would then be a false alarm. */
    bool may_be_cleared = sink->key && finding->severity == SEVERITY_WARNING;
    if (!may_be_cleared)
        store->left_out[finding->rule]++;
}

struct finding_sink finding_store_sink(struct finding_store *store) {
    return (struct finding_sink){take_into_store, store, store->tenant, .is_final = true};
}

void finding_store_withdraw(struct finding_store *store, enum severity severity, const char *key) {
    struct map *kept = &store->kept[severity];
    for (struct map_link *link = map_find(kept, key); link; link = map_find(kept, key)) {
        map_remove(kept, link);
        free(link);
        store->totals->kept[severity]--;
    }
}

static void read_kept(const struct map *all, const struct finding_sink *sink) {
    MAP_EACH (struct kept_finding, kept, all) {
        char counted[DIAGNOSTIC_SIZE + 32];
        struct finding finding = kept->finding;
        if (kept->times > 1) {
            snprintf(counted, sizeof counted, "%s (%" PRIu64 " times)", finding.message,
                     kept->times);
            finding.message = counted;
        }
        sink->take(sink, &finding);
    }
}

void finding_store_read(const struct finding_store *store, struct finding_sink sink) {
    read_kept(&store->kept[SEVERITY_FINDING], &sink);
    read_kept(&store->kept[SEVERITY_WARNING], &sink);
    for (enum rule rule = 0; rule < RULE_COUNT; rule++)
        if (store->left_out[rule])
            finding_report(
                sink, rule,
                "%" PRIu64
                " more findings of this rule are not listed, because the limit was reached",
                store->left_out[rule]);
}

void finding_store_free(struct finding_store *store) {
    for (enum severity severity = 0; severity < SEVERITY_COUNT; severity++)
        map_free(&store->kept[severity], free);
}

const char *finding_store_remarks(const struct finding_store *store, const char *task) {
    const struct kept_finding *kept = map_find(&store->kept[SEVERITY_REMARK], task);
    return kept ? kept->finding.message : NULL;
}

static bool has_line(struct span lines, const char *wanted) {
    struct span line;
    while (span_split(&lines, '\n', &line))
        if (span_is_exactly(line, wanted))
            return true;
    return false;
}

void finding_store_add_remark(struct finding_store *store, const char *task, const char *remark) {
    enum { ENOUGH_BYTES = 1000, LONGEST_REMARK = 1000 };
    char line[LONGEST_REMARK], all[ENOUGH_BYTES + 2 * LONGEST_REMARK];
    struct span earlier = span_of(finding_store_remarks(store, task));
    unicode_copy_printable(line, sizeof line, remark);
    if (!has_line(earlier, line) && earlier.length >= ENOUGH_BYTES)
        snprintf(line, sizeof line, "more remarks than are kept");
    if (has_line(earlier, line))
        return;
    if (earlier.length)
        snprintf(all, sizeof all, "%s\n%s", earlier.start, line);
    finding_store_withdraw(store, SEVERITY_REMARK, task);
    keep(store, task,
         (struct finding){.severity = SEVERITY_REMARK, .message = earlier.length ? all : line});
}
