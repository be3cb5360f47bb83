/* The routes of the mocked service: ready, status and start. */
#include "server/http/handlers.h"

#include "contract/records.h"
#include "server/http/request_url.h"
#include "server/http/routes.h"
#include "server/service/start.h"
#include "server/stated_limits.h"

bool handler_get_ready(const struct request *request, struct reply *reply) {
    (void)request;
    reply->content_type = PLAIN_TEXT;
    buffer_add(reply->body, "Healthy");
    return true;
}

static void reply_with_status(struct reply *reply, enum wire_format format, bool has_url) {
    const struct step *step = &reply->poll.step;
    if (reply->poll.cached_reply)
        return;
    reply->content_type = message_content_type(format);
    reply_header(reply, "Vary", "Accept");
    message_write_record(reply->body, format, &fields_of_status, &step->status,
                         has_url ? ALL_FIELDS : ~STATUS_FIELD(url));
}

/* A number of its own for each way in which one step can be written. */
static unsigned cache_variant(enum wire_format format, bool has_url) {
    return (unsigned)format * 2 + has_url;
}

bool handler_get_status(const struct request *request, struct reply *reply) {
    enum wire_format format = request_reply_format(request);
    bool has_url = request->route->traits & API_V3;
    struct poll_request asked = {.id = request->parameter,
                                 .counts = !request->is_head,
                                 .variant = cache_variant(format, has_url),
                                 .is_uncached = request->trusted_origin || reply->route_step};
    enum poll_result result = service_poll(&reply->poll, &request->call, &asked);
    if (result == POLL_FAILED)
        return false;
    reply->needs_turn = result == POLL_NEEDS_TURN;
    if (reply->needs_turn)
        return true;

    const struct step_plan *plan = &reply->poll.step.plan;
    if (plan->kind == STEP_STATUS)
        reply_with_status(reply, format, has_url);
    else
        reply_as_scripted(reply, &reply->poll.step, format,
                          plan->http_code == 202 ? request_url(request) : NULL);
    reply_follow_plan(reply);
    return true;
}

static bool list_ids(struct strings *out, struct list tasks, const struct call *call) {
    out->items = arena_array(call->arena, tasks.count, sizeof(char *));
    if (!out->items)
        return FAIL_NO_MEMORY(call->diag);
    for (out->count = 0; out->count < tasks.count; out->count++) {
        const wds_download_task *task = tasks.items[out->count];
        out->items[out->count] = task->id;
    }
    return true;
}

bool handler_start_job(const struct request *request, struct reply *reply) {
    struct reader reader = {request->call.arena, request->call.diag, READ_MESSAGE};
    struct job_config job = {0};
    struct list tasks;
    if (request->body.length > MAX_JOB_BYTES)
        return FAIL_AS(request->call.diag, CAUSE_TOO_LARGE,
                       "a JobConfig is over the limit of %zu MiB", MAX_JOB_BYTES / MIB);
    if (!message_read(&reader, request->body, &fields_of_job_config, false, &job))
        return false;
    if (request->parameter)
        job.job_name = request->parameter;
    if (!service_start_job(&tasks, &request->call, &job, request->body))
        return false;
    if (!list_ids(&reply->started, tasks, &request->call))
        return false;
    if (tasks.count == 1)
        reply->task = reply->started.items[0];
    enum wire_format format = request_reply_format(request);
    reply->content_type = message_content_type(format);
    if (request->route->traits & API_V3)
        message_write_list(reply->body, format, NULL, &reply->started);
    else
        message_write_list(reply->body, format, &fields_of_task, &tasks);
    return true;
}
