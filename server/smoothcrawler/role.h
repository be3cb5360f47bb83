/* What a fixture says of its Runner, beside the Task document. */
#ifndef SERVER_SMOOTHCRAWLER_ROLE_H
#define SERVER_SMOOTHCRAWLER_ROLE_H

#include <stdint.h>

enum { NOT_GIVEN = -1, DEFAULT_WRITE_EVERY_MS = 50 };

struct role {
    const char *group;                        /* with which it plays on ZooKeeper, or NULL */
    int32_t die_after_writes, write_every_ms; /* or NOT_GIVEN */
};

#define NO_ROLE ((struct role){.die_after_writes = NOT_GIVEN, .write_every_ms = NOT_GIVEN})

#endif
