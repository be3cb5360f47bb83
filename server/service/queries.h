/* Crawling and scraping a task's page. Either moves the task's script as a poll does, but is not
 * counted as one. */
#ifndef SERVER_SERVICE_QUERIES_H
#define SERVER_SERVICE_QUERIES_H

#include "server/rules/script.h"
#include "server/service/polls.h"

struct query {
    const char *id;
    bool is_crawl;
    struct list selections; /* of struct selection; a crawl has one */
    enum script_move move;
};

enum query_outcome {
    QUERY_FOUND,
    QUERY_SCRIPTED,   /* the step is an Http or a Drop */
    QUERY_NO_PAGE,    /* the step's status has ended, and not with a successful download */
    QUERY_UNFINISHED, /* nor will time change that */
    QUERY_TOO_EARLY   /* the step lasts for Seconds; only its plan is given */
};

struct query_result {
    enum query_outcome outcome;
    /* A wds_download_task for each link, or a scrape_result for each selection. */
    struct list found;
};

/* In the turn. `poll` gets the step that answers, as from service_poll. */
bool service_query(struct query_result *out, struct poll *poll, const struct call *call,
                   const struct query *query);
/* In the turn: what a scrape, or with an attribute a crawl, would find on the page of that step. It
 * moves and notes nothing. */
bool service_try_selection(wds_string_list *out, const struct call *call, const char *id,
                           size_t step, const struct selection *selection);

#endif
