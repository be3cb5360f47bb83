/* A fixture as a server holds it. Its id, URL and script are always in memory. Its content is
 * packed in memory, or in the database, or is that of its source.
 *
 * Once a layer shows an entry, its content does not change, so any thread that holds it may read
 * it. */
#ifndef SERVER_STATE_ENTRY_H
#define SERVER_STATE_ENTRY_H

#include "db/store.h"
#include "server/rules/glob.h"
#include "server/rules/script.h"
#include "server/smoothcrawler/batch.h"
#include "server/smoothcrawler/runner.h"
#include "server/state/cache.h"
#include "server/state/host_index.h"
#include "server/state/spool.h"
#include "server/web/job_config.h"

#include <stdatomic.h>

/* A step of a task or a Match, or a response of a page, as the holder of some Content. */
struct content_place {
    struct entry *entry;
    size_t step;
};

struct page_entry {
    struct hosted_page hosted;
    struct entry *owner;
    struct spooled spooled; /* its packed fixture, if that is not in memory or in the database */
};

struct job_entry {
    int32_t starts;
    struct job_settings *settings;
};

struct crawler_entry {
    struct batch *batch;
    struct role role; /* its group is in the batch's arena */
};

/* All that a list says of a status's Result. */
struct result_brief {
    int32_t code;
    bool is_known, exists, is_success, was_redirected;
};

struct entry {
    struct map_link link; /* its key is the fixture's id */
    const char *url;
    /* Under the state's lock: the progress of the tenant that polled it last. */
    uint64_t last_poller; /* that tenant's serial, or 0 */
    struct progress *last_progress;
    struct script script;
    struct lineage lineage;
    struct cache_list replies, parsed_pages;
    enum fixture_kind kind;
    bool is_removed;          /* it only hides the base set's fixture of this id */
    bool is_large;            /* some reply takes too long to make on the HTTP thread */
    bool is_from_earlier_run; /* of the server, which stored it */
    atomic_bool was_used;     /* it was polled, or copied by a job */
    /* These two are under the state's lock. */
    bool was_announced;              /* its client got the reply to the start that made it */
    struct result_brief last_result; /* of its last step; a cache */
    atomic_uint holders;
    uint64_t load_order; /* in its layer */

    struct entry *source;      /* of a copy; never itself a copy */
    const char *match_url;     /* of a copy: the URL for its Match's Attempts */
    struct content_place page; /* of a download: the Content of its last step, held */
    struct indexed_glob *glob; /* of a Match */
    struct crawler_entry *as_crawler;
    struct page_entry *as_page;
    struct job_entry *as_job;

    struct packed_fixture *packed; /* or NULL */
    struct store *store;           /* NULL unless it is a row of the database */
    /* Of that row. A source that is no row gets the key of its copy in the database; that key
     * may change at any time, and is used only within a store_change. */
    int64_t key;
    struct step_keys *step_keys;
};

/* These kinds keep their steps in memory, since the database has only their document. */
static inline bool entry_stays_packed(enum fixture_kind kind) {
    return kind == KIND_MATCH || kind == KIND_ROUTE;
}

static inline bool entry_is_task_of(const struct entry *entry, const char *job) {
    return entry->kind == KIND_TASK && entry->lineage.job && strcmp(entry->lineage.job, job) == 0;
}

/* Each of these gives an entry that the caller holds, or NULL. */
struct entry *entry_new(const struct fixture *fixture, struct diagnostics *diag);
/* One that is_removed, of the same kind and id. */
struct entry *entry_new_removal(const struct entry *gone, struct diagnostics *diag);
/* A task that means what `original` means now, whatever becomes of that. `copy` has only its id,
 * URL and lineage. */
struct entry *entry_new_copy(struct entry *original, const struct fixture *copy,
                             struct diagnostics *diag);
/* `source` is the entry of row->source_key, or NULL. */
struct entry *entry_from_row(const struct fixture_row *row, struct store *store,
                             struct entry *source, struct diagnostics *diag);

/* For a copy: the most bytes that working out the Attempts of one step can add. */
size_t entry_most_worked_out(const struct entry *started);

/* Returns the entry. */
struct entry *entry_hold(struct entry *entry);
/* Frees it once nobody holds it. NULL is allowed. */
void entry_release(struct entry *entry);

/* Whether a client may have made it, and not a fixture's author: then its secrets are masked. */
static inline bool entry_is_from_client(const struct entry *entry) {
    return entry->kind == KIND_JOB || entry->kind == KIND_CRAWLER || entry->lineage.job ||
           entry->lineage.parent;
}

/* One step, with at least what a poll is answered with. */
bool entry_read_reply(struct step *out, const struct entry *entry, size_t step, struct arena *arena,
                      struct diagnostics *diag);
/* The last status in a task's script; zeroed if there is none. */
bool entry_read_last_status(wds_status *out, const struct entry *task, struct arena *arena,
                            struct diagnostics *diag);
/* One whole step of a Match, with its Attempts worked out for `url`. */
bool entry_read_match_step(struct step *out, const struct entry *match, size_t step,
                           const char *url, struct arena *arena, struct diagnostics *diag);
/* A copy or a download comes out as a task of its own. */
bool entry_read_fixture(struct fixture *out, const struct entry *entry, struct arena *arena,
                        struct diagnostics *diag);

/* Where the Content of one step of a task or a Match is. */
struct content_place entry_find_content(struct entry *entry, size_t step);
/* Sets *out to NULL if there is none. */
bool entry_read_content(const char **out, struct content_place place, struct arena *arena,
                        struct diagnostics *diag);

/* Moves a page that no layer shows yet out of memory, if the spool has room. If it has the content
 * of `earlier`, which may be NULL, it shares that. */
void entry_spool_page(struct entry *page, struct spool *spool, const struct entry *earlier);
/* Whether two that were read from files are the same fixture. */
bool entry_is_same(const struct entry *a, const struct entry *b);
/* About how many bytes entry_write puts. */
size_t entry_size(const struct entry *entry);
/* Puts an entry that no layer shows yet into the change, and frees what can be read from there. */
bool entry_write(struct entry *entry, struct store_change *change);

#endif
