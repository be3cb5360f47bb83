/* Fixtures in SQLite. A store is for one thread at a time. */
#ifndef DB_STORE_H
#define DB_STORE_H

#include "db/outline.h"
#include "util/arena.h"
#include "util/diagnostics.h"

/* The tenant of the rows that every tenant sees. */
#define BASE_SET ""

enum store_mode {
    STORE_MEMORY,  /* no path */
    STORE_SCRATCH, /* no path; spills into a temporary file */
    STORE_SERVE,   /* the file's one writer; if it is read-only, warns and refuses each write */
    STORE_SEED,    /* the file's one writer; a file that it created goes again unless it commits */
    STORE_READ     /* never writes, and works beside a writer */
};

struct store;

/* Creates or migrates the file as the mode allows. A file that is someone else's, newer, damaged
 * or has a writer already is refused untouched. */
bool store_open(struct store **out, const char *path, enum store_mode mode,
                struct diagnostics *diag);
void store_close(struct store *store);

/* Every change happens between these two. store_end commits if `keep`, else rolls back, and
 * returns whether the changes are stored. */
bool store_begin(struct store *store, struct diagnostics *diag);
bool store_end(struct store *store, bool keep, struct diagnostics *diag);

/* Replaces the tenant's fixture of the same kind and id. The caller owns *outline, if it asks. */
bool store_put(struct store *store, const char *tenant, const struct fixture *fixture,
               struct outline **outline, struct diagnostics *diag);
bool store_delete(struct store *store, const char *tenant, enum fixture_kind kind, const char *id,
                  struct diagnostics *diag);
bool store_delete_tenant(struct store *store, const char *tenant, struct diagnostics *diag);

/* Hands over every outline, in load order, until `take` returns false. `take` owns each one. */
typedef bool outline_taker(void *context, const char *tenant, struct outline *outline);
bool store_each_outline(struct store *store, outline_taker *take, void *context,
                        struct diagnostics *diag);

/* What these three read lives in `arena`, or in the outline. */
bool store_load_status(wds_status *out, const struct outline *outline, size_t step,
                       struct arena *arena, struct diagnostics *diag);
bool store_load_step(struct step *out, const struct outline *outline, size_t step,
                     struct arena *arena, struct diagnostics *diag);
bool store_load_fixture(struct fixture *out, const struct outline *outline, struct arena *arena,
                        struct diagnostics *diag);

#endif
