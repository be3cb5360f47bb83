/* Requests that fail, and their repeats: unknown-task, unknown-route, no-such-site, bad-request and
 * retried-permanent-error. */
#include "server/conduct/rules.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { REPEATS_ALLOWED_AFTER_ERROR = 3 };

static void report_error(const struct observation *seen) {
    const struct event *event = seen->event;
    struct finding_sink sink = sink_about(seen, &seen->task);
    /* A browser asks for its icon unbidden. */
    if (event->outcome == OUTCOME_UNKNOWN_ROUTE && strcmp(event->path, "/favicon.ico") != 0)
        finding_report(sink, RULE_UNKNOWN_ROUTE, "%s", event->error);
    if (event->outcome == OUTCOME_UNKNOWN_TASK)
        finding_report(sink, RULE_UNKNOWN_TASK, "%s", event->error);
    if (event->outcome == OUTCOME_NO_SUCH_SITE && !event->only_looks)
        finding_report(sink, RULE_NO_SUCH_SITE, "%s", event->error);
    if (event->outcome == OUTCOME_BAD_REQUEST && event->was_refused)
        finding_report(sink, RULE_BAD_REQUEST, "%.16s %.200s got %d: %.600s", event->method,
                       event->path, event->code, event->error);
}

/* A request that got a permanent error, or that a Route's script failed. It is remembered until it
 * gets some other reply. */
struct failed_request {
    struct map_link link;
    char findings_key[24];
    uint64_t last_number;
    uint64_t without_credentials; /* times in a row; some clients send them only after a 401 */
    int16_t permanent_code;
    uint64_t repeats_after_it;
    struct pacing pacing;
};

static bool has_failed(const struct event *event) {
    if (event->outcome == OUTCOME_UNKNOWN_ROUTE && strcmp(event->path, "/favicon.ico") == 0)
        return false;
    return is_permanent_error(event->code) || event->fault == FAULT_REPLACED;
}

/* A poll's query means nothing, and may be there only to get past caches. */
static const char *key_of(char key[MAP_DIGEST_SIZE], const struct event *event) {
    const char *parts[] = {event->method, event->path, event_is_poll(event) ? NULL : event->query,
                           event->body};
    return map_digest(key, parts, COUNT_OF(parts));
}

/* Its findings stay. */
static void forget(struct conduct *conduct, struct failed_request *failed) {
    map_remove(&conduct->failed_requests, &failed->link);
    free(failed);
    conduct->findings.totals->counters--;
}

void conduct_forget_failures(struct conduct *conduct) {
    MAP_EACH (struct failed_request, failed, &conduct->failed_requests)
        forget(conduct, failed);
}

/* At the limit, the tenant's oldest gives way. NULL if there is no room even so. */
static struct failed_request *remember(const struct observation *seen, const char *key) {
    struct conduct *conduct = seen->conduct;
    struct map *all = &conduct->failed_requests;
    if (!has_room_for_counter(conduct, all) && all->first)
        forget(conduct, (struct failed_request *)all->first);
    if (!has_room_for_counter(conduct, all))
        return NULL;
    struct failed_request *failed = map_add_new(all, key, sizeof *failed);
    if (!failed)
        return NULL;
    conduct->findings.totals->counters++;
    snprintf(failed->findings_key, sizeof failed->findings_key, "#%" PRIu64, seen->event->number);
    return failed;
}

static void count(struct failed_request *failed, const struct observation *seen) {
    const struct event *event = seen->event;
    failed->last_number = event->number;
    pacing_note_ask(&failed->pacing, seen);
    if (event->outcome == OUTCOME_NO_CREDENTIALS) {
        failed->without_credentials++;
        return;
    }
    failed->without_credentials = 0;
    if (failed->permanent_code)
        failed->repeats_after_it++;
    if (is_permanent_error(event->code))
        failed->permanent_code = event->code;
    if (event->fault != FAULT_REPLACED)
        return;
    pacing_note_retry_after(&failed->pacing, seen);
    /* Many workers may ask at once whether the server is ready. */
    if (!is_permanent_error(event->code) && event->operation != OPERATION_READY)
        pacing_note_unfinished(&failed->pacing, seen);
}

static void report_repeats(const char *request, int code, uint64_t repeats,
                           struct finding_sink sink) {
    if (repeats > REPEATS_ALLOWED_AFTER_ERROR)
        finding_report(sink, RULE_RETRIED_PERMANENT_ERROR,
                       "%s was sent %" PRIu64
                       " more times after it got %d; that error is permanent, so do not retry",
                       request, repeats, code);
}

static void report(const struct failed_request *failed, const struct event *event,
                   struct finding_sink sink) {
    char request[256], repeats[sizeof request + 32];
    snprintf(request, sizeof request, "%.16s %.200s", event->method, event->path);
    snprintf(repeats, sizeof repeats, "the repeats of %s", request);
    pacing_report(&failed->pacing, repeats, sink);
    report_repeats(request, failed->permanent_code, failed->repeats_after_it, sink);
    if (failed->without_credentials == 0)
        return;
    finding_report(sink, RULE_BAD_REQUEST,
                   "%s got 401 because it had no credentials; send the user and password from the "
                   "server's address as Authorization: Basic",
                   request);
    report_repeats(request, 401, failed->without_credentials - 1, sink);
}

/* Each repeat replaces the findings about its request, and the last one leaves them for good. */
static void observe_repeat(const struct observation *seen) {
    char key[MAP_DIGEST_SIZE];
    struct conduct *conduct = seen->conduct;
    bool fails = has_failed(seen->event);
    struct failed_request *failed = map_find(&conduct->failed_requests, key_of(key, seen->event));
    if (!failed && fails)
        failed = remember(seen, key);
    if (!failed)
        return;
    count(failed, seen);
    finding_store_withdraw(&conduct->findings, SEVERITY_FINDING, failed->findings_key);
    finding_store_withdraw(&conduct->findings, SEVERITY_WARNING, failed->findings_key);
    struct finding_sink sink = sink_about(seen, &seen->task);
    sink.key = fails ? failed->findings_key : NULL;
    report(failed, seen->event, sink);
    if (!fails)
        forget(conduct, failed);
}

void requests_observe(struct observation *seen) {
    if (seen->event->error)
        report_error(seen);
    if (has_failed(seen->event) || seen->conduct->failed_requests.count)
        observe_repeat(seen);
}

void requests_observe_disconnect(struct observation *seen) {
    MAP_EACH (struct failed_request, failed, &seen->conduct->failed_requests) {
        if (failed->last_number == seen->event->number)
            pacing_forget_retry_after(&failed->pacing);
    }
}
