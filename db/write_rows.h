/* A fixture into rows. */
#ifndef DB_WRITE_ROWS_H
#define DB_WRITE_ROWS_H

#include "db/store_internal.h"

/* Within a transaction. Sets the row's keys. `yield`, unless it is NULL, is called now and then,
 * and may commit: the fixture's own row comes first, so that its other rows can be found again. */
bool write_rows(struct store *store, struct fixture_row *row, bool (*yield)(void *context),
                void *context, struct diagnostics *diag);

#endif
