#include "server/rules/findings.h"

#include "util/buffer.h"
#include "util/diagnostics.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { TEXT_SIZE = DIAGNOSTIC_SIZE + 64 }; /* a message and its count */

void finding_report(struct finding_sink sink, enum rule rule, const char *format, ...) {
    char message[DIAGNOSTIC_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    struct finding finding = {
        .rule = rule, .message = message, .request = sink.request, .is_pending = sink.is_pending};
    sink.take(sink.context, &finding);
}

/* One distinct finding. Its text is all in its key: "tenant\nmessage\ntask". */
struct note {
    struct map_link link;
    enum rule rule;
    uint64_t times;
    struct request_mark request;
};

void finding_log_add(struct finding_log *finding_log, const struct finding *finding,
                     bool has_room) {
    struct buffer key = {0};
    buffer_format(&key, "%s\n%s\n%.1024s", finding->tenant, finding->message,
                  finding->task ? finding->task : "");
    struct note *note = key.failed ? NULL : map_find(&finding_log->notes, buffer_text(&key));
    if (!note && has_room && !key.failed) {
        note = map_add_new(&finding_log->notes, buffer_text(&key), sizeof *note);
        if (note) {
            note->rule = finding->rule;
            note->request = finding->request;
            finding_log->kept[rule_is_warning(finding->rule)]++;
        }
    }
    if (note)
        note->times++;
    else
        finding_log->left_out[finding->rule]++;
    buffer_free(&key);
}

static void report_note(const struct note *note, struct finding_sink sink) {
    const char *key = note->link.key;
    const char *message = strchr(key, '\n') + 1;
    const char *task = strchr(message, '\n') + 1;
    int tenant_length = (int)(message - key) - 1;
    int message_length = (int)(task - message) - 1;
    char tenant[DIAGNOSTIC_SIZE], text[TEXT_SIZE];
    snprintf(tenant, sizeof tenant, "%.*s", tenant_length, key);
    if (note->times > 1)
        snprintf(text, sizeof text, "%.*s (%" PRIu64 " times)", message_length, message,
                 note->times);
    else
        snprintf(text, sizeof text, "%.*s", message_length, message);
    struct finding finding = {.rule = note->rule,
                              .tenant = tenant,
                              .task = *task ? task : NULL,
                              .message = text,
                              .request = note->request};
    sink.take(sink.context, &finding);
}

void finding_log_read(const struct finding_log *finding_log, const char *tenant,
                      struct finding_sink sink) {
    MAP_EACH (struct note, note, &finding_log->notes)
        report_note(note, sink);
    for (enum rule rule = 0; rule < RULE_COUNT; rule++) {
        if (!finding_log->left_out[rule])
            continue;
        char text[TEXT_SIZE];
        snprintf(text, sizeof text,
                 "%" PRIu64 " more, past the limit of findings that are kept by name",
                 finding_log->left_out[rule]);
        sink.take(sink.context, &(struct finding){.rule = rule, .tenant = tenant, .message = text});
    }
}

void finding_log_free(struct finding_log *finding_log) { map_free(&finding_log->notes, free); }
