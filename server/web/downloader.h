/* The reference downloader: what the real service would make of a URL, given the site and the job's
 * settings. It fetches nothing, takes no time, and always gives the same answer. */
#ifndef SERVER_WEB_DOWNLOADER_H
#define SERVER_WEB_DOWNLOADER_H

#include "server/rules/cookie_jar.h"
#include "server/web/job_config.h"
#include "server/web/page.h"

/* For any number of downloads, during which the site must not change. Set the first four members;
 * the others start at zero. */
struct downloader {
    const struct site *site;
    const struct job_settings *settings;
    struct cookie_jar *jar; /* the job's; NULL without UseCookies */
    struct diagnostics *diag;

    struct map origins; /* the robots.txt of each that was asked */
    struct arena arena;
    size_t steps; /* of all its work, which is limited */
};

struct downloaded {
    wds_status status;
    /* The Content of a successful Result is that of this response of this page of the site. If no
     * one page holds it, `page` is NULL and `content` is the text. */
    void *page;
    size_t response;
    const char *content;
    const struct fixture *scripted_page; /* the first page asked for that has Steps; or NULL */
    const char *blocked;                 /* how a setting of the job made a request fail; or NULL */
    const char *denial;                  /* why robots.txt forbade it; or NULL */
};

/* `url` is absolute, and its host has pages. The status lives in `arena` and in the site. */
bool downloader_get(struct downloaded *out, struct downloader *downloader, const char *url,
                    struct arena *arena);
/* Gives the jar the cookies of a task that is not downloaded, but copied. */
bool downloader_take_cookies(struct downloader *downloader, const wds_status *status,
                             struct arena *arena);
void downloader_free(struct downloader *downloader);

#endif
