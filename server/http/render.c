#include "server/http/render.h"

#include "contract/records.h"

#include <microhttpd.h>
#include <stdlib.h>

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

static struct MHD_Response *new_response(struct reply *reply) {
    struct MHD_Response *response;
    if (reply->outcome.was_cut)
        response = cut_response(reply->body, (size_t)reply->plan.cut_after_bytes);
    else
        response = whole_response(reply->body);
    if (response && !add_headers(response, reply)) {
        MHD_destroy_response(response);
        return NULL;
    }
    return response;
}

struct MHD_Response *render_reply(bool *is_owned, struct reply *reply, struct service *service) {
    *is_owned = false;
    if (reply->poll.cached_reply)
        return reply->poll.cached_reply;
    if (reply->body->failed)
        return NULL;
    size_t size = reply->body->size > LARGEST_COPIED ? reply->body->capacity : reply->body->size;
    struct MHD_Response *response = new_response(reply);
    if (!response)
        return NULL;
    *is_owned = true;
    if (reply->poll.is_cacheable &&
        service_cache_reply(service, &reply->poll, response, size + RESPONSE_OVERHEAD))
        *is_owned = false;
    return response;
}

void render_free_response(void *response) { MHD_destroy_response(response); }
