#include "server/http/connections.h"

#include "server/stated_limits.h"
#include "util/text/numbers.h"

#include <microhttpd.h>
#include <stdlib.h>

#define ZLIB_CONST
#include <zlib.h>

#define LONGEST_DRAINED (1024 * MIB)
#define ALWAYS_ACCEPTED (MIB / 16)

/* At the limit of all uploads, one that has been silent for this long gives way. */
enum { STALLED_MS = 5000 };

static const struct refusal too_large = {413, "the request body is over the limit of 64 MiB"};
static const struct refusal too_busy = {
    503, "the bodies now being uploaded are over the limit of 256 MiB in all; try again"};
static const struct refusal stalled = {408, "the upload stalled for 5 s while other uploads needed "
                                            "the 256 MiB that all uploads share; try again"};
static const struct refusal not_compressed = {
    400, "the body is cut short, or is not compressed as its Content-Encoding says"};
static const struct refusal unknown_compression = {
    415, "a body's Content-Encoding may be only gzip or deflate, and only once"};
static const struct refusal unclear_length = {
    400, "the request has two different Content-Length headers"};
static const struct refusal no_memory = {500, "out of memory"};

static void start_inflating(struct exchange *exchange) {
    enum { EITHER_HEADER = 32 };
    z_stream *stream = calloc(1, sizeof *stream);
    if (stream && inflateInit2(stream, MAX_WBITS + EITHER_HEADER) == Z_OK) {
        exchange->inflater = stream;
    } else {
        free(stream);
        exchange->refusal = no_memory;
    }
}

/* A word that names no compression is ignored, as some clients put their charset there. */
static void read_encoding(struct exchange *exchange, const char *header) {
    struct span rest = span_of(header);
    struct span word;
    while (span_split(&rest, ',', &word)) {
        word = span_trim(word);
        bool is_readable = span_ends_with(word, "gzip") || span_is(word, "deflate");
        bool is_other =
            span_is(word, "br") || span_is(word, "zstd") || span_ends_with(word, "compress");
        if (is_other || (is_readable && exchange->inflater))
            exchange->refusal = unknown_compression;
        else if (is_readable)
            start_inflating(exchange);
    }
}

/* Refusing at once closes the connection, and a client that is already sending might never see the
 * reply. So its body is drained first, unless it is huge or the client waits for our word. */
bool upload_begin(struct exchange *exchange, struct MHD_Connection *http) {
    read_encoding(exchange, MHD_lookup_connection_value(http, MHD_HEADER_KIND, "Content-Encoding"));
    const char *declared = MHD_lookup_connection_value(http, MHD_HEADER_KIND, "Content-Length");
    if (!declared)
        return false;
    if (request_header_conflicts(http, "Content-Length")) {
        exchange->refusal = unclear_length;
        return true;
    }
    int64_t length = 0;
    bool is_number = number_parse_whole(&length, span_trim(span_of(declared)));
    if (is_number && length <= (int64_t)MAX_BODY_BYTES) {
        exchange->declared_bytes = length > 0 ? (size_t)length : 0;
        return false;
    }
    exchange->refusal = too_large;
    if (!is_number || length > (int64_t)LONGEST_DRAINED)
        return true;
    return MHD_lookup_connection_value(http, MHD_HEADER_KIND, "Expect") != NULL;
}

/* Growing a large buffer may copy it, which would hold up every other client. So a body that has
 * proved to be large gets all of its room at once. */
static size_t room_for(const struct exchange *exchange, size_t more) {
    size_t size = exchange->body.size;
    size_t expected = exchange->inflater ? MAX_BODY_BYTES : exchange->declared_bytes;
    if (size > MIB && expected > size + more)
        return expected - size;
    return more;
}

static void refuse(struct connection *connection, struct refusal refusal) {
    connection->exchange.refusal = refusal;
    upload_end(connection);
}

