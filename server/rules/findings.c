#include "server/rules/findings.h"

#include "util/buffer.h"
#include "util/diagnostics.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

const char *const finding_rule_names[RULE_COUNT] = {"unknown-task",        "unknown-route",
                                                    "ignored-retry-after", "polled-after-terminal",
                                                    "gave-up-early",       "expectation"};

/* Its key is the tenant, the message and the task, with a newline after the first two. */
struct note {
    struct map_link link;
    enum rule rule;
    uint64_t times;
};

void finding_log_add(struct finding_log *finding_log, const struct finding *finding,
                     bool has_room) {
    struct buffer key = {0};
    buffer_format(&key, "%s\n%s\n%.1024s", finding->tenant, finding->message,
                  finding->task ? finding->task : "");
    struct note *note = key.failed ? NULL : map_find(&finding_log->notes, buffer_text(&key));
    if (!note && has_room && !key.failed &&
        (note = map_add_new(&finding_log->notes, buffer_text(&key), sizeof *note)))
        note->rule = finding->rule;
    ++*(note ? &note->times : &finding_log->left_out[finding->rule]);
    buffer_free(&key);
}

void finding_log_read(const struct finding_log *finding_log, const char *tenant,
                      struct finding_sink sink) {
    char owner[DIAGNOSTIC_SIZE], text[DIAGNOSTIC_SIZE + 64];
    MAP_EACH (struct note, note, &finding_log->notes) {
        const char *message = strchr(note->link.key, '\n') + 1, *task = strchr(message, '\n') + 1;
        snprintf(owner, sizeof owner, "%.*s", (int)(message - note->link.key) - 1, note->link.key);
        snprintf(text, sizeof text, note->times > 1 ? "%.*s (%" PRIu64 " times)" : "%.*s",
                 (int)(task - message) - 1, message, note->times);
        sink.take(sink.context, &(struct finding){note->rule, owner, *task ? task : NULL, text});
    }
    for (enum rule rule = 0; rule < RULE_COUNT; rule++) {
        if (!finding_log->left_out[rule])
            continue;
        snprintf(text, sizeof text,
                 "%" PRIu64 " more, past the limit of findings that are kept by name",
                 finding_log->left_out[rule]);
        sink.take(sink.context, &(struct finding){rule, tenant, NULL, text});
    }
}

void finding_log_free(struct finding_log *finding_log) { map_free(&finding_log->notes, free); }
