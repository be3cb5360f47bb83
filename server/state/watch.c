#include "server/state/watch.h"

#include "server/state/subject.h"
#include "server/state/tenants.h"
#include "server/stated_limits.h"

#include <stdlib.h>

struct suspicion {
    struct map_link link;
    enum rule rule;
    const char *task, *message;
    struct request_mark request;
    bool is_refuted;
};

static bool has_room(const struct state *state, const struct map *watched) {
    return watched->count < MAX_TENANT_FINDINGS && state->watched < MAX_NOTED_FINDINGS;
}

static void forget(struct state *state, struct map *watched, struct map_link *record) {
    map_remove(watched, record);
    free(record);
    state->watched--;
}

static void settle(struct state *state, struct tenant *tenant, struct retry *retry) {
    struct subject subject = subject_for_log(state, tenant, NULL);
    subject_name_task(&subject, state, tenant, retry->task);
    retries_check(retry, subject_sink(&subject));
    forget(state, &tenant->retries, &retry->link);
}

void watch_settle_requests(struct state *state, struct tenant *tenant) {
    MAP_EACH (struct retry, retry, &tenant->retries) {
        settle(state, tenant, retry);
    }
}

/* At the limit, the tenant's oldest gives way. NULL if there is no room even so. */
static struct retry *add_retry(struct state *state, struct tenant *tenant, const char *key,
                               const struct logged_request *request) {
    if (!has_room(state, &tenant->retries) && tenant->retries.first)
        settle(state, tenant, (struct retry *)tenant->retries.first);
    struct retry *retry = NULL;
    if (has_room(state, &tenant->retries))
        retry = retries_add(&tenant->retries, key, request);
    if (retry)
        state->watched++;
    return retry;
}

struct retry *watch_request(struct state *state, struct tenant *tenant,
                            const struct logged_request *request, enum trouble trouble) {
    char key[MAP_DIGEST_SIZE];
    if (trouble == NO_TROUBLE && tenant->retries.count == 0)
        return NULL;
    struct retry *retry = map_find(&tenant->retries, retries_key(key, request));
    if (!retry && trouble != NO_TROUBLE)
        retry = add_retry(state, tenant, key, request);
    if (!retry)
        return NULL;
    retries_note(retry, &request->facts, trouble, tenant_moment_of_use(tenant));
    if (trouble != NO_TROUBLE)
        return retry;
    settle(state, tenant, retry);
    return NULL;
}

static struct suspicion *add_suspicion(struct state *state, struct tenant *tenant, const char *key,
                                       const struct finding *warning) {
    const char *texts[] = {key, warning->task, warning->message};
    struct suspicion *suspicion = NULL;
    if (has_room(state, &tenant->suspicions))
        suspicion = map_new_with_texts(sizeof *suspicion, texts, COUNT_OF(texts));
    if (!suspicion)
        return NULL;
    *suspicion = (struct suspicion){.link.key = texts[0],
                                    .rule = warning->rule,
                                    .task = texts[1],
                                    .message = texts[2],
                                    .request = warning->request};
    map_add(&tenant->suspicions, &suspicion->link);
    state->watched++;
    return suspicion;
}

void watch_suspect(struct state *state, struct tenant *tenant, const char *key,
                   enum suspicion_change change, const struct finding *warning) {
    struct suspicion *suspicion = map_find(&tenant->suspicions, key);
    if (change == SUSPICION_WITHDRAWN) {
        if (suspicion)
            forget(state, &tenant->suspicions, &suspicion->link);
        return;
    }
    if (!suspicion)
        suspicion = add_suspicion(state, tenant, key, warning);
    if (suspicion && change == SUSPICION_REFUTED)
        suspicion->is_refuted = true;
}

void watch_report(const struct state *state, const struct tenant *tenant,
                  struct finding_sink sink) {
    struct subject subject = subject_for_sink(tenant->link.key, NULL, sink);
    MAP_EACH (struct retry, retry, &tenant->retries) {
        subject_name_task(&subject, state, tenant, retry->task);
        retries_check(retry, subject_sink(&subject));
    }
    MAP_EACH (struct suspicion, suspicion, &tenant->suspicions) {
        subject_name_task(&subject, state, tenant, suspicion->task);
        if (!suspicion->is_refuted)
            finding_report(finding_at(subject_sink(&subject), suspicion->request), suspicion->rule,
                           "%s", suspicion->message);
    }
}
