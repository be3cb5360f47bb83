/* leaked-connections: a client that opens a connection for each poll, and never closes it. */
#include "server/conduct/rules.h"

#include <stdlib.h>

enum { CONNECTIONS_ALLOWED = 10 };

/* The open connections that have served one request each, all about one task. They outlast a reset
 * of their tenant, so they are not part of its conduct. */
struct idle_connections {
    struct map_link link;
    const char *tenant;
    size_t open;
    size_t most;            /* at one time, less those that have since been excused */
    uint64_t newest_so_far; /* the last connection to have opened, when one of these was served */
};

/* NULL without memory. */
static struct idle_connections *find_or_add(struct map *all_idle, const struct observation *seen) {
    char key[MAP_DIGEST_SIZE];
    const char *texts[] = {seen->conduct->findings.tenant, seen->task.id};
    struct idle_connections *idle = map_find(all_idle, map_digest(key, texts, COUNT_OF(texts)));
    if (idle)
        return idle;
    texts[1] = key;
    idle = map_new_with_texts(sizeof *idle, texts, COUNT_OF(texts));
    if (!idle)
        return NULL;
    idle->tenant = texts[0];
    idle->link.key = texts[1];
    map_add(all_idle, &idle->link);
    return idle;
}

void conduct_observe_first_reply(struct observation *seen, struct map *all_idle,
                                 struct connection_history *connection, uint64_t newest) {
    struct idle_connections *idle = seen->task.id ? find_or_add(all_idle, seen) : NULL;
    if (!idle)
        return;
    *connection = (struct connection_history){idle, .was_in_burst = seen->event->connection <=
                                                                    idle->newest_so_far};
    idle->newest_so_far = newest;
    idle->open++;
    if (idle->open > idle->most)
        idle->most = idle->open;
    if (idle->open <= CONNECTIONS_ALLOWED)
        return;
    struct finding_sink sink = sink_about(seen, &seen->task);
    sink.key = idle->link.key;
    finding_store_withdraw(&seen->conduct->findings, SEVERITY_WARNING, sink.key);
    finding_report(sink, RULE_LEAKED_CONNECTIONS,
                   "more than %d connections were left open after one request each; reuse a "
                   "connection for the next poll, or close each connection after its reply",
                   CONNECTIONS_ALLOWED);
}

const char *conduct_tenant_of(const struct connection_history *connection) {
    return connection->idle ? connection->idle->tenant : NULL;
}

void conduct_observe_idle_end(struct conduct *conduct, struct map *all_idle,
                              struct connection_history *connection, bool has_closed) {
    struct idle_connections *idle = connection->idle;
    /* One that was opened while another was still busy could not have reused that other. */
    if (!has_closed || connection->was_in_burst) {
        idle->most--;
        if (conduct && idle->most == CONNECTIONS_ALLOWED)
            finding_store_withdraw(&conduct->findings, SEVERITY_WARNING, idle->link.key);
    }
    connection->idle = NULL;
    idle->open--;
    if (idle->open == 0) {
        map_remove(all_idle, &idle->link);
        free(idle);
    }
}
