#include "server/http/leaks.h"

#include "server/service/report.h"

#include <stdlib.h>

enum { CONNECTIONS_ALLOWED = 10 };

/* The open connections that have served one request each, all about one task. */
struct leak {
    struct map_link link;
    struct call call; /* only its service, tenant and latest request */
    const char *task;
    size_t open;
    size_t most;            /* at one time, less those that have since been excused */
    uint64_t newest_so_far; /* the last connection to have opened, when one of these was served */
};

static void tell_service(const struct leak *leak, enum suspicion_change change) {
    struct finding warning = {
        .rule = RULE_LEAKED_CONNECTIONS,
        .task = leak->task,
        .message = "more than 10 connections were left open after one request each; use one "
                   "again for the next poll, or close each after its reply"};
    service_suspect(&leak->call, leak->link.key, change, warning);
}

/* NULL without memory. */
static struct leak *get_leak(struct map *leaks, const struct call *call, const char *task) {
    char key[MAP_DIGEST_SIZE];
    const char *texts[] = {call->tenant, task, key};
    struct leak *leak = map_find(leaks, map_digest(key, texts, 2));
    if (leak)
        return leak;
    leak = map_new_with_texts(sizeof *leak, texts, COUNT_OF(texts));
    if (!leak)
        return NULL;
    leak->call = (struct call){.service = call->service, .tenant = texts[0]};
    leak->task = texts[1];
    leak->link.key = texts[2];
    map_add(leaks, &leak->link);
    return leak;
}

void leaks_note_first_reply(struct map *leaks, struct connection *connection,
                            const struct call *call, const char *task) {
    struct leak *leak = get_leak(leaks, call, task);
    if (!leak)
        return;
    leak->call.request = call->request;
    connection->leak = leak;
    connection->was_in_burst = connection->number <= leak->newest_so_far;
    leak->newest_so_far = connection->all->last_number;
    leak->open++;
    if (leak->open > leak->most)
        leak->most = leak->open;
    if (leak->open > CONNECTIONS_ALLOWED)
        tell_service(leak, SUSPICION_RAISED);
}

static void leave(struct map *leaks, struct connection *connection, bool is_excused) {
    struct leak *leak = connection->leak;
    if (!leak)
        return;
    connection->leak = NULL;
    leak->open--;
    if (is_excused) {
        leak->most--;
        if (leak->most == CONNECTIONS_ALLOWED)
            tell_service(leak, SUSPICION_WITHDRAWN);
    }
    if (leak->open == 0) {
        map_remove(leaks, &leak->link);
        free(leak);
    }
}

void leaks_note_reuse(struct map *leaks, struct connection *connection) {
    leave(leaks, connection, true);
}

/* One that was opened while another was still busy could not have reused that. */
void leaks_note_close(struct map *leaks, struct connection *connection) {
    leave(leaks, connection, connection->was_in_burst);
}
