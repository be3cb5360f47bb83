#include "client/cli/recorded_step.h"

#include "contract/json/write.h"
#include "contract/message.h"
#include "contract/records.h"
#include "contract/redact.h"
#include "util/json/parse.h"

enum { BODY_BYTES_KEPT = 4096 };

static void write_http(struct emitter *json, const struct http_reply *reply, const char *body) {
    emit_int(emit_key(json, "Http"), reply->code);
    const char *const headers[][2] = {{"Content-Type", reply->content_type},
                                      {"Retry-After", reply->retry_after}};
    emit_open(emit_key(json, "Headers"), '{');
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        if (headers[i][1] && *headers[i][1])
            emit_text(emit_key(json, headers[i][0]), headers[i][1]);
    emit_close(json, '}');

    if (*body)
        emit_text(emit_key(json, "Body"), body);
}

static void write_other_reply(struct emitter *json, struct http_reply *reply, bool keep_secrets) {
    /* A status that is cut or unreadable may hold secrets where we cannot find them. */
    char body[BODY_BYTES_KEPT + 2];
    snprintf(body, sizeof body, "%.*s%s", BODY_BYTES_KEPT,
             reply->code == 200 && !keep_secrets ? "redacted" : buffer_text(&reply->body),
             reply->was_cut ? " " : "");
    write_http(json, reply, body);
    if (reply->was_cut)
        emit_int(emit_key(json, "CutAfterBytes"), (int64_t)strlen(body) - 1);
}

static void write_status(struct emitter *json, wds_status *status, bool keep_secrets) {
    for (size_t i = 0; !keep_secrets && i < record_attempt_count(status); i++)
        redact_attempt(record_attempt_at(status, i), arena_of_owner(status));
    json->out->failed |= arena_of_owner(status)->failed;

    /* A fixture can break the contract only as an Http step. */
    struct buffer body = {0};
    struct reader reader = {arena_of_owner(status), &(struct diagnostics){0}, READ_FIXTURE};
    message_write_record(&body, WIRE_JSON, &fields_of_status, status, ALL_FIELDS);
    if (message_read(&reader, span_of(buffer_text(&body)), &fields_of_status, false,
                     &(wds_status){0})) {
        emit_text(emit_key(json, "State"), wds_state_name(status->state));
        write_json_fields(
            json, &fields_of_status, status,
            (status->result ? STATUS_FIELD(result) : 0) |
                (status->intermed_results.items ? STATUS_FIELD(intermed_results) : 0));
    } else {
        struct http_reply reply = {.code = 200, .content_type = message_content_type(WIRE_JSON)};
        write_http(json, &reply, buffer_text(&body));
    }
    json->out->failed |= body.failed;
    buffer_free(&body);
}

json_t *recorded_step_of_reply(struct http_reply *reply, wds_error_kind kind, wds_status *status,
                               bool keep_secrets) {
    struct buffer text = {0};
    struct emitter json = {.out = &text};
    emit_open(&json, '{');
    if (status)
        write_status(&json, status, keep_secrets);
    else if (reply->code >= 200 && reply->code <= 599 && kind != WDS_ERROR_TIMEOUT &&
             !reply->was_reset)
        write_other_reply(&json, reply, keep_secrets);
    else
        emit_text(emit_key(&json, "Drop"), kind == WDS_ERROR_TIMEOUT ? "hang"
                                           : reply->was_reset        ? "reset"
                                                                     : "close");
    emit_close(&json, '}');
    json_t *step =
        text.failed ? NULL : parse_json(span_of(buffer_text(&text)), 0, &(struct diagnostics){0});
    buffer_free(&text);
    return step;
}
