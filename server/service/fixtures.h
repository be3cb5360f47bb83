/* Reading, removing, adding, reloading and exporting fixtures. */
#ifndef SERVER_SERVICE_FIXTURES_H
#define SERVER_SERVICE_FIXTURES_H

#include "server/fixtures/loader.h"
#include "server/service/service.h"
#include "util/text/span.h"

/* A tenant's fixtures. Every call needs the turn. */

/* A page's id may be spelled in any way that its "Page" may. */
bool service_read_fixture(struct fixture *out, const struct call *call, enum fixture_kind kind,
                          const char *id);
/* One of the base set is only hidden from the tenant. In the turn of ALL_TENANTS, this removes one
 * that was seeded into the base set. */
bool service_remove_fixture(const struct call *call, enum fixture_kind kind, const char *id);

/* Stands in for a file's name when the text comes without one. */
#define POSTED_NAME "posted"

struct seeding {
    struct span text; /* in any fixture form */
    const char *name; /* for a sole task that has no Id */
    bool keep_secrets, is_yaml;
    bool is_folder;     /* the text is for loader_read_folder */
    bool only_name;     /* the text must be one task, with no Id or with `name` */
    struct buffer *ids; /* optional: gets each task's Id and a NUL */
    size_t *counts;     /* optional: KIND_COUNT of them, for the fixtures of each kind */
};

/* All or nothing. In the turn of ALL_TENANTS, it adds them to the base set. */
bool service_seed(const struct call *call, const struct seeding *seeding);
/* Writes, as service_export does, what another server needs to give a test the same answers. That
 * leaves out what is built in, and the jobs and tasks that the client has made. */
bool service_export_setup(const struct call *call, void (*write)(void *context, struct span text),
                          void *context);

/* Reading --site and --fixtures again, all or nothing: on request, or when a file has changed. */

/* Of fixtures. */
struct reload_counts {
    size_t added, changed, removed;
};

/* In the turn of ALL_TENANTS. Only what has changed restarts. A fault is also logged. */
bool service_reload(struct reload_counts *out, const struct call *call);

enum { WATCHER_TICK_MS = 100 };

/* Compares what stat says of the files, which, unlike inotify, also works through links, in a
 * ConfigMap and on a shared folder. It starts zeroed, and must outlast the service's workers. */
struct watcher {
    struct service *service;
    void (*on_reload)(void *context, struct reload_counts counts);
    void *context;
    struct watched {
        struct fingerprint fingerprint; /* at the last look */
        bool is_settled;                /* the last two looks agreed */
        double next_look;               /* by stopwatch_seconds */
    } sites, fixtures;
    bool has_failed;     /* and nothing has changed since */
    bool has_complained; /* so the next success is logged, even if nothing differs */
    struct chore chore;
};

/* Fails if one is stdin or a pipe. */
bool reload_check_paths(struct loader_paths paths, struct diagnostics *diag);
/* Fails if a path cannot be watched. */
bool reload_check_watched(struct loader_paths paths, struct diagnostics *diag);
/* Set the watcher's first three members, and then call this every WATCHER_TICK_MS. It is quick. */
void reload_tick(struct watcher *watcher);

/* The work of the commands that need no server: seed and export. */

/* Adds fixture files to the base set of a database that no server is using, all or nothing.
 * loader->take, if set, is told of each fixture first. */
bool service_seed_file(const char *db, struct loader_paths paths,
                       const struct loader_options *loader);

struct export_options {
    const char *db; /* or else `paths` */
    struct loader_paths paths;
    const char *tenant;
    bool keeps_secrets;
    void (*write)(void *context, struct span text); /* gets the text a fixture at a time */
    void *context;
};

/* Writes fixture files, or what one tenant of a database sees, as one canonical {"Tasks": [...]} in
 * load order, with any jobs in a second list, "Jobs". Warns of the tenants that it leaves out. */
bool service_export(const struct export_options *options, struct diagnostics *diag);

#endif
