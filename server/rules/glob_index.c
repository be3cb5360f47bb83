#include "server/rules/glob_index.h"

#include "server/rules/glob.h"

#include <string.h>

static void copy_piece(char piece[GLOB_PIECE_LENGTH + 1], const char *text, size_t length) {
    memcpy(piece, text, length);
    piece[length] = '\0';
}

/* Stops counting at `limit`. */
static size_t count_globs_under(const struct glob_index *index, const char *piece, size_t limit) {
    size_t count = 0;
    for (const struct map_link *link = map_find(&index->by_piece, piece); link && count < limit;
         link = map_find_next(&index->by_piece, link))
        count++;
    return count;
}

/* The piece that the fewest globs are filed under; "" if the glob has no literal text. */
static void choose_piece(const struct glob_index *index, struct indexed_glob *glob) {
    size_t fewest = SIZE_MAX;
    glob->piece[0] = '\0';
    for (const char *literal = glob->pattern; *literal; literal += strspn(literal, "*?")) {
        size_t literal_length = strcspn(literal, "*?");
        size_t length = literal_length < GLOB_PIECE_LENGTH ? literal_length : GLOB_PIECE_LENGTH;
        for (size_t at = 0; length > 0 && at + length <= literal_length && fewest > 0; at++) {
            char piece[GLOB_PIECE_LENGTH + 1];
            copy_piece(piece, literal + at, length);
            size_t count = count_globs_under(index, piece, fewest);
            if (count < fewest) {
                fewest = count;
                copy_piece(glob->piece, piece, length);
            }
        }
        literal += literal_length;
    }
}

void glob_index_add(struct glob_index *index, struct indexed_glob *glob) {
    choose_piece(index, glob);
    glob->link.key = glob->piece;
    glob->order = ++index->added;
    index->piece_lengths |= 1U << strlen(glob->piece);
    map_add(&index->by_piece, &glob->link);
}

void glob_index_remove(struct glob_index *index, struct indexed_glob *glob) {
    map_remove(&index->by_piece, &glob->link);
}

static void *try_every_glob(const struct glob_index *index, const char *text) {
    for (const struct map_link *link = index->by_piece.last; link; link = link->previous) {
        const struct indexed_glob *glob = (const struct indexed_glob *)link;
        if (glob_fits(glob->pattern, text))
            return glob->owner;
    }
    return NULL;
}

/* The newest glob that fits, among `best` and those under this piece. */
static const struct indexed_glob *try_piece(const struct glob_index *index, const char *piece,
                                            const char *text, const struct indexed_glob *best) {
    for (const struct indexed_glob *glob = map_find(&index->by_piece, piece); glob;
         glob = map_find_next(&index->by_piece, &glob->link))
        if ((!best || glob->order > best->order) && glob_fits(glob->pattern, text))
            best = glob;
    return best;
}

void *glob_index_find(const struct glob_index *index, const char *text) {
    size_t text_length = strlen(text);
    if (index->by_piece.count <= text_length) /* fewer globs than pieces to look up */
        return try_every_glob(index, text);
    const struct indexed_glob *best = try_piece(index, "", text, NULL);
    for (size_t length = 1; length <= GLOB_PIECE_LENGTH; length++) {
        if (!(index->piece_lengths & 1U << length))
            continue;
        for (size_t at = 0; at + length <= text_length; at++) {
            char piece[GLOB_PIECE_LENGTH + 1];
            copy_piece(piece, text + at, length);
            best = try_piece(index, piece, text, best);
        }
    }
    return best ? best->owner : NULL;
}

void glob_index_free(struct glob_index *index) { map_free(&index->by_piece, NULL); }
