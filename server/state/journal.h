/* The newest requests of all tenants, in a ring. No count or finding depends on it. */
#ifndef SERVER_STATE_JOURNAL_H
#define SERVER_STATE_JOURNAL_H

#include "contract/fixture.h"

/* What a request got. */
struct outcome {
    const char *state; /* a static name, or NULL */
    const char *drop;  /* a static name, or NULL */
    int32_t step;      /* or NOT_SET */
    int16_t code;      /* 0 for a drop */
    bool was_cut;
};

/* Headers, query and body are not kept, so neither are credentials. */
struct journal_entry {
    uint64_t number; /* ascends; it is also the request's trace id */
    uint64_t tenant_serial;
    wds_date time;
    struct outcome outcome;
    char *text; /* method, path and task, each with its NUL */
    size_t capacity;
};

/* Zeroed: empty. */
struct journal {
    struct journal_entry *entries;
    size_t count, oldest;
};

/* Copies the texts; `task` may be NULL. Without memory, the request is only left out. */
void journal_add(struct journal *journal, struct journal_entry entry, const char *method,
                 const char *path, const char *task);
/* Index 0 is the oldest. */
const struct journal_entry *journal_at(const struct journal *journal, size_t index);
const char *journal_path(const struct journal_entry *entry);
/* NULL if the request named no task. */
const char *journal_task(const struct journal_entry *entry);
void journal_free(struct journal *journal);

enum { OUTCOME_TEXT_SIZE = 64 };
/* Such as "200 InProgress", "503" or "reset". Returns `text`. */
const char *outcome_text(char text[OUTCOME_TEXT_SIZE], const struct outcome *outcome);

#endif