static void refuse_stalled(const struct connections *all) {
    for (struct queue_link *link = all->active.first; link; link = link->next) {
        struct connection *connection = CONTAINER_OF(link, struct connection, in_state);
        if (connection->exchange.arriving_bytes > ALWAYS_ACCEPTED &&
            loop_now_ms(all->loop) - connection->exchange.last_bytes_ms >= STALLED_MS)
            refuse(connection, stalled);
    }
}

static bool make_room(const struct connections *all, size_t size) {
    if (all->arriving_bytes + size > MAX_UPLOADING_BYTES)
        refuse_stalled(all);
    return all->arriving_bytes + size <= MAX_UPLOADING_BYTES;
}

static void add_plain(struct connection *connection, struct span bytes) {
    struct exchange *exchange = &connection->exchange;
    size_t size = exchange->body.size + bytes.length;
    if (size > MAX_BODY_BYTES) {
        refuse(connection, too_large);
    } else if (size > ALWAYS_ACCEPTED && !make_room(connection->all, bytes.length)) {
        refuse(connection, too_busy);
    } else if (!buffer_reserve(&exchange->body, room_for(exchange, bytes.length))) {
        refuse(connection, no_memory);
    } else {
        buffer_append(&exchange->body, bytes.start, bytes.length);
        exchange->arriving_bytes += bytes.length;
        connection->all->arriving_bytes += bytes.length;
    }
}

static void add_compressed(struct connection *connection, struct span bytes) {
    char piece[16384];
    z_stream *stream = connection->exchange.inflater;
    stream->next_in = (const unsigned char *)bytes.start;
    stream->avail_in = (unsigned)bytes.length;
    while (!connection->exchange.refusal.code) {
        stream->next_out = (unsigned char *)piece;
        stream->avail_out = sizeof piece;
        int result = inflate(stream, Z_NO_FLUSH);
        if (result == Z_STREAM_END) /* another may follow */
            result = inflateReset(stream);
        if (result == Z_BUF_ERROR) /* it needs more input */
            return;
        if (result == Z_OK)
            add_plain(connection, (struct span){piece, sizeof piece - stream->avail_out});
        else
            refuse(connection, result == Z_MEM_ERROR ? no_memory : not_compressed);
    }
}

void upload_add(struct connection *connection, struct span bytes) {
    struct exchange *exchange = &connection->exchange;
    if (exchange->refusal.code)
        return;
    exchange->last_bytes_ms = loop_now_ms(connection->all->loop);
    if (exchange->inflater)
        add_compressed(connection, bytes);
    else
        add_plain(connection, bytes);
    bool is_whole = exchange->body.size == exchange->declared_bytes;
    if (!is_whole && exchange->body.size > ALWAYS_ACCEPTED &&
        connection->all->waiting_bytes > MAX_WAITING_BYTES)
        connection_pause(connection);
}

void upload_check_whole(struct exchange *exchange) {
    bool ends_within_a_stream = exchange->inflater && exchange->inflater->total_in > 0;
    if (ends_within_a_stream)
        exchange->refusal = not_compressed;
}

void upload_hand_over(struct connection *connection) {
    struct exchange *exchange = &connection->exchange;
    connection->all->arriving_bytes -= exchange->arriving_bytes;
    connection->all->waiting_bytes += exchange->arriving_bytes;
    exchange->waiting_bytes = exchange->arriving_bytes;
    exchange->arriving_bytes = 0;
}

void upload_end(struct connection *connection) {
    struct exchange *exchange = &connection->exchange;
    connection->all->arriving_bytes -= exchange->arriving_bytes;
    connection->all->waiting_bytes -= exchange->waiting_bytes;
    exchange->arriving_bytes = 0;
    exchange->waiting_bytes = 0;
    buffer_free(&exchange->body);
    if (!exchange->inflater)
        return;
    inflateEnd(exchange->inflater);
    free(exchange->inflater);
    exchange->inflater = NULL;
}
