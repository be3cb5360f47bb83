/* The files of a private database, as a SQLite VFS. They have no names, so nothing is left of them
 * however the process ends. SQLite's own databases without a name have no write-ahead log, so there
 * a read would wait for each write. */
#ifndef DB_PRIVATE_FILES_H
#define DB_PRIVATE_FILES_H

struct private_files;

/* NULL without memory. */
struct private_files *private_files_new(void);
/* Close every connection first. NULL is allowed. */
void private_files_free(struct private_files *files);

/* What SQLite opens the database by. The first connection must keep its journal and its temporary
 * tables in memory, and must start the log before a second one opens. */
const char *private_files_uri(const struct private_files *files);

#endif
