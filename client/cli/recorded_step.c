#include "client/cli/recorded_step.h"

#include "contract/fixture.h"
#include "contract/json/write.h"
#include "contract/message.h"
#include "contract/records.h"
#include "util/json/parse.h"
#include "util/masking/masking.h"

enum { BODY_BYTES_KEPT = 4096 };

static void write_http(struct emitter *json, const struct http_reply *reply, const char *body) {
    emit_int(emit_key(json, "Http"), reply->code);
    emit_open(emit_key(json, "Headers"), '{');
    if (reply->content_type && *reply->content_type)
        emit_text(emit_key(json, "Content-Type"), reply->content_type);
    if (reply->retry_after && *reply->retry_after)
        emit_text(emit_key(json, "Retry-After"), reply->retry_after);
    emit_close(json, '}');

    if (*body)
        emit_text(emit_key(json, "Body"), body);
}

static bool is_harmless(struct span key, const json_t *value) {
    if (json_is_null(value) || (json_is_array(value) && json_array_size(value) == 0))
        return true;
    if (span_is(key, "State") || span_is(key, "TaskState"))
        return json_is_string(value) || json_is_number(value);
    return span_is(key, "Url") && json_is_string(value) &&
           !strpbrk(json_string_value(value), "@?#;");
}

/* Whether it holds no more than a state, perhaps an unknown one, and a plain URL. */
static bool is_bare_state(struct span body) {
    json_t *tree = parse_json(body, JSON_REJECT_DUPLICATES, &(struct diagnostics){0});
    bool is_bare = json_is_object(tree);
    const char *key;
    json_t *value;
    json_object_foreach (tree, key, value) {
        if (!is_harmless(span_of(key), value))
            is_bare = false;
    }
    json_decref(tree);
    return is_bare;
}

/* A 200 that is cut, unreadable or no status at all may hold secrets where we cannot find them. */
static bool may_hold_secrets(struct http_reply *reply) {
    struct span body = span_of(buffer_text(&reply->body));
    return reply->code == 200 && body.length > 0 && !is_bare_state(body);
}

static void write_other_reply(struct emitter *json, struct http_reply *reply, bool keep_secrets) {
    struct arena arena = {0};
    const char *text = buffer_text(&reply->body);
    if (!keep_secrets)
        text =
            may_hold_secrets(reply) ? REDACTED : masking_copy(&arena, text, masking_add_document);
    /* A body that was cut gets one more byte, so that the step has something to cut off. */
    char body[BODY_BYTES_KEPT + 2];
    snprintf(body, sizeof body, "%.*s%s", BODY_BYTES_KEPT, text ? text : REDACTED,
             reply->was_cut ? " " : "");
    arena_free(&arena);
    write_http(json, reply, body);
    if (reply->was_cut)
        emit_int(emit_key(json, "CutAfterBytes"), (int64_t)strlen(body) - 1);
}

static void write_status(struct emitter *json, wds_status *status) {
    if (arena_of_owner(status)->failed)
        json->out->failed = true;

    /* A status that the fixture reader would refuse is kept as a raw Http step. */
    struct buffer body = {0};
    struct diagnostics ignored = {0};
    struct reader reader = {
        .arena = arena_of_owner(status), .diag = &ignored, .mode = READ_FIXTURE};
    wds_status read_back = {0};
    write_json_record(&(struct emitter){.out = &body}, &fields_of_status, status, ALL_FIELDS);
    if (message_read(&reader, span_of(buffer_text(&body)), &fields_of_status, false, &read_back)) {
        field_set fields = STATUS_FIELD(extra);
        if (status->result)
            fields |= STATUS_FIELD(result);
        if (status->intermed_results.items)
            fields |= STATUS_FIELD(intermed_results);
        emit_text(emit_key(json, "State"), wds_state_name(status->state));
        write_json_fields(json, &fields_of_status, status, fields);
    } else {
        struct http_reply reply = {.code = 200, .content_type = message_content_type(WIRE_JSON)};
        body.size = 0;
        message_write_record(&body, WIRE_JSON, &fields_of_status, status, ALL_FIELDS);
        write_http(json, &reply, buffer_text(&body));
    }
    if (body.failed)
        json->out->failed = true;
    buffer_free(&body);
}

json_t *recorded_step_of_reply(struct http_reply *reply, wds_error_kind kind, wds_status *status,
                               bool keep_secrets) {
    struct buffer text = {0};
    struct emitter json = {.out = &text};
    emit_open(&json, '{');
    if (status)
        write_status(&json, status);
    else if (kind == WDS_ERROR_TIMEOUT)
        emit_text(emit_key(&json, "Drop"), fixture_drop_names[DROP_HANG]);
    else if (reply->was_reset)
        emit_text(emit_key(&json, "Drop"), fixture_drop_names[DROP_RESET]);
    else if (reply->code < 200 || reply->code > 599)
        emit_text(emit_key(&json, "Drop"), fixture_drop_names[DROP_CLOSE]);
    else
        write_other_reply(&json, reply, keep_secrets);
    emit_close(&json, '}');
    json_t *step = NULL;
    if (!text.failed)
        step = parse_json(span_of(buffer_text(&text)), 0, &(struct diagnostics){0});
    buffer_free(&text);
    return step;
}
