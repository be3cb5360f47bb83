/* Fixtures in a SQLite database. Any thread may use a store at any time. Reading never waits for a
 * write, and long writes take turns in short transactions. The caller must make one tenant's
 * changes one at a time.
 *
 * A fixture's rows stay readable, even once it is replaced or removed, until store_release. */
#ifndef DB_STORE_H
#define DB_STORE_H

#include "contract/fixture.h"
#include "util/diagnostics.h"

/* The tenant of the rows that every tenant sees. */
#define BASE_SET ""

enum store_mode {
    STORE_PRIVATE, /* no path: a new database that only this store can reach, and that it ends */
    STORE_SERVE,   /* the file's one writer; if it is read-only, warns and refuses each write */
    STORE_SEED,    /* the file's one writer, for one change and no reads; all or nothing */
    STORE_READ     /* never writes, and works beside a writer; for one thread */
};

struct lock;
struct store;

/* Creates or migrates the file as the mode allows. An older file that cannot be written is read
 * through a migrated copy. One that is someone else's, newer, damaged or has a writer already is
 * refused untouched. */
bool store_open(struct store **out, const char *path, enum store_mode mode,
                struct diagnostics *diag);
/* Every later read and write asserts that its thread does not hold this lock. */
void store_forbid_lock(struct store *store, const struct lock *lock);
/* Makes long writes give up soon, and ends all deleting. The next store_open deletes what is left.
 * These two allow NULL. */
void store_interrupt(struct store *store);
/* `diag` gets only warnings. */
void store_close(struct store *store, struct diagnostics *diag);

/* The key of a fixture's or a step's row, and that of the last row that belongs to it. A key is
 * never 0, and never used twice by one store. */
struct row_keys {
    int64_t first, last;
};

/* A fixture, and where it stands in the database. */
struct fixture_row {
    /* Any kind but a task has a document. That of a page leaves out the page's own Content. */
    struct fixture fixture;
    const char *tenant;
    bool is_retired; /* it is kept only as a source */
    /* The task or Match that a copy has in place of steps, or the page that a download got; or 0.
     */
    int64_t source_key;
    const char *match_url; /* of a copy; may be NULL */
    int32_t page_response; /* of a download */

    /* Set by the store. */
    struct row_keys keys;
    struct row_keys *step_keys; /* one for each step; to put a row, give room for them, or NULL */
    bool is_source;             /* these two only in store_each_fixture */
    size_t largest_reply;       /* about how many bytes a poll reads at most */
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
    struct row_keys keys;
    enum step_extent extent;
    bool is_large; /* a reply that is not large never waits for long reads */
};

/* These two fill in what is missing, in `arena`. */
/* Description, document and a page's Content. */
bool store_read_texts(struct store *store, int64_t key, struct fixture *fixture,
                      struct arena *arena, struct diagnostics *diag);
/* The step must have its plan. */
bool store_read_step(struct store *store, struct step_request request, struct step *step,
                     struct arena *arena, struct diagnostics *diag);

/* Writing */

/* One change, which is all or nothing. Set the first three members; the others start at zero. It
 * starts paused, and must stay where it is until store_change_end. */
struct store_change {
    struct store *store;
    const char *tenant;
    struct diagnostics *diag;
    int64_t first_key;
    bool has_lock;
    bool may_split, is_split;   /* into several transactions */
    struct diagnostics failure; /* of a commit that another writer made for it, in a pause */
};

/* Call these two around the puts of each fixture. While a change is paused, others can write. */
bool store_change_resume(struct store_change *change);
void store_change_pause(struct store_change *change);
/* Commits if `keep`, and returns whether the change is stored. If not, release its rows. */
bool store_change_end(struct store_change *change, bool keep);

/* Adds the row, and sets its keys even if it fails. An earlier row of the same id no longer counts.
 */
bool store_change_put(struct store_change *change, struct fixture_row *row);
/* The same, and deletes the earlier row at once, unless that is a source. */
bool store_change_replace(struct store_change *change, struct fixture_row *row);
/* Sets *out to the keys of the row that store_change_replace would replace, or to zero. */
bool store_change_find(struct store_change *change, enum fixture_kind kind, const char *id,
                       struct row_keys *out);
/* As store_read_texts, but it also sees what the change has put. */
bool store_change_read_texts(struct store_change *change, int64_t key, struct fixture *fixture,
                             struct arena *arena);
/* Sets *out to whether a fixture's row has this key. */
bool store_change_has_key(struct store_change *change, int64_t key, bool *out);

/* Each of these is one short commit, after which the rows no longer count. */
bool store_remove_fixture(struct store *store, const char *tenant, enum fixture_kind kind,
                          const char *id, struct diagnostics *diag);
bool store_remove_tenant(struct store *store, const char *tenant, struct diagnostics *diag);

/* Deleting */

/* Says that nobody will read this fixture again. It is quick, and writes nothing. */
void store_release(struct store *store, struct row_keys keys);
/* How many rows have been released so far. */
int64_t store_count_released(struct store *store);
/* Deletes released rows, the oldest first, except a source that is still referred to. It deletes
 * about as many as were released since store_count_released gave `since`, so that a small change
 * does not do the work of a large one. What it fails to delete, the next store_open does. */
void store_delete_released(struct store *store, int64_t since);

#endif
