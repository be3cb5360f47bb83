#include "server/http/upload.h"

#include "server/http/inflater.h"
#include "server/stated_limits.h"
#include "util/text/numbers.h"

#include <microhttpd.h>

#define LONGEST_DRAINED (1024 * MIB)
#define ALWAYS_ACCEPTED (MIB / 16)

/* At the limit of all uploads, one that has been silent for this long gives way. */
enum { STALLED_MS = 5000 };

static const struct refusal too_large = {413, "the request body is over the limit of 64 MiB"};
static const struct refusal too_busy = {
    503, "the bodies now being uploaded are over the limit of 256 MiB in all; try again"};
static const struct refusal stalled = {
    408, "the upload stalled for 5 s while others needed its share of the 256 MiB; try again"};
static const struct refusal not_compressed = {
    400, "the body is cut short, or is not compressed as its Content-Encoding says"};
static const struct refusal unknown_compression = {
    415, "a body's Content-Encoding may be only gzip or deflate, and only once"};
static const struct refusal unclear_length = {
    400, "the request has two different Content-Length headers"};
static const struct refusal no_memory = {500, "out of memory"};

/* A word that names no compression is ignored, as some clients put their charset there. */
static void read_encoding(struct exchange *exchange, const char *header) {
    struct span rest = span_of(header);
    struct span word;
    while (span_split(&rest, ',', &word)) {
        word = span_trim(word);
        bool is_readable = span_ends_with(word, "gzip") || span_is(word, "deflate");
        bool is_other =
            span_is(word, "br") || span_is(word, "zstd") || span_ends_with(word, "compress");
        if (is_other || (is_readable && exchange->inflater)) {
            exchange->refusal = unknown_compression;
        } else if (is_readable) {
            exchange->inflater = inflater_new();
            if (!exchange->inflater)
                exchange->refusal = no_memory;
        }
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

static void refuse(struct exchange *exchange, struct upload_totals *totals,
                   struct refusal refusal) {
    exchange->refusal = refusal;
    upload_end(exchange, totals);
}

static void refuse_stalled(const struct connections *all, struct upload_totals *totals) {
    for (struct queue_link *link = all->active.first; link; link = link->next) {
        struct exchange *exchange = &CONTAINER_OF(link, struct connection, in_state)->exchange;
        if (exchange->arriving_bytes > ALWAYS_ACCEPTED &&
            loop_now_ms(all->loop) - exchange->last_bytes_ms >= STALLED_MS)
            refuse(exchange, totals, stalled);
    }
}

static bool make_room(const struct connections *all, struct upload_totals *totals, size_t size) {
    if (totals->arriving + size > MAX_UPLOADING_BYTES)
        refuse_stalled(all, totals);
    return totals->arriving + size <= MAX_UPLOADING_BYTES;
}

static void add_plain(struct connection *connection, struct upload_totals *totals,
                      struct span bytes) {
    struct exchange *exchange = &connection->exchange;
    size_t size = exchange->body.size + bytes.length;
    if (size > MAX_BODY_BYTES) {
        refuse(exchange, totals, too_large);
    } else if (size > ALWAYS_ACCEPTED && !make_room(connection->all, totals, bytes.length)) {
        refuse(exchange, totals, too_busy);
    } else if (!buffer_reserve(&exchange->body, room_for(exchange, bytes.length))) {
        refuse(exchange, totals, no_memory);
    } else {
        buffer_append(&exchange->body, bytes.start, bytes.length);
        exchange->arriving_bytes += bytes.length;
        totals->arriving += bytes.length;
    }
}

static void add_compressed(struct connection *connection, struct upload_totals *totals,
                           struct span bytes) {
    struct exchange *exchange = &connection->exchange;
    while (!exchange->refusal.code) {
        struct span piece;
        enum inflated result = inflater_next(&piece, exchange->inflater, &bytes);
        if (result == INFLATED_ALL)
            return;
        if (result == INFLATED_PIECE)
            add_plain(connection, totals, piece);
        else
            refuse(exchange, totals, result == INFLATED_BAD ? not_compressed : no_memory);
    }
}

void upload_add(struct connection *connection, struct upload_totals *totals, struct span bytes) {
    struct exchange *exchange = &connection->exchange;
    if (exchange->refusal.code)
        return;
    exchange->last_bytes_ms = loop_now_ms(connection->all->loop);
    if (exchange->inflater)
        add_compressed(connection, totals, bytes);
    else
        add_plain(connection, totals, bytes);
}

void upload_check_whole(struct exchange *exchange) {
    if (exchange->inflater && inflater_is_cut(exchange->inflater))
        exchange->refusal = not_compressed;
}

bool upload_must_pause(const struct exchange *exchange, const struct upload_totals *totals) {
    bool is_whole = exchange->body.size == exchange->declared_bytes;
    return !is_whole && exchange->body.size > ALWAYS_ACCEPTED &&
           totals->waiting > MAX_WAITING_BYTES;
}

void upload_hand_over(struct exchange *exchange, struct upload_totals *totals) {
    totals->arriving -= exchange->arriving_bytes;
    totals->waiting += exchange->arriving_bytes;
    exchange->waiting_bytes = exchange->arriving_bytes;
    exchange->arriving_bytes = 0;
}

void upload_end(struct exchange *exchange, struct upload_totals *totals) {
    totals->arriving -= exchange->arriving_bytes;
    totals->waiting -= exchange->waiting_bytes;
    exchange->arriving_bytes = 0;
    exchange->waiting_bytes = 0;
    buffer_free(&exchange->body);
    inflater_free(exchange->inflater);
    exchange->inflater = NULL;
}
