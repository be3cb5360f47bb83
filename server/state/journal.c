#include "server/state/journal.h"

#include "server/stated_limits.h"

#include <stdlib.h>

enum {
    METHOD_KEPT = 16,
    PATH_KEPT = 512,
    SMALLEST_RING = 8,
    OVERHEAD = 48, /* of malloc, and of up to four places in the ring */
    /* No request costs less, so that the budget limits their number too. */
    LEAST_COST = MAX_JOURNAL_BYTES / MAX_JOURNAL_ENTRIES
};

enum { METHOD, PATH, QUERY, TASK, BODY, TEXT_COUNT };

struct journal_entry {
    struct request_facts facts;
    uint32_t texts_size;
    char texts[]; /* those of the enum, each with its NUL, and then the headers */
};

static struct span start_of(const char *text, size_t most) {
    return (struct span){text, text ? strnlen(text, most) : 0};
}

static struct journal_entry *new_entry(const struct logged_request *request) {
    const struct span texts[TEXT_COUNT] = {[METHOD] = start_of(request->method, METHOD_KEPT),
                                           [PATH] = start_of(request->path, PATH_KEPT),
                                           [QUERY] = span_of(request->query),
                                           [TASK] = start_of(request->task, MAX_ID_BYTES),
                                           [BODY] = span_of(request->body)};
    size_t size = request->headers.length + TEXT_COUNT;
    for (size_t i = 0; i < TEXT_COUNT; i++)
        size += texts[i].length;
    struct journal_entry *entry = malloc(sizeof *entry + size);
    if (!entry)
        return NULL;
    entry->facts = request->facts;
    entry->texts_size = (uint32_t)size;
    char *at = entry->texts;
    for (size_t i = 0; i < TEXT_COUNT; i++) {
        if (texts[i].length)
            at = mempcpy(at, texts[i].start, texts[i].length);
        *at++ = '\0';
    }
    if (request->headers.length)
        memcpy(at, request->headers.start, request->headers.length);
    return entry;
}

static size_t cost_of(const struct journal_entry *entry) {
    size_t size = sizeof *entry + entry->texts_size + OVERHEAD;
    return size > LEAST_COST ? size : LEAST_COST;
}

static struct journal_entry **place_of(const struct journal *journal, uint64_t index) {
    return &journal->ring[index & (journal->capacity - 1)];
}

static bool resize_ring(struct journal *journal, size_t capacity) {
    struct journal_entry **ring = malloc(capacity * sizeof(void *));
    if (!ring)
        return false;
    for (uint64_t index = journal->oldest; index < journal->end; index++)
        ring[index & (capacity - 1)] = *place_of(journal, index);
    free(journal->ring);
    journal->ring = ring;
    journal->capacity = capacity;
    return true;
}

/* -1 for an empty journal, which is in no rank. */
static int rank_of(size_t cost) {
    return cost ? JOURNAL_RANKS - 1 - __builtin_clz((uint32_t)cost) : -1;
}

static void set_cost(struct journal *journal, struct journal_budget *budget, size_t cost) {
    int before = rank_of(journal->cost);
    int after = rank_of(cost);
    if (before != after && before >= 0)
        queue_remove(&budget->ranks[before], &journal->in_rank);
    if (before != after && after >= 0)
        queue_append(&budget->ranks[after], &journal->in_rank);
    budget->spent = budget->spent - journal->cost + cost;
    journal->cost = cost;
}

/* One that holds over half as much as any other. */
static struct journal *among_largest(const struct journal_budget *budget) {
    const struct queue *rank = &budget->ranks[JOURNAL_RANKS - 1];
    while (!rank->first)
        rank--;
    return CONTAINER_OF(rank->first, struct journal, in_rank);
}

static void drop_oldest(struct journal *journal, struct journal_budget *budget) {
    struct journal_entry *entry = *place_of(journal, journal->oldest);
    journal->oldest++;
    set_cost(journal, budget, journal->cost - cost_of(entry));
    free(entry);
    if (journal->oldest < journal->end) /* the next to go has long been out of the cache */
        __builtin_prefetch(&(*place_of(journal, journal->oldest))->texts_size);
    if (journal->capacity > SMALLEST_RING && journal->end - journal->oldest < journal->capacity / 4)
        resize_ring(journal, journal->capacity / 2);
}

static bool make_place(struct journal *journal) {
    if (journal->end - journal->oldest < journal->capacity)
        return true;
    return resize_ring(journal, journal->capacity ? journal->capacity * 2 : SMALLEST_RING);
}

void journal_add(struct journal *journal, struct journal_budget *budget,
                 const struct logged_request *request) {
    struct journal_entry *entry = make_place(journal) ? new_entry(request) : NULL;
    if (!entry) {
        journal->lost++;
        return;
    }
    *place_of(journal, journal->end) = entry;
    journal->end++;
    set_cost(journal, budget, journal->cost + cost_of(entry));
    while (budget->spent > MAX_JOURNAL_BYTES)
        drop_oldest(among_largest(budget), budget);
}

uint64_t journal_find(const struct journal *journal, uint64_t number) {
    uint64_t low = journal->oldest;
    uint64_t high = journal->end;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if ((*place_of(journal, middle))->facts.number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t journal_number_of(const struct journal *journal, struct request_mark mark) {
    uint64_t index = journal_find(journal, mark.after + 1);
    bool may_be_dropped = index == journal->oldest && index > 0;
    if (!mark.connection || may_be_dropped)
        return 0;
    while (index < journal->end && (*place_of(journal, index))->facts.connection != mark.connection)
        index++;
    return index < journal->end ? (*place_of(journal, index))->facts.number : 0;
}

void journal_note_unsent(const struct journal *journal, uint64_t index) {
    (*place_of(journal, index))->facts.outcome.was_unsent = true;
}

bool journal_read(struct logged_request *out, const struct journal *journal, uint64_t index,
                  struct buffer *copy) {
    if (index < journal->oldest || index >= journal->end)
        return false;
    const struct journal_entry *entry = *place_of(journal, index);
    copy->size = 0;
    buffer_append(copy, entry->texts, entry->texts_size);
    if (copy->failed)
        return false;
    struct span rest = {copy->data, copy->size};
    const char *texts[TEXT_COUNT];
    for (size_t i = 0; i < TEXT_COUNT; i++) {
        texts[i] = *rest.start || i <= PATH ? rest.start : NULL;
        rest = span_from(rest, strlen(rest.start) + 1);
    }
    *out = (struct logged_request){.facts = entry->facts,
                                   .method = texts[METHOD],
                                   .path = texts[PATH],
                                   .query = texts[QUERY],
                                   .task = texts[TASK],
                                   .body = texts[BODY],
                                   .headers = rest};
    return true;
}

void journal_leave_budget(struct journal *journal, struct journal_budget *budget) {
    set_cost(journal, budget, 0);
}

void journal_free(struct journal *journal) {
    for (uint64_t index = journal->oldest; index < journal->end; index++)
        free(*place_of(journal, index));
    free(journal->ring);
}
