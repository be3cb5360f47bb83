#include "server/service/labels.h"

#include "server/service/service_internal.h"

#include <stdio.h>

/* Whether a redirect made the download end at another URL than it began with. */
static bool was_redirected(const wds_status *status) {
    wds_download_info_list earlier = status->intermed_results;
    bool has_redirect = false;
    for (size_t i = 0; i < earlier.count; i++)
        if (earlier.items[i]->http_status_code / 100 == 3)
            has_redirect = true;
    return has_redirect && strcmp(earlier.items[0]->url, status->result->url) != 0;
}

static bool read_result(struct result_brief *out, const struct task *task, size_t index,
                        struct diagnostics *diag) {
    struct arena scratch = {0};
    struct step step;
    bool ok = task->methods->read_reply(&step, task, index, &scratch, diag);
    const wds_download_info *result = ok ? step.status.result : NULL;
    *out = (struct result_brief){.is_known = ok, .exists = result != NULL};
    if (result) {
        out->code = result->http_status_code;
        out->is_success = result->is_success;
        out->was_redirected = was_redirected(&step.status);
    }
    arena_free(&scratch);
    return ok;
}

/* A job's tree asks for each of its tasks again and again, and they may be in the database. */
static bool find_result(struct result_brief *out, const struct call *call, const char *id,
                        size_t step) {
    struct lock *lock = &state_of(call)->lock;
    struct task task;
    if (!service_find_task(&task, call, id))
        return false;
    if (!task.replies || step + 1 < task_step_count(&task))
        return read_result(out, &task, step, call->diag);
    lock_acquire(lock);
    *out = task.entry->last_result;
    lock_release(lock);
    if (out->is_known)
        return true;
    bool ok = read_result(out, &task, step, call->diag);
    lock_acquire(lock);
    task.entry->last_result = *out;
    lock_release(lock);
    return ok;
}

static void label_status(struct step_label *out, const struct step_plan *plan,
                         struct result_brief result) {
    const char *state = wds_state_name(plan->state);
    const char *cut = plan->cut_after_bytes == NOT_SET ? "" : ", cut short";
    if (!script_is_handled(plan))
        snprintf(out->text, sizeof out->text, "%s%s", state, cut);
    else if (result.exists)
        snprintf(out->text, sizeof out->text, "%s %d%s%s", state, result.code,
                 result.was_redirected ? " after a redirect" : "", cut);
    else
        snprintf(out->text, sizeof out->text, "%s, no Result%s", state, cut);

    if (*cut)
        out->kind = "fault";
    else if (script_is_unfinished(plan))
        out->kind = "unfinished";
    else if (script_is_handled(plan) && !result.exists)
        out->kind = "unclear";
    else
        out->kind = result.is_success ? "downloaded" : "failed";
}

bool service_label_step(struct step_label *out, const struct call *call, const char *id,
                        size_t step, const struct step_plan *plan) {
    struct result_brief result = {0};
    if (script_is_handled(plan) && !find_result(&result, call, id, step))
        return false;
    out->kind = "fault";
    if (plan->kind == STEP_HTTP)
        snprintf(out->text, sizeof out->text, "HTTP %d", plan->http_code);
    else if (plan->kind == STEP_DROP)
        snprintf(out->text, sizeof out->text, "Drop: %s", fixture_drop_names[plan->drop]);
    else
        label_status(out, plan, result);
    return true;
}
