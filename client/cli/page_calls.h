/* The crawl and the scrapes that check-server sends, and what a 200 to each must hold. */
#ifndef CLIENT_CLI_PAGE_CALLS_H
#define CLIENT_CLI_PAGE_CALLS_H

#include "client/cli/checker.h"

struct page_call {
    const char *name;
    struct http_request (*request)(wds_client *client, const char *id);
    /* Reports what is wrong with the client's last reply. */
    void (*read_reply)(struct checker *checker, struct diagnostics *diag);
};

enum { PAGE_CALL_COUNT = 3 };
extern const struct page_call page_calls[PAGE_CALL_COUNT];

#endif
