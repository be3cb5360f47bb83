/* The work of the commands that need no server: seed and export. */
#ifndef SERVER_SERVICE_OFFLINE_H
#define SERVER_SERVICE_OFFLINE_H

#include "server/fixtures/loader.h"

/* Adds fixture files to the base set of a database that no server is using, all or nothing.
 * loader->take, if set, is told of each fixture first. */
bool service_seed_file(const char *db, struct loader_paths paths,
                       const struct loader_options *loader);

struct export_options {
    const char *db; /* or else `paths` */
    struct loader_paths paths;
    const char *tenant;
    bool keeps_secrets;
    void (*write)(struct span text); /* gets the text a fixture at a time */
};

/* Writes fixture files, or what one tenant of a database sees, as one canonical {"Tasks": [...]} in
 * load order, with any jobs in a second list, "Jobs". Warns of the tenants that it leaves out. */
bool service_export(const struct export_options *options, struct diagnostics *diag);

#endif
