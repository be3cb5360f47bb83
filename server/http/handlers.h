/* The handler of each route, by the file under handlers/ that holds it. */
#ifndef SERVER_HTTP_HANDLERS_H
#define SERVER_HTTP_HANDLERS_H

#include "server/http/request.h"

/* service.c */
handler get_ready, get_status, start_job;
/* tasks.c */
handler post_tasks, get_tasks, get_task, put_task, delete_task;
/* tenant.c */
handler post_reset, get_clock, post_clock, get_requests, get_report, get_tenants;

/* crawlers.c */
handler get_node, put_node, post_takeover;
/* files.c */
handler get_file, get_root;

#endif
