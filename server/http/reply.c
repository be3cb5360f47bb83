#include "server/http/reply.h"

#include "contract/records.h"

#include <microhttpd.h>
#include <stdlib.h>

void reply_header(struct reply *reply, const char *name, const char *value) {
    if (!value || reply->header_count == MAX_OWN_HEADERS) {
        reply->body->failed = true;
        return;
    }
    reply->headers[reply->header_count].name = name;
    reply->headers[reply->header_count].value = value;
    reply->header_count++;
}

struct emitter reply_json(struct reply *reply) {
    struct emitter json = {.out = reply->body};
    reply->content_type = message_content_type(WIRE_JSON);
    emit_open(&json, '{');
    return json;
}

void reply_as_scripted(struct reply *reply, const struct step *step, enum wire_format format,
                       const char *location) {
    reply->code = (int16_t)(step->plan.kind == STEP_DROP ? 0 : step->plan.http_code);
    reply->scripted_headers = step->headers;
    if (step->plan.http_code == 202 && location)
        reply_header(reply, "Location", location);
    if (step->xml_body) {
        reply->content_type = message_content_type(format);
        buffer_add(reply->body, format == WIRE_XML ? step->xml_body : step->body);
    } else if (step->body) {
        reply->content_type = PLAIN_TEXT;
        buffer_add(reply->body, step->body);
    }
}

void reply_start_over(struct reply *reply, int16_t code) {
    reply->code = code;
    reply->content_type = NULL;
    reply->is_as_written = false;
    reply->scripted_headers = (wds_header_list){0};
    reply->body->size = 0;
    reply->body->failed = false;
}

enum {
    RESPONSE_OVERHEAD = 768, /* what libmicrohttpd and the cache spend, beyond the body */
    CUT_BLOCK_SIZE = 16384,
    LARGEST_COPIED = 65536
};

struct cut_body {
    char *bytes;
    size_t size; /* how many of them are sent */
};

static ssize_t read_cut_body(void *context, uint64_t position, char *out, size_t room) {
    const struct cut_body *body = context;
    if (position >= body->size)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    size_t size = body->size - position < room ? body->size - position : room;
    memcpy(out, body->bytes + position, size);
    return (ssize_t)size;
}

static void free_cut_body(void *context) {
    struct cut_body *body = context;
    free(body->bytes);
    free(body);
}

/* Promises the whole body, and sends `size` bytes of it. */
static struct MHD_Response *cut_response(struct buffer *whole, size_t size) {
    struct cut_body *body = malloc(sizeof *body);
    if (!body)
        return NULL;
    *body = (struct cut_body){whole->data, size};
    struct MHD_Response *response = MHD_create_response_from_callback(
        whole->size, CUT_BLOCK_SIZE, read_cut_body, body, free_cut_body);
    if (response)
        *whole = (struct buffer){0};
    else
        free(body);
    return response;
}

/* A small body is copied, so that its buffer can be used again. A large one is taken over. */
static struct MHD_Response *whole_response(struct buffer *body) {
    if (body->size <= LARGEST_COPIED)
        return MHD_create_response_from_buffer(body->size, body->data, MHD_RESPMEM_MUST_COPY);
    struct MHD_Response *response =
        MHD_create_response_from_buffer_with_free_callback(body->size, body->data, free);
    if (response)
        *body = (struct buffer){0};
    return response;
}

static bool add_own_header(struct MHD_Response *response, const struct reply *reply,
                           const char *name, const char *value) {
    if (record_header_value(reply->scripted_headers, name))
        return true;
    return MHD_add_response_header(response, name, value) == MHD_YES;
}

static bool add_scripted_header(struct MHD_Response *response, const wds_http_header *header) {
    for (size_t i = 0; i < header->values.count; i++)
        if (MHD_add_response_header(response, header->name, header->values.items[i]) != MHD_YES)
            return false;
    return true;
}

static bool add_headers(struct MHD_Response *response, const struct reply *reply) {
    if (reply->content_type &&
        !add_own_header(response, reply, "Content-Type", reply->content_type))
        return false;
    for (size_t i = 0; i < reply->header_count; i++)
        if (!add_own_header(response, reply, reply->headers[i].name, reply->headers[i].value))
            return false;
    for (size_t i = 0; i < reply->scripted_headers.count; i++)
        if (!add_scripted_header(response, reply->scripted_headers.items[i]))
            return false;
    return true;
}

static struct MHD_Response *new_response(struct reply *reply, const struct operation *op) {
    struct MHD_Response *response;
    if (op->event.was_cut)
        response = cut_response(reply->body, (size_t)op->delivery.cut_after_bytes);
    else
        response = whole_response(reply->body);
    if (response && !add_headers(response, reply)) {
        MHD_destroy_response(response);
        return NULL;
    }
    return response;
}

struct MHD_Response *reply_render(bool *is_owned, struct reply *reply, const struct call *call) {
    const struct operation *op = call->operation;
    *is_owned = false;
    if (op->cached_reply)
        return op->cached_reply;
    if (reply->body->failed)
        return NULL;
    size_t size = reply->body->size > LARGEST_COPIED ? reply->body->capacity : reply->body->size;
    struct MHD_Response *response = new_response(reply, op);
    if (!response)
        return NULL;
    *is_owned = true;
    if (op->is_cacheable && service_cache_reply(call, response, size + RESPONSE_OVERHEAD))
        *is_owned = false;
    return response;
}

void reply_free_response(void *response) { MHD_destroy_response(response); }
