#include "server/conduct/event.h"

#include "server/stated_limits.h"

#include <stdio.h>
#include <stdlib.h>

const char *const event_operation_names[OPERATION_COUNT] = {[OPERATION_READY] = "ready",
                                                            [OPERATION_START] = "start",
                                                            [OPERATION_STATUS] = "status",
                                                            [OPERATION_CRAWL] = "crawl",
                                                            [OPERATION_SCRAPE] = "scrape"};

static const struct {
    size_t offset, longest;
} texts[] = {
    {offsetof(struct event, method), 16},
    {offsetof(struct event, path), 512},
    {offsetof(struct event, query), MAX_HEADER_BYTES},
    {offsetof(struct event, body), MAX_JOURNAL_BODY_BYTES},
    {offsetof(struct event, task), MAX_ID_BYTES},
    {offsetof(struct event, url), MAX_JOURNAL_TEXT_BYTES},
    {offsetof(struct event, selectors), MAX_JOURNAL_TEXT_BYTES},
    {offsetof(struct event, samples), 512},
    {offsetof(struct event, error), MAX_JOURNAL_TEXT_BYTES},
};

static const char **text_of(const struct event *event, size_t index) {
    return (const char **)((const char *)event + texts[index].offset);
}

struct event *event_copy(const struct event *event, size_t *size) {
    size_t lengths[COUNT_OF(texts)];
    *size = sizeof *event + event->headers.length + COUNT_OF(texts);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *text = *text_of(event, i);
        lengths[i] = text ? strnlen(text, texts[i].longest) : 0;
        *size += lengths[i];
    }
    struct event *copy = malloc(*size);
    if (!copy)
        return NULL;
    *copy = *event;
    char *at = (char *)(copy + 1);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *text = *text_of(event, i);
        if (!text)
            continue;
        *text_of(copy, i) = at;
        at = mempcpy(at, text, lengths[i]);
        *at++ = '\0';
    }
    if (event->headers.length)
        copy->headers.start = memcpy(at, event->headers.start, event->headers.length);
    return copy;
}

const char *event_describe_reply(char text[EVENT_REPLY_SIZE], const struct event *event) {
    const char *remark = event->was_cut ? ", cut short" : "";
    if (event->was_unsent)
        remark = ", but the client had disconnected";
    if (event->outcome == OUTCOME_ABANDONED)
        snprintf(text, EVENT_REPLY_SIZE, "the client disconnected while waiting");
    else if (event->drop)
        snprintf(text, EVENT_REPLY_SIZE, "%s", event->drop);
    else if (event->state)
        snprintf(text, EVENT_REPLY_SIZE, "%d %s%s", event->code, event->state, remark);
    else
        snprintf(text, EVENT_REPLY_SIZE, "%d%s", event->code, remark);
    return text;
}

void event_explain_reply(struct buffer *out, const struct event *event) {
    char reply[EVENT_REPLY_SIZE];
    struct event stateless = *event;
    stateless.state = NULL;
    buffer_add(out, event_describe_reply(reply, &stateless));
    if (event->state && (!event->selectors || event->outcome == OUTCOME_UNFINISHED))
        buffer_format(out, ", the task is %s", event->state);
}

void event_describe(struct buffer *out, const struct event *event) {
    char reply[EVENT_REPLY_SIZE];
    buffer_format(out, "%.20s %.500s -> %s", event->method, event->path,
                  event_describe_reply(reply, event));
    if (event->step != NOT_SET)
        buffer_format(out, ", step %d", event->step);
    if (event->error)
        buffer_format(out, ": %s", event->error);
}

bool event_next_header(struct span *headers, const char **name, const char **value) {
    if (headers->length == 0)
        return false;
    *name = headers->start;
    *value = *name + strlen(*name) + 1;
    *headers = span_from(*headers, (size_t)(*value - *name) + strlen(*value) + 1);
    return true;
}

static bool has_header(struct span headers, const char *wanted) {
    const char *name, *value;
    while (event_next_header(&headers, &name, &value))
        if (text_same_word(name, wanted))
            return true;
    return false;
}

static void add_values(struct buffer *out, struct span headers, const char *wanted) {
    const char *name, *value;
    const char *separator = "";
    while (event_next_header(&headers, &name, &value)) {
        if (!text_same_word(name, wanted))
            continue;
        buffer_add(out, separator);
        separator = text_same_word(name, "Cookie") ? "; " : ", ";
        buffer_add(out, value);
    }
}

struct span event_join_headers(struct span headers, struct arena *arena) {
    struct buffer joined = {0};
    struct span rest = headers;
    const char *name, *value;
    while (event_next_header(&rest, &name, &value)) {
        if (has_header((struct span){headers.start, (size_t)(name - headers.start)}, name))
            continue;
        buffer_append(&joined, name, strlen(name) + 1);
        add_values(&joined, headers, name);
        buffer_put(&joined, '\0');
    }
    size_t size = joined.size;
    return (struct span){arena_take(arena, &joined), size};
}
