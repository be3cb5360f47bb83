#include "server/http/inflater.h"

#include <stdlib.h>

#define ZLIB_CONST
#include <zlib.h>

enum { PIECE_SIZE = 16384, EITHER_HEADER = 32 };

struct inflater {
    z_stream stream;
    unsigned char piece[PIECE_SIZE];
};

struct inflater *inflater_new(void) {
    struct inflater *inflater = calloc(1, sizeof *inflater);
    if (inflater && inflateInit2(&inflater->stream, MAX_WBITS + EITHER_HEADER) == Z_OK)
        return inflater;
    free(inflater);
    return NULL;
}

void inflater_free(struct inflater *inflater) {
    if (inflater)
        inflateEnd(&inflater->stream);
    free(inflater);
}

enum inflated inflater_next(struct span *piece, struct inflater *inflater, struct span *input) {
    z_stream *stream = &inflater->stream;
    stream->next_in = (const unsigned char *)input->start;
    stream->avail_in = (unsigned)input->length;
    stream->next_out = inflater->piece;
    stream->avail_out = PIECE_SIZE;
    int result = inflate(stream, Z_NO_FLUSH);
    *input = span_from(*input, input->length - stream->avail_in);
    *piece = (struct span){(const char *)inflater->piece, PIECE_SIZE - stream->avail_out};
    if (result == Z_STREAM_END) /* another may follow */
        result = inflateReset(stream);
    if (result == Z_MEM_ERROR)
        return INFLATED_NO_MEMORY;
    if (result == Z_BUF_ERROR)
        return INFLATED_ALL;
    return result == Z_OK ? INFLATED_PIECE : INFLATED_BAD;
}

bool inflater_is_cut(const struct inflater *inflater) { return inflater->stream.total_in > 0; }
