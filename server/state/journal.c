#include "server/state/journal.h"

#include "server/stated_limits.h"

#include <stdlib.h>

enum { METHOD_KEPT = 16, PATH_KEPT = 512, ROUNDING = 32 };

struct journal_slot {
    uint64_t number, tenant_serial;
    wds_date time;
    struct outcome outcome;
    char *texts; /* method, path and task, each with its NUL; reused when the ring wraps */
    size_t capacity;
};

static bool reserve_texts(struct journal_slot *slot, size_t size) {
    if (slot->texts && slot->capacity >= size)
        return true;
    size_t capacity = (size + ROUNDING - 1) / ROUNDING * ROUNDING;
    char *texts = malloc(capacity);
    if (!texts)
        return false;
    free(slot->texts);
    slot->texts = texts;
    slot->capacity = capacity;
    return true;
}

/* Returns where the next text goes. */
static char *put_text(char *at, const char *text, size_t length) {
    memcpy(at, text, length);
    at[length] = '\0';
    return at + length + 1;
}

uint64_t journal_add(struct journal *journal, uint64_t tenant_serial,
                     const struct logged_request *request) {
    if (!journal->slots) /* the system commits these pages only as the ring fills */
        journal->slots = calloc(MAX_JOURNAL_ENTRIES, sizeof *journal->slots);
    if (!journal->slots)
        return 0;
    const char *task = request->task ? request->task : "";
    size_t method_length = strnlen(request->method, METHOD_KEPT);
    size_t path_length = strnlen(request->path, PATH_KEPT);
    size_t task_length = strnlen(task, MAX_ID_BYTES);
    struct journal_slot *slot = &journal->slots[journal->count % MAX_JOURNAL_ENTRIES];
    if (!reserve_texts(slot, method_length + path_length + task_length + 3))
        return 0;
    char *at = put_text(slot->texts, request->method, method_length);
    at = put_text(at, request->path, path_length);
    put_text(at, task, task_length);
    slot->number = request->number;
    slot->tenant_serial = tenant_serial;
    slot->time = request->time;
    slot->outcome = request->outcome;
    journal->count++;
    return journal->count;
}

void journal_note_unsent(struct journal *journal, uint64_t mark) {
    if (mark > journal_oldest(journal))
        journal->slots[(mark - 1) % MAX_JOURNAL_ENTRIES].outcome.was_unsent = true;
}

uint64_t journal_oldest(const struct journal *journal) {
    return journal->count > MAX_JOURNAL_ENTRIES ? journal->count - MAX_JOURNAL_ENTRIES : 0;
}

bool journal_read(struct logged_request *out, const struct journal *journal, uint64_t index,
                  uint64_t tenant_serial) {
    const struct journal_slot *slot = &journal->slots[index % MAX_JOURNAL_ENTRIES];
    if (index < journal_oldest(journal) || slot->tenant_serial != tenant_serial)
        return false;
    const char *path = strchr(slot->texts, '\0') + 1;
    const char *task = strchr(path, '\0') + 1;
    *out = (struct logged_request){.number = slot->number,
                                   .time = slot->time,
                                   .method = slot->texts,
                                   .path = path,
                                   .task = *task ? task : NULL,
                                   .outcome = slot->outcome};
    return true;
}

void journal_free(struct journal *journal) {
    for (uint64_t i = 0; i < journal->count && i < MAX_JOURNAL_ENTRIES; i++)
        free(journal->slots[i].texts);
    free(journal->slots);
    *journal = (struct journal){0};
}
