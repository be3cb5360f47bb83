#include "server/http/upload.h"

#include "server/stated_limits.h"
#include "util/text/numbers.h"

#include <microhttpd.h>

#define LONGEST_DRAINED (1024 * MIB)
#define ALWAYS_ACCEPTED (MIB / 16)

static const struct refusal too_large = {413, "the request body is over the limit of 64 MiB"};
static const struct refusal too_busy = {
    503, "the bodies now being uploaded are over the limit of 256 MiB in all; try again"};
static const struct refusal no_memory = {500, "out of memory"};

/* Refusing at once closes the connection, and a client that is already sending might never see the
 * reply. So its body is drained first, unless it is huge or the client waits for our word. */
bool upload_begin(struct exchange *exchange, struct MHD_Connection *http) {
    const char *declared = MHD_lookup_connection_value(http, MHD_HEADER_KIND, "Content-Length");
    if (!declared)
        return false;
    int64_t length = 0;
    bool is_number = number_parse_whole(&length, span_of(declared));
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
    if (size > MIB && exchange->declared_bytes > size + more)
        return exchange->declared_bytes - size;
    return more;
}

void upload_add(struct exchange *exchange, struct upload_totals *totals, struct span bytes) {
    if (exchange->refusal.code)
        return;
    size_t size = exchange->body.size + bytes.length;
    if (size > MAX_BODY_BYTES)
        exchange->refusal = too_large;
    else if (size > ALWAYS_ACCEPTED && totals->arriving + bytes.length > MAX_UPLOADING_BYTES)
        exchange->refusal = too_busy;
    else if (!buffer_reserve(&exchange->body, room_for(exchange, bytes.length)))
        exchange->refusal = no_memory;
    if (exchange->refusal.code) {
        upload_end(exchange, totals);
        return;
    }
    buffer_append(&exchange->body, bytes.start, bytes.length);
    exchange->arriving_bytes += bytes.length;
    totals->arriving += bytes.length;
}

bool upload_must_pause(const struct exchange *exchange, const struct upload_totals *totals) {
    return exchange->body.size > ALWAYS_ACCEPTED && totals->waiting > MAX_WAITING_BYTES;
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
}
