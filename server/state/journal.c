#include "server/state/journal.h"

#include "server/stated_limits.h"

#include <stdio.h>
#include <stdlib.h>

enum { METHOD_KEPT = 16, PATH_KEPT = 512, ROUNDING = 32 };

static char *put(char *at, const char *text, size_t length) {
    memcpy(at, text, length);
    at[length] = '\0';
    return at + length + 1;
}

void journal_add(struct journal *journal, struct journal_entry entry, const char *method,
                 const char *path, const char *task) {
    /* The system commits these pages only as the ring fills. */
    if (!journal->entries && !(journal->entries = calloc(MAX_JOURNAL_ENTRIES, sizeof entry)))
        return;
    size_t method_length = strnlen(method, METHOD_KEPT), path_length = strnlen(path, PATH_KEPT);
    size_t task_length = task ? strnlen(task, MAX_ID_BYTES) : 0;
    size_t size =
        (method_length + path_length + task_length + 3 + ROUNDING - 1) / ROUNDING * ROUNDING;
    bool is_full = journal->count == MAX_JOURNAL_ENTRIES;
    struct journal_entry *slot = &journal->entries[is_full ? journal->oldest : journal->count];
    if (!slot->text || slot->capacity < size) {
        char *text = malloc(size);
        if (!text)
            return;
        free(slot->text);
        slot->text = text;
        slot->capacity = size;
    }
    entry.text = slot->text;
    entry.capacity = slot->capacity;
    *slot = entry;
    put(put(put(slot->text, method, method_length), path, path_length), task ? task : "",
        task_length);
    if (is_full)
        journal->oldest = (journal->oldest + 1) % MAX_JOURNAL_ENTRIES;
    else
        journal->count++;
}

const struct journal_entry *journal_at(const struct journal *journal, size_t index) {
    return &journal->entries[(journal->oldest + index) % MAX_JOURNAL_ENTRIES];
}

const char *journal_path(const struct journal_entry *entry) {
    return strchr(entry->text, '\0') + 1;
}

const char *journal_task(const struct journal_entry *entry) {
    const char *task = strchr(journal_path(entry), '\0') + 1;
    return *task ? task : NULL;
}

void journal_free(struct journal *journal) {
    for (size_t i = 0; i < journal->count; i++)
        free(journal->entries[i].text);
    free(journal->entries);
    *journal = (struct journal){0};
}

const char *outcome_text(char text[OUTCOME_TEXT_SIZE], const struct outcome *outcome) {
    if (outcome->drop)
        snprintf(text, OUTCOME_TEXT_SIZE, "%s", outcome->drop);
    else
        snprintf(text, OUTCOME_TEXT_SIZE, "%d%s%s%s", outcome->code, outcome->state ? " " : "",
                 outcome->state ? outcome->state : "", outcome->was_cut ? ", cut short" : "");
    return text;
}
