/* The handler of each route, by the file under handlers/ that holds it. */
#ifndef SERVER_HTTP_HANDLERS_H
#define SERVER_HTTP_HANDLERS_H

#include "server/http/request.h"

/* operations.c */
handler handler_perform, handler_get_health;
/* jobs.c */
handler handler_get_jobs, handler_get_job, handler_inspect_job, handler_inspect_selector;
/* fixtures.c */
handler handler_get_list, handler_get_task, handler_get_fixture, handler_post_tasks,
    handler_put_task, handler_delete_fixture, handler_post_reload;
/* tenants.c */
handler handler_post_reset, handler_get_clock, handler_post_clock, handler_get_requests,
    handler_get_report, handler_get_tenants, handler_delete_tenants;
/* crawlers.c */
handler handler_get_node, handler_put_node, handler_post_takeover, handler_get_crawlers,
    handler_post_die;
/* files.c */
handler handler_get_file, handler_get_root;

#endif
