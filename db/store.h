/* Fixtures in a SQLite file. Any thread may use a store at any time. Reading never waits for a
 * write, and long writes take turns in short transactions. The caller must make one tenant's
 * changes one at a time. */
#ifndef DB_STORE_H
#define DB_STORE_H

#include "contract/fixture.h"
#include "util/diagnostics.h"

/* The tenant of the rows that every tenant sees. */
#define BASE_SET ""

enum store_mode {
    STORE_SCRATCH, /* no path; a temporary file, for one thread */
    STORE_SERVE,   /* the file's one writer; if it is read-only, warns and refuses each write */
    STORE_SEED,    /* the file's one writer, for one change and no reads; all or nothing */
    STORE_READ     /* never writes, and works beside a writer; for one thread */
};

struct store;

/* Creates or migrates the file as the mode allows. An older file that cannot be written is read
 * through a migrated copy. One that is someone else's, newer, damaged or has a writer already is
 * refused untouched. */
bool store_open(struct store **out, const char *path, enum store_mode mode,
                struct diagnostics *diag);
/* Makes long writes give up soon. The next store_open deletes what they leave. */
void store_interrupt(struct store *store);
/* `diag` gets only warnings. */
void store_close(struct store *store, struct diagnostics *diag);

/* The keys of a step's row, and of the last row that belongs to it. */
struct step_keys {
    int64_t first, last;
};

/* A fixture, and where it stands in the file. */
struct fixture_row {
    struct fixture fixture;
    const char *tenant;
    bool is_retired; /* it is kept only as a source */
    /* The task or Match that a copy has in place of steps, or the page that a download got; or 0.
     */
    int64_t source_key;
    const char *match_url; /* of a copy; may be NULL */
    int32_t page_response; /* of a download */

    /* Set by the store. A key is never 0, and never used twice by one store. */
    int64_t key;
    struct step_keys *step_keys; /* one for each step; to put a row, give room for them, or NULL */
    bool is_source;              /* these two only in store_each_fixture */
    size_t largest_reply;        /* about how many bytes a poll reads at most */
};

/* Reading */

/* Visits the rows in load order. Steps have only their plans, and a task has no description, and a
 * page no document. A row replaces any earlier one of the same tenant, kind and id. It lasts only
 * for the call. */
typedef bool fixture_row_visitor(void *context, const struct fixture_row *row);
bool store_each_fixture(struct store *store, fixture_row_visitor *visit, void *context,
                        struct diagnostics *diag);

enum step_extent {
    STEP_REPLY, /* only what a poll is answered with, by the quickest way */
    STEP_TEXTS, /* only its content and description */
    WHOLE_STEP
};

struct step_request {
    struct step_keys keys;
    enum step_extent extent;
    bool is_large; /* a reply that is not large never waits for other reads */
};

/* These two fill in what is missing, in `arena`. */
/* Description and document. */
bool store_read_texts(struct store *store, int64_t key, struct fixture *fixture,
                      struct arena *arena, struct diagnostics *diag);
/* The step must have its plan. */
bool store_read_step(struct store *store, struct step_request request, struct step *step,
                     struct arena *arena, struct diagnostics *diag);

/* Writing */

/* One change, which is all or nothing. Its members are the store's own. */
struct store_change {
    struct store *store;
    const char *tenant;
    struct diagnostics *diag;
    int64_t first_key;
    bool may_split, is_split; /* into several transactions */
    bool is_paused;
};

/* If this is true, store_change_end must follow. `size` is about how many bytes will be put. */
bool store_change_begin(struct store_change *change, struct store *store, const char *tenant,
                        size_t size, struct diagnostics *diag);
/* Commits if `keep`, and returns whether the change is stored. */
bool store_change_end(struct store_change *change, bool keep);

/* Adds the row. An earlier one of the same id no longer counts, but stays readable until it is
 * discarded. */
bool store_change_put(struct store_change *change, struct fixture_row *row);
/* The same, and discards the earlier one at once. */
bool store_change_replace(struct store_change *change, struct fixture_row *row);
/* Sets *out to whether a row has this key. */
bool store_change_has_key(struct store_change *change, int64_t key, bool *out);
/* Call between fixtures, so that other tenants can write in the meantime. */
bool store_change_yield(struct store_change *change);
/* Lets them write for as long as the caller has nothing to put. A paused change must be resumed,
 * with the size of what follows, or else ended without `keep`. */
bool store_change_pause(struct store_change *change);
bool store_change_resume(struct store_change *change, size_t size);

/* Each of these is one short commit. The rows no longer count, but stay readable until they are
 * discarded. */
bool store_remove_fixture(struct store *store, const char *tenant, enum fixture_kind kind,
                          const char *id, struct diagnostics *diag);
bool store_remove_tenant(struct store *store, const char *tenant, struct diagnostics *diag);

/* These delete rows that no longer count, except a source that is still referred to. Whatever they
 * fail to delete, the next store_open does. */
void store_discard(struct store *store, const int64_t *keys, size_t count);
void store_discard_tenant(struct store *store, const char *tenant);

#endif
