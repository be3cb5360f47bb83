/* What a dispatcher gives a Runner: lost-items, bad-task-document and misnumbered-batch. */
#include "server/conduct/rules.h"

#include "server/smoothcrawler/batch_runner.h"
#include "server/smoothcrawler/task_document.h"

static void report_lost_batch(const struct effect *lost, const char *cause,
                              struct finding_sink sink) {
    finding_report(sink, RULE_LOST_ITEMS,
                   "\"%.80s\" loses a Task of %zu items, because %s; wait until running_content is "
                   "empty before you write the Task again",
                   lost->name, lost->count, cause);
}

void batches_observe_effect(struct observation *seen, const struct effect *effect) {
    struct finding_sink sink = sink_about(seen, NULL);
    char why[DIAGNOSTIC_SIZE];
    if (effect->kind == EFFECT_BATCH_TAKEN &&
        batch_is_misnumbered(why, effect->document, effect->name))
        finding_report(sink, RULE_MISNUMBERED_BATCH, "%s", why);
    if (effect->kind == EFFECT_BATCH_IGNORED)
        report_lost_batch(effect, "that Task was written while a batch was running", sink);
    if (effect->kind == EFFECT_BATCH_OVERWRITTEN)
        report_lost_batch(effect, "another Task overwrote it before it started", sink);
    if (effect->kind == EFFECT_ITEMS_SKIPPED)
        finding_report(sink, RULE_LOST_ITEMS,
                       "\"%.80s\" skips %zu of its %zu items, because a Runner starts at the list "
                       "index given by in_progressing_id, which is \"%.40s\"; send each batch with "
                       "in_progressing_id \"0\", and number its items from 0",
                       effect->name, effect->count,
                       json_array_size(json_object_get(effect->document, RUNNING_CONTENT)),
                       effect->text);
    if (effect->kind == EFFECT_DOCUMENT_FAULTY)
        finding_report(sink, RULE_BAD_TASK_DOCUMENT, "%s", effect->text);
}
