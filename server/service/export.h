/* Fixture files, or what one tenant of a database sees, as one canonical {"Tasks": [...]} in load
 * order, with any jobs in a second list, "Jobs". */
#ifndef SERVER_SERVICE_EXPORT_H
#define SERVER_SERVICE_EXPORT_H

#include "server/fixtures/loader.h"
#include "util/diagnostics.h"
#include "util/text/span.h"

struct export_options {
    const char *db; /* or else `paths` */
    struct loader_paths paths;
    const char *tenant;
    bool keeps_secrets;
    void (*write)(struct span text); /* gets the text a fixture at a time */
};

/* Warns of the tenants that it leaves out. */
bool service_export(const struct export_options *options, struct diagnostics *diag);

#endif
