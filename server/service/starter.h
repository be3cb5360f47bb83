/* Making a job's tasks, for a start or a crawl, as one change. It needs the turn. For this folder
 * only. */
#ifndef SERVER_SERVICE_STARTER_H
#define SERVER_SERVICE_STARTER_H

#include "server/service/changes.h"
#include "server/state/job_jars.h"
#include "server/state/tenants.h"
#include "server/web/downloader.h"

/* It must stay where it is. */
struct starter {
    struct change change;
    struct lineage lineage; /* of each new task */

    /* Its own. */
    struct tenant_site view;
    struct downloader downloader;
    struct job_jar *jar;  /* a copy, until the change takes effect; NULL without UseCookies */
    struct list copied;   /* the entries that URLs named, each held */
    struct list warnings; /* of struct finding, logged once the change takes effect */
    struct arena scratch;
    size_t size;
};

/* starter_end must follow, whatever this returns. Without `keeps_cookies`, the jar starts empty. */
bool starter_begin(struct starter *starter, const struct call *call, struct lineage lineage,
                   const struct job_settings *settings, bool keeps_cookies);
/* The job's task for this URL, which need not exist; NULL without memory. */
wds_download_task *starter_name_task(const struct starter *starter, const char *url);
/* The task, if the job has it already; else NULL. The client may then poll it once more. */
struct entry *starter_give_again(const struct starter *starter, const wds_download_task *task);
/* Makes the task, in place of any of that id. */
bool starter_add(struct starter *starter, const wds_download_task *task);
/* As change_end, but a change that is empty succeeds without being stored. */
bool starter_end(struct starter *starter, bool keep);

#endif
