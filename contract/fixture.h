/* What a fixture file holds: a task and its script, a Match, a crawler, a page, a job or a Route.
 */
#ifndef CONTRACT_FIXTURE_H
#define CONTRACT_FIXTURE_H

#include "contract/fields.h"
#include "util/text/span.h"

/* The rules of a client's conduct. A fixture names those that it waives. */
enum rule {
    RULE_UNKNOWN_TASK,
    RULE_UNKNOWN_ROUTE,
    RULE_IGNORED_RETRY_AFTER,
    RULE_POLLED_AFTER_TERMINAL,
    RULE_GAVE_UP_EARLY,
    RULE_EXPECTATION,
    RULE_BAD_TASK_DOCUMENT,
    RULE_LOST_ITEMS,
    RULE_NO_SUCH_SITE,
    RULE_HOT_LOOP, /* from here on, they give warnings */
    RULE_RESTARTED_JOB,
    RULE_NEVER_POLLED,
    RULE_RETRIED_PERMANENT_ERROR,
    RULE_BAD_REQUEST,
    RULE_BAD_JOB_CONFIG,
    RULE_LEAKED_CONNECTIONS,
    RULE_SELECTOR_MATCHED_NOTHING,
    RULE_MISNUMBERED_BATCH,
    RULE_CONTINUED_JOB,
    RULE_BLOCKED_BY_SETTING,
    RULE_IGNORED_LINKS,
    RULE_COUNT
};

extern const char *const fixture_rule_names[RULE_COUNT];

static inline bool rule_is_warning(enum rule rule) { return rule >= RULE_HOT_LOOP; }

typedef uint32_t rule_set;
#define RULE_BIT(rule) ((rule_set)1 << (rule))
#define ALL_RULES (RULE_BIT(RULE_COUNT) - 1)
#define ALL_WARNINGS (ALL_RULES & ~(RULE_BIT(RULE_HOT_LOOP) - 1))

/* A set as names with commas between them, and back. A name that is no rule's is passed over. */
void fixture_add_rule_names(struct buffer *out, rule_set rules);
rule_set fixture_rules_named(struct span names);

/* The value of an optional count that was not given. */
enum { NOT_SET = -1 };

/* The Content that is made up for a host with no pages; default-match.json has it too. Databases
 * and exports hold this text, so it must never change. */
#define PAGE_OF_NO_SITE "<!-- wdsmock: this host has no pages -->"

enum fixture_kind {
    KIND_TASK,
    KIND_MATCH,
    KIND_CRAWLER,
    KIND_PAGE,
    KIND_JOB,
    KIND_ROUTE,
    KIND_COUNT
};
enum step_kind { STEP_STATUS, STEP_HTTP, STEP_DROP, STEP_PASS };
enum drop_kind { DROP_RESET, DROP_CLOSE, DROP_HANG, DROP_COUNT };
enum scripted_route {
    ROUTE_START,
    ROUTE_READY,
    ROUTE_STATUS,
    ROUTE_CRAWL,
    ROUTE_SCRAPE,
    ROUTE_COUNT
};

/* Of each kind: the key that holds its id, and the key of a list of them in a reply. */
extern const char *const fixture_id_keys[KIND_COUNT], *const fixture_kind_plurals[KIND_COUNT];
extern const char *const fixture_kind_names[KIND_COUNT],
    *const fixture_drop_names[DROP_COUNT], *const fixture_route_names[ROUTE_COUNT];

/* How long a step lasts and what sort of reply it gives. */
struct step_plan {
    enum step_kind kind;
    wds_state state;     /* STEP_STATUS */
    int32_t http_code;   /* STEP_HTTP */
    enum drop_kind drop; /* STEP_DROP */
    int32_t polls;       /* NOT_SET: it lasts `seconds` */
    int32_t delay_ms;
    int32_t cut_after_bytes; /* or NOT_SET */
    bool passes;             /* of a Route: the request is served, even if its reply is replaced */
    double seconds;
};

#define ONE_POLL                                                                                   \
    { .polls = 1, .cut_after_bytes = NOT_SET }

struct step {
    struct step_plan plan;
    const char *description;

    wds_status status; /* STEP_STATUS */
    const char *content;
    /* Attempts that are not worked out yet, and the fields that each was given. */
    wds_download_info_list short_form;
    const field_set *short_form_given;

    wds_header_list headers; /* STEP_HTTP */
    const char *body, *xml_body;
};

struct expectation {
    int32_t min_polls, max_polls; /* or NOT_SET */
    rule_set allowed;
};

#define NO_EXPECTATION                                                                             \
    { NOT_SET, NOT_SET, 0 }

/* Where a task came from. Each may be NULL. */
struct lineage {
    const char *job;
    const char *parent; /* the Id of the task whose page linked to it */
};

struct fixture {
    enum fixture_kind kind;
    bool removed;                  /* only hides the fixture of this id in a lower layer */
    bool scripted;                 /* it was written with Steps */
    const char *id;                /* the Id, the Match glob, the page's key, or the name */
    const char *url, *description; /* a Route's Url is a glob */
    const char *selector;          /* of a Route, or NULL */
    struct lineage lineage;
    struct expectation expect;
    struct step *steps; /* a task has at least one; a page has one for each response */
    size_t step_count;
    const char *document; /* any kind but a task, as fixture JSON; it may have steps too */

    /* Of a page. */
    const char *content, *needs_cookie;
    bool has_null_content;   /* so it does not keep that of a page that it hides */
    struct step *task_steps; /* its Steps, of which there may be none; NULL for the default */
    size_t task_step_count;
};

/* A Route's id is the name of its route, and then any Url and Selector, each after a space. */
static inline struct span fixture_route_of(const char *id) {
    return span_up_to_any(span_of(id), " ");
}

/* About how many bytes a fixture holds, and how many of a step's go into its reply. */
size_t fixture_size(const struct fixture *fixture);
size_t fixture_reply_size(const struct step *step);

/* A crawler or a job, which has only its name and its JSON. */
static inline struct fixture fixture_of_document(enum fixture_kind kind, const char *name,
                                                 const char *document) {
    return (struct fixture){
        .kind = kind, .id = name, .expect = NO_EXPECTATION, .document = document};
}

#endif
