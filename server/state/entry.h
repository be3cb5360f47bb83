/* A fixture as a server holds it: its id, URL and script, and the keys of its rows in a store.
 *
 * An entry's rows last as long as the entry does, even once it is replaced or removed. So any
 * thread that holds a stored entry may read it, and needs neither the lock nor the turn. */
#ifndef SERVER_STATE_ENTRY_H
#define SERVER_STATE_ENTRY_H

#include "db/store.h"
#include "server/rules/glob.h"
#include "server/rules/script.h"
#include "server/smoothcrawler/batch_runner.h"
#include "server/state/cache.h"
#include "server/web/job_config.h"

#include <stdatomic.h>

/* A step of a task or a Match, or a response of a page, as the holder of some Content. */
struct content_place {
    struct entry *entry;
    size_t step;
};

/* The pages that a layer has of one host form a ring, of which one is in the layer's map of hosts.
 */
struct page_entry {
    struct map_link link; /* its key is the host */
    struct page_entry *previous, *next;
    struct entry *owner;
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
    bool was_seeded;          /* it was given as a fixture while this server ran */
    atomic_bool was_used;     /* it was polled, or a job has copied or downloaded it */
    /* These two are under the state's lock. */
    bool was_announced;              /* its client got the reply to the start that made it */
    struct result_brief last_result; /* of its last step; a cache */
    atomic_uint holders;
    uint64_t load_order; /* in its layer */

    struct entry *source;      /* of a copy; never itself a copy */
    const char *match_url;     /* of a copy: the URL for its Match's Attempts */
    struct content_place page; /* of a download: the Content of its last step, held */
    struct indexed_glob *glob; /* of a Match or a Route */
    struct crawler_entry *as_crawler;
    struct page_entry *as_page;
    struct job_entry *as_job;

    struct parsed_script *parsed; /* of a Match or a Route */

    struct store *store; /* NULL until it is written */
    struct row_keys keys, *step_keys;
    struct fixture *unwritten;
    size_t size; /* by fixture_size; 0 if it is from an earlier run */
    /* If it is private, and the source of a task in a file: its copy there, which may have been
     * deleted. Only for a change that is not paused. */
    struct row_keys copy_in_file;
    struct row_keys copy_of_source; /* for such a task: that copy, which it releases */

    /* If it is from --site or --fixtures: for a reload, to tell whether it has changed. */
    uint64_t digest;
    bool is_unchanged;
};

static inline bool entry_is_task_of(const struct entry *entry, const char *job) {
    return entry->kind == KIND_TASK && entry->lineage.job && strcmp(entry->lineage.job, job) == 0;
}

/* Each of these gives an entry that the caller holds, or NULL. */
/* What the fixture points to must last until entry_write. */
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

/* NULL if the Route has none. */
const char *entry_selector_of(const struct entry *route);
/* For a copy: the most bytes that working out the Attempts of one step can add. */
size_t entry_most_worked_out(const struct entry *started);

/* Returns the entry. */
struct entry *entry_hold(struct entry *entry);
/* Once nobody holds it, frees it and releases its rows. It writes nothing. NULL is allowed. */
void entry_release(struct entry *entry);

/* Whether a client may have made it, and not a fixture's author: then its secrets are masked. */
static inline bool entry_is_from_client(const struct entry *entry) {
    return entry->kind == KIND_JOB || entry->kind == KIND_CRAWLER || entry->lineage.job ||
           entry->lineage.parent;
}

/* A page that is replaced within its layer is gone. So if `fixture` is an overlay, and the page
 * with these keys has Content, this lays it over that page now. The keys may be zero. */
bool entry_keep_replaced_page(struct fixture *fixture, struct row_keys replaced,
                              struct store_change *change, struct arena *arena);
static inline struct row_keys entry_keys_of_page(const struct entry *entry) {
    return entry && entry->as_page ? entry->keys : (struct row_keys){0};
}

/* Puts a new entry into the change. */
bool entry_write(struct entry *entry, struct store_change *change);

/* What is read lives in `arena` or in the entry, so keep hold of that. */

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

#endif
