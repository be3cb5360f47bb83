/* The routes of the mocked service: ready, status and start. */
#include "server/http/handlers.h"

#include "contract/records.h"
#include "server/http/request_url.h"
#include "server/http/routes.h"
#include "server/service/jobs.h"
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
                                 .is_uncached = request->trusted_origin != NULL};
    reply->task = request->parameter;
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
        reply_as_scripted(reply, plan->http_code == 202 ? request_url(request) : NULL);
    reply_follow_plan(reply);
    return true;
}

static const char *id_at(const struct list *tasks, size_t index) {
    const wds_download_task *task = tasks->items[index];
    return task->id;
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

    if (tasks.count == 1)
        reply->task = id_at(&tasks, 0);
    bool only_ids = request->route->traits & API_V3;
    for (size_t i = 0; only_ids && i < tasks.count; i++)
        tasks.items[i] = id_at(&tasks, i);
    enum wire_format format = request_reply_format(request);
    reply->content_type = message_content_type(format);
    message_write_list(reply->body, format, only_ids ? NULL : &fields_of_task, &tasks);
    return true;
}
