/* Storing fixture files in a database that no server is using. */
#ifndef SERVER_SERVICE_SEED_FILE_H
#define SERVER_SERVICE_SEED_FILE_H

#include "server/fixtures/loader.h"

/* Adds them to the base set, all or nothing. loader->take, if set, is told of each fixture first.
 */
bool service_seed_file(const char *db, struct loader_paths paths,
                       const struct loader_options *loader);

#endif
