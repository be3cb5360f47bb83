/* A public call on a running instance. Each is one call of the service, as a request is. */
#ifndef SERVER_LIBRARY_PUBLIC_CALL_H
#define SERVER_LIBRARY_PUBLIC_CALL_H

#include "server/library/instance.h"

struct public_call {
    struct call call;
    struct arena arena;
    struct diagnostics diag;
};

/* public_call_end must follow, whatever this returns. */
bool public_call_begin(struct public_call *current, wdsmock *mock, const char *tenant);
/* Returns the call's result. */
int public_call_end(struct public_call *current, bool ok, wdsmock_error *error);
/* A whole call that runs in the tenant's turn. */
int public_call_in_turn(wdsmock *mock, const char *tenant,
                        bool (*run)(const struct call *call, void *context), void *context,
                        wdsmock_error *error);
/* The same in the turn of ALL_TENANTS. */
int public_call_for_all(wdsmock *mock, bool (*run)(const struct call *call, void *context),
                        void *context, wdsmock_error *error);

#endif
