/* The routes of the mocked service: ready, status and start. */
#include "server/http/handlers.h"

#include "contract/records.h"
#include "server/http/negotiate.h"
#include "server/http/routes.h"
#include "server/service/jobs.h"
#include "server/service/polls.h"
#include "server/state/tenants.h"
#include "server/stated_limits.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"

static enum wire_format format_for(const struct request *request) {
    bool xml = negotiate_prefers_xml(request_header(request, "Accept"),
                                     request->route->traits & PREFERS_XML);
    return xml ? WIRE_XML : request->settings->json_format;
}

bool get_ready(const struct request *request, struct reply *reply) {
    (void)request;
    reply->content_type = PLAIN_TEXT;
    buffer_add(reply->body, "Healthy");
    return true;
}

static bool reply_with_status(const struct request *request, const struct task_view *view,
                              struct reply *reply) {
    enum wire_format format = format_for(request);
    bool has_url = request->route->traits & API_V3;
    reply->outcome.state = wds_state_name(view->plan.state);
    if (view->task && view->plan.delay_ms <= 0 && view->plan.cut_after_bytes == NOT_SET) {
        reply->cache_step = &view->task->steps[view->step];
        reply->cache_variant = (unsigned)format * 2 + has_url;
        if ((reply->cached = reply_cache_find(reply->cache_step, reply->cache_variant)))
            return true;
    }
    wds_status status;
    if (!view->task)
        status = view->item->steps->status;
    else if (!store_load_status(&status, view->task, view->step, request->call.arena,
                                request->call.diag))
        return false;
    reply->content_type = message_content_type(format);
    reply_header(reply, "Vary", "Accept");
    message_write_record(reply->body, format, &fields_of_status, &status,
                         has_url ? ALL_FIELDS : ~STATUS_FIELD(url));
    return true;
}

static bool reply_as_scripted(const struct request *request, const struct task_view *view,
                              struct reply *reply) {
    struct step step;
    if (!store_load_step(&step, view->task, view->step, request->call.arena, request->call.diag))
        return false;
    reply->outcome.code = (int16_t)step.plan.http_code;
    reply->scripted_headers = step.headers;
    if (!request->is_head)
        task_asked_to_wait(&request->call, view, record_header_value(step.headers, "Retry-After"));
    if (step.plan.http_code == 202)
        reply_header(reply, "Location", request_url(request));
    if (step.body) {
        reply->content_type = PLAIN_TEXT;
        buffer_add(reply->body, step.body);
    }
    return true;
}

bool get_status(const struct request *request, struct reply *reply) {
    struct task_view view;
    reply->task = request->parameter;
    if (!(request->is_head ? task_peek : task_poll)(&view, &request->call, request->parameter))
        return false;
    reply->plan = view.plan;
    reply->outcome.step = (int32_t)view.step;
    if (view.plan.kind == STEP_DROP) {
        reply->outcome.code = 0;
        reply->outcome.drop = fixture_drop_names[view.plan.drop];
        return true;
    }
    if (!(view.plan.kind == STEP_STATUS ? reply_with_status : reply_as_scripted)(request, &view,
                                                                                 reply))
        return false;
    reply->outcome.was_cut = view.plan.cut_after_bytes != NOT_SET &&
                             (size_t)view.plan.cut_after_bytes < reply->body->size;
    return true;
}

bool start_job(const struct request *request, struct reply *reply) {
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
    if (!job_start(&tasks, request->call.world, request->call.tenant, &job, request->call.arena,
                   request->call.diag))
        return false;
    bool only_ids = request->route->traits & API_V3;
    reply->task = tasks.count == 1 ? ((const wds_download_task *)tasks.items[0])->id : NULL;
    for (size_t i = 0; only_ids && i < tasks.count; i++)
        tasks.items[i] = ((const wds_download_task *)tasks.items[i])->id;
    enum wire_format format = format_for(request);
    reply->content_type = message_content_type(format);
    message_write_list(reply->body, format, only_ids ? NULL : &fields_of_task, &tasks);
    return true;
}
