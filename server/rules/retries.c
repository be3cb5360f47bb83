#include "server/rules/retries.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { ASKS_ALLOWED_AFTER_ERROR = 3, LINE_SIZE = 256 };

/* A poll's query means nothing, and may be there only to get past caches. */
const char *retries_key(char key[MAP_DIGEST_SIZE], const struct logged_request *request) {
    const char *parts[] = {request->method, request->path,
                           request->facts.is_poll ? NULL : request->query, request->body};
    return map_digest(key, parts, COUNT_OF(parts));
}

struct retry *retries_add(struct map *retries, const char *key,
                          const struct logged_request *request) {
    char line[LINE_SIZE];
    snprintf(line, sizeof line, "%.16s %.200s", request->method, request->path);
    const char *texts[] = {key, line, request->task};
    struct retry *retry = map_new_with_texts(sizeof *retry, texts, COUNT_OF(texts));
    if (!retry)
        return NULL;
    retry->link.key = texts[0];
    retry->request_line = texts[1];
    retry->task = texts[2];
    map_add(retries, &retry->link);
    return retry;
}

void retries_note(struct retry *retry, const struct request_facts *facts, enum trouble trouble,
                  struct moment moment) {
    retry->last_ask = (struct request_mark){facts->connection, facts->number - 1};
    pacing_note_ask(&retry->pacing, moment, retry->last_ask);
    if (trouble == TROUBLE_CHALLENGE) {
        retry->challenges++;
        return;
    }
    retry->challenges = 0;
    if (retry->permanent_code)
        retry->asks_after_it++;
    if (trouble == TROUBLE_PERMANENT)
        retry->permanent_code = facts->outcome.code;
    /* Many workers may ask at once whether the server is ready. */
    if (trouble == TROUBLE_OF_ROUTE && (facts->is_start || retry->task))
        pacing_note_unfinished(&retry->pacing, moment, retry->last_ask);
}

static void check_repeats(const struct retry *retry, int code, uint64_t repeats,
                          struct finding_sink sink) {
    if (repeats > ASKS_ALLOWED_AFTER_ERROR)
        finding_report(sink, RULE_RETRIED_PERMANENT_ERROR,
                       "%s was sent %" PRIu64 " more times after it got %d; asking again cannot "
                       "change that, so take it as final",
                       retry->request_line, repeats, code);
}

void retries_check(const struct retry *retry, struct finding_sink sink) {
    char asks[LINE_SIZE + 32];
    snprintf(asks, sizeof asks, "the repeats of %s", retry->request_line);
    pacing_check(&retry->pacing, asks, sink);
    sink = finding_at(sink, retry->last_ask);
    check_repeats(retry, retry->permanent_code, retry->asks_after_it, sink);
    if (retry->challenges == 0)
        return;
    finding_report(sink, RULE_BAD_REQUEST,
                   "%s got 401, as it had no credentials; send the user and password of the "
                   "server's address as Authorization: Basic",
                   retry->request_line);
    check_repeats(retry, 401, retry->challenges - 1, sink);
}
