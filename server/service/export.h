/* Fixture files, or what one tenant of a database sees, as one canonical {"Tasks": [...]} in load
 * order. */
#ifndef SERVER_SERVICE_EXPORT_H
#define SERVER_SERVICE_EXPORT_H

#include "util/diagnostics.h"
#include "util/text/span.h"

struct export_options {
    const char *db; /* or else `paths` */
    struct strings paths;
    const char *tenant;
    bool keeps_secrets;
    void (*write)(struct span text); /* gets the text a fixture at a time */
};

/* Warns of the tenants that it leaves out. */
bool service_export(const struct export_options *options, struct diagnostics *diag);

#endif
