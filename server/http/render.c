#include "server/http/render.h"

#include "contract/records.h"

#include <microhttpd.h>
#include <stdlib.h>

/* What libmicrohttpd and the cache spend on a response, beyond its body. */
enum { RESPONSE_OVERHEAD = 768, CUT_BLOCK_SIZE = 16384 };

struct cut_body {
    size_t size;
    char bytes[];
};

static ssize_t read_cut_body(void *context, uint64_t position, char *out, size_t room) {
    const struct cut_body *body = context;
    if (position >= body->size)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    size_t size = body->size - position < room ? body->size - position : room;
    memcpy(out, body->bytes + position, size);
    return (ssize_t)size;
}

/* Promises the whole body, and sends `size` bytes of it. */
static struct MHD_Response *cut_response(const struct buffer *whole, size_t size) {
    struct cut_body *body = malloc(sizeof *body + size);
    if (!body)
        return NULL;
    body->size = size;
    memcpy(body->bytes, whole->data, size);
    struct MHD_Response *response =
        MHD_create_response_from_callback(whole->size, CUT_BLOCK_SIZE, read_cut_body, body, free);
    if (!response)
        free(body);
    return response;
}

static bool add_own_header(struct MHD_Response *response, const struct reply *reply,
                           const char *name, const char *value) {
    return record_header_value(reply->scripted_headers, name) ||
           MHD_add_response_header(response, name, value) == MHD_YES;
}

static bool add_headers(struct MHD_Response *response, const struct reply *reply) {
    bool ok = !reply->content_type ||
              add_own_header(response, reply, "Content-Type", reply->content_type);
    for (size_t i = 0; ok && i < reply->header_count; i++)
        ok = add_own_header(response, reply, reply->headers[i].name, reply->headers[i].value);
    for (size_t i = 0; i < reply->scripted_headers.count; i++) {
        const wds_http_header *header = reply->scripted_headers.items[i];
        for (size_t v = 0; ok && v < header->values.count; v++)
            ok =
                MHD_add_response_header(response, header->name, header->values.items[v]) == MHD_YES;
    }
    return ok;
}

struct MHD_Response *render_reply(const struct reply *reply, struct reply_cache *cache,
                                  bool *is_cached) {
    *is_cached = reply->cached != NULL;
    if (reply->cached || reply->body->failed)
        return reply->cached;
    struct MHD_Response *response =
        reply->outcome.was_cut ? cut_response(reply->body, (size_t)reply->plan.cut_after_bytes)
                               : MHD_create_response_from_buffer(
                                     reply->body->size, reply->body->data, MHD_RESPMEM_MUST_COPY);
    if (response && !add_headers(response, reply)) {
        MHD_destroy_response(response);
        return NULL;
    }
    *is_cached = response && reply->cache_step &&
                 reply_cache_add(cache, reply->cache_step, reply->cache_variant, response,
                                 reply->body->size + RESPONSE_OVERHEAD);
    return response;
}

void release_rendered(void *response) { MHD_destroy_response(response); }
