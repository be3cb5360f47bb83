/* A fixture into rows. */
#ifndef DB_WRITE_ROWS_H
#define DB_WRITE_ROWS_H

#include "db/store_internal.h"

/* Within a transaction. Sets the row's keys. */
bool write_rows(struct store *store, struct fixture_row *row, struct diagnostics *diag);

#endif
