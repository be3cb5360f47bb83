/* Where a ZooKeeper is, from the usual "HOST:PORT,HOST:PORT/chroot". */
#ifndef SERVER_SMOOTHCRAWLER_ZOOKEEPER_ENSEMBLE_H
#define SERVER_SMOOTHCRAWLER_ZOOKEEPER_ENSEMBLE_H

#include "util/arena.h"
#include "util/diagnostics.h"

struct ensemble {
    const char *hosts;  /* as Apache's client takes them: each with a port, and without brackets */
    const char *chroot; /* "", or a path that does not end in a slash */
};

bool ensemble_parse(struct ensemble *out, const char *text, struct arena *arena,
                    struct diagnostics *diag);

#endif
