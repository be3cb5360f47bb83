#include "server/rules/glob.h"

#include "util/text/unicode.h"

#include <stdlib.h>

/* Only the last star is ever retried, so no pattern takes exponential time. */
bool glob_fits(const char *pattern, const char *text) {
    const char *after_star = NULL; /* in the pattern, just past the last star */
    const char *star_ends = NULL;  /* in the text, just past what that star matches so far */
    while (*text) {
        if (*pattern == '*') {
            pattern++;
            after_star = pattern;
            star_ends = text;
        } else if (*pattern == '?') {
            pattern++;
            unicode_next(&text);
        } else if (*pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            unicode_next(&star_ends);
            text = star_ends;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

enum {
    FEW_GLOBS = 16, /* trying so many is quicker than looking them up */
    CROWDED = 256   /* pieces that so many globs share are all taken to be equally bad */
};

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
            size_t count = count_globs_under(index, piece, fewest < CROWDED ? fewest : CROWDED);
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

struct search {
    const struct glob_index *index;
    const char *text;
    bool (*counts)(const void *context, const void *owner);
    const void *context;
    const struct indexed_glob *best;
    uint8_t *tried; /* a bit for each glob, by its order, since a piece may occur many times */
};

static bool is_wanted(const struct search *search, const struct indexed_glob *glob) {
    return glob_fits(glob->pattern, search->text) && search->counts(search->context, glob->owner);
}

static void *try_every_glob(const struct search *search) {
    for (const struct map_link *link = search->index->by_piece.last; link; link = link->previous) {
        const struct indexed_glob *glob = (const struct indexed_glob *)link;
        if (is_wanted(search, glob))
            return glob->owner;
    }
    return NULL;
}

static bool mark_as_tried(struct search *search, const struct indexed_glob *glob) {
    uint8_t *byte = &search->tried[glob->order / 8];
    uint8_t bit = (uint8_t)(1U << glob->order % 8);
    bool is_new = !(*byte & bit);
    *byte |= bit;
    return is_new;
}

static void try_piece(struct search *search, const char *piece) {
    const struct map *by_piece = &search->index->by_piece;
    const struct indexed_glob *glob = map_find(by_piece, piece);
    for (; glob && mark_as_tried(search, glob); glob = map_find_next(by_piece, &glob->link)) {
        bool is_newer = !search->best || glob->order > search->best->order;
        if (is_newer && is_wanted(search, glob))
            search->best = glob;
    }
}

static void try_every_piece(struct search *search) {
    size_t text_length = strlen(search->text);
    try_piece(search, "");
    for (size_t length = 1; length <= GLOB_PIECE_LENGTH; length++) {
        if (!(search->index->piece_lengths & 1U << length))
            continue;
        for (size_t at = 0; at + length <= text_length; at++) {
            char piece[GLOB_PIECE_LENGTH + 1];
            copy_piece(piece, search->text + at, length);
            try_piece(search, piece);
        }
    }
}

void *glob_index_find(const struct glob_index *index, const char *text,
                      bool (*counts)(const void *context, const void *owner), const void *context) {
    struct search search = {.index = index, .text = text, .counts = counts, .context = context};
    if (index->by_piece.count > FEW_GLOBS)
        search.tried = calloc(index->added / 8 + 1, 1);
    if (!search.tried)
        return try_every_glob(&search);
    try_every_piece(&search);
    free(search.tried);
    return search.best ? search.best->owner : NULL;
}

void glob_index_free(struct glob_index *index) { map_free(&index->by_piece, NULL); }
