/* The routes of the mocked service that crawl and scrape. */
#include "server/service/queries.h"

#include "contract/records.h"
#include "server/http/handlers.h"
#include "server/http/routes.h"
#include "server/http/selections.h"
#include "util/stopwatch.h"

/* A held request looks this often at its script, since a test may move the clock or replace it. */
enum { LOOK_AGAIN_MS = 20 };
/* The vendor's v3 client follows a 202 at once, so each one is held back for a while. */
#define LONGEST_HOLD_BEFORE_202_SEC 0.95

/* It lasts while the request is held. */
struct asking {
    struct query query;
    enum selection_form form;
    const char *location; /* NULL if a GET cannot repeat the call */
    double began;
};

static bool refuse_convert(const struct request *request, struct list selections,
                           struct reply *reply) {
    for (size_t i = 0; i < selections.count; i++) {
        const struct selection *selection = selections.items[i];
        if (selection->convert && *selection->convert) {
            reply->outcome.code = 501;
            return FAIL(request->call.diag, "wdsmock does not implement Convert, here \"%.60s\"",
                        selection->convert);
        }
    }
    return true;
}

/* NULL after an error. */
static struct asking *read_asking(const struct request *request, enum selection_form form,
                                  struct reply *reply) {
    struct list selections;
    if (!selections_read(&selections, request, form) || !refuse_convert(request, selections, reply))
        return NULL;
    struct asking *asking = arena_alloc(request->call.arena, sizeof *asking);
    if (!asking) {
        FAIL_NO_MEMORY(request->call.diag);
        return NULL;
    }
    *asking = (struct asking){
        .query = {request->parameter, form == SELECT_LINKS, selections, SCRIPT_PASS_POLLS},
        .form = form,
        .location = selections_as_url(request, selections, form),
        .began = stopwatch_seconds()};
    if (request->is_head)
        asking->query.move = SCRIPT_PEEK;
    else if ((request->route->traits & DEFERS) && asking->location)
        asking->query.move = SCRIPT_ONE_POLL;
    return asking;
}

static void reply_with_found(const struct request *request, const struct asking *asking,
                             struct list found, struct reply *reply) {
    enum wire_format format = request_reply_format(request);
    reply->content_type = message_content_type(format);
    reply_header(reply, "Vary", "Accept");
    if (asking->form == SELECT_LINKS) {
        message_write_list(reply->body, format, &fields_of_task, &found);
    } else if (asking->form == SELECT_NAMED) {
        message_write_list(reply->body, format, &fields_of_scrape_result, &found);
    } else {
        const struct scrape_result *result = found.items[0];
        message_write_list(reply->body, format, NULL, &result->values);
    }
}

static bool refuse_no_page(const struct request *request, struct reply *reply) {
    const wds_status *status = &reply->poll.step.status;
    struct diagnostics *diag = request->call.diag;
    reply->outcome.code = status->state == WDS_STATE_DELETED ? 404 : 403;
    size_t attempts = record_attempt_count(status);
    const wds_download_info *last = attempts ? record_attempt_at(status, attempts - 1) : NULL;
    const char *reason = last && last->reason_phrase ? last->reason_phrase : "";
    if (status->state == WDS_STATE_HANDLED)
        return FAIL(diag, "%.300s could not be had: its task is Handled, but with %d %.200s",
                    status->url, status->result->http_status_code, reason);
    bool is_explained = *reason && last->http_status_code == 0;
    return FAIL(diag, "%.300s could not be had: its task is %s%s%.200s", status->url,
                wds_state_name(status->state), is_explained ? ": " : "",
                is_explained ? reason : "");
}

static bool reply_unfinished(const struct request *request, const struct asking *asking,
                             struct reply *reply) {
    if (asking->query.move == SCRIPT_PASS_POLLS)
        return FAIL_AS(request->call.diag, CAUSE_UNPROCESSABLE,
                       "the task \"%.200s\" stays %s, so it has no page to wait for",
                       request->parameter, wds_state_name(reply->poll.step.plan.state));
    reply->outcome.code = 202;
    if (asking->location)
        reply_header(reply, "Location", asking->location);
    return true;
}

static bool should_hold(const struct asking *asking) {
    if (asking->query.move == SCRIPT_ONE_POLL)
        return stopwatch_seconds() - asking->began < LONGEST_HOLD_BEFORE_202_SEC;
    return asking->query.move == SCRIPT_PASS_POLLS;
}

static bool answer_query(const struct request *request, enum selection_form form,
                         struct reply *reply) {
    if (!reply->held_work)
        reply->held_work = read_asking(request, form, reply);
    const struct asking *asking = reply->held_work;
    struct query_result result;
    if (!asking || !service_query(&result, &reply->poll, &request->call, &asking->query))
        return false;

    if (result.outcome == QUERY_TOO_EARLY && should_hold(asking)) {
        reply->run_again_ms = LOOK_AGAIN_MS;
        return true;
    }
    if (result.outcome == QUERY_NO_PAGE)
        return refuse_no_page(request, reply);
    if (result.outcome == QUERY_SCRIPTED)
        reply_as_scripted(reply, &reply->poll.step, request_reply_format(request),
                          asking->location);
    else if (result.outcome == QUERY_FOUND)
        reply_with_found(request, asking, result.found, reply);
    else if (!reply_unfinished(request, asking, reply))
        return false;
    reply_follow_plan(reply);
    return true;
}

bool handler_crawl(const struct request *request, struct reply *reply) {
    return answer_query(request, SELECT_LINKS, reply);
}

bool handler_scrape(const struct request *request, struct reply *reply) {
    return answer_query(request, SELECT_VALUES, reply);
}

bool handler_scrape_named(const struct request *request, struct reply *reply) {
    return answer_query(request, SELECT_NAMED, reply);
}
