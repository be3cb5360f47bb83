/* The inside of a wdsmock handle. */
#ifndef SERVER_LIBRARY_INSTANCE_H
#define SERVER_LIBRARY_INSTANCE_H

#include "server/http/daemon.h"
#include "server/http/listener.h"
#include "server/service/cluster/cluster.h"
#include "server/service/fixtures.h"
#include "server/service/tenants.h"
#include "server/wdsmock.h"
#include "util/masking/masking.h"

struct wdsmock {
    struct service *service;
    struct cluster *cluster; /* NULL without a ZooKeeper */
    struct loop *loop;
    struct daemon *daemon;
    struct listener listener;
    struct sweep sweep; /* these two only with a time to live */
    struct loop_timer next_sweep;
    struct watcher watcher; /* these two only if it watches */
    struct loop_timer next_look;
    pid_t process; /* the one that has its threads */
    struct arena texts;
    const char *url;
    bool keeps_secrets;
    atomic_bool has_served_camel_case;
    void (*log)(void *log_context, wdsmock_log_level level, const char *line);
    void *log_context;
};

/* As wdsmock_start, with more built-in fixtures unless `base_text` is NULL. */
int instance_start(wdsmock **out, const wdsmock_options *options, const char *base_text,
                   wdsmock_error *error);
/* The findings and warnings of all tenants, worded for a client that has ended. */
int instance_final_report(wdsmock_findings **out, wdsmock *mock, wdsmock_error *error);
/* A copy of the text as the library shows it: masked by `mask`, unless secrets are kept. */
const char *instance_show(const wdsmock *mock, struct arena *arena, const char *text,
                          void (*mask)(struct buffer *out, struct span text));
/* The result of a public call: 0, or -1 with the first error in `error`. */
int instance_result(bool ok, const struct diagnostics *diag, wdsmock_error *error);

#endif
