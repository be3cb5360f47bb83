/* The control routes under /_mock/jobs. */
#include "server/service/jobs.h"

#include "server/http/handlers.h"

static void emit_summary(struct emitter *json, const struct job_summary *job) {
    emit_text(emit_key(json, "Name"), job->name);
    emit_int(emit_key(json, "Starts"), job->starts);
    emit_int(emit_key(json, "Tasks"), (int64_t)job->task_count);
}

bool handler_get_jobs(const struct request *request, struct reply *reply) {
    struct list jobs;
    if (!service_list_jobs(&jobs, &request->call))
        return false;
    struct emitter json = reply_json(reply);
    emit_open(emit_key(&json, "Jobs"), '[');
    for (size_t i = 0; i < jobs.count; i++) {
        emit_open(&json, '{');
        emit_summary(&json, jobs.items[i]);
        emit_close(&json, '}');
    }
    emit_close(&json, ']');
    emit_close(&json, '}');
    return true;
}

bool handler_get_job(const struct request *request, struct reply *reply) {
    struct job_summary job;
    const char *config;
    if (!service_look_at_job(&job, &config, &request->call, request->parameter))
        return false;
    struct emitter json = reply_json(reply);
    emit_summary(&json, &job);
    emit_raw(emit_key(&json, "Config"), config);
    emit_close(&json, '}');
    return true;
}
