/* Reading an entry's content from wherever it is, and moving it into the database. What is read
 * lives in `arena` or in the entry, so keep hold of that. */
#ifndef SERVER_STATE_ENTRY_CONTENT_H
#define SERVER_STATE_ENTRY_CONTENT_H

#include "server/state/entry.h"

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
