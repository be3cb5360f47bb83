/* check-server's checks of crawl and scrape. What is right depends on how the task ends, so an
 * answer that is not a sound 200 is judged by the task's status. */
#ifndef CLIENT_CLI_CHECK_PAGE_H
#define CLIENT_CLI_CHECK_PAGE_H

#include "client/cli/checker.h"

/* Runs one check for each call. `status` is the latest that the task gave. */
void check_page(struct checker *checker, const char *id, const wds_status *status);

#endif
