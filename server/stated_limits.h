/* Every stated limit. docs/reference/limits.md lists them for users. */
#ifndef SERVER_STATED_LIMITS_H
#define SERVER_STATED_LIMITS_H

#include "util/macros.h"

#define MAX_BODY_BYTES (64 * MIB)
#define MAX_UPLOADING_BYTES (256 * MIB) /* of all bodies that are arriving at one time */
#define MAX_WAITING_BYTES (256 * MIB)   /* of those that have arrived, and are not yet answered */
#define MAX_FILE_BYTES (512 * MIB)
#define MAX_TASK_BYTES (16 * MIB)
#define MAX_JOB_BYTES (16 * MIB)
#define MAX_CACHE_BYTES (160 * MIB)
#define MAX_PAGE_BYTES (12 * MIB)
#define MAX_PAGE_CACHE_BYTES (128 * MIB)
#define MAX_SMALL_PARSER_BYTES (32 * MIB)  /* the memory of each of MAX_SMALL_PARSERS */
#define MAX_LARGE_PARSER_BYTES (512 * MIB) /* of the one other */
#define MAX_SELECTION_BYTES MIB            /* the body of a crawl or a scrape */
#define MAX_FOUND_BYTES (64 * MIB)         /* of one crawl's links, or one scrape's whole pages */
#define MAX_STARTED_BYTES (256 * MIB)      /* of the tasks that one start or crawl makes */
#define MAX_SAVED_SITE_BYTES (8 * MIB)     /* past it, a failed test saves only the used pages */

enum {
    MAX_ATTEMPTS = 1000,
    MAX_STEPS = 10000,
    MAX_ANCHORED_VALUES = 4000000, /* of one YAML document */
    MAX_ID_BYTES = 1024,
    MAX_TENANT_BYTES = 256,
    MAX_TENANTS = 10000,
    MAX_PROVISIONAL_TENANTS = 1000,
    MAX_FAILED_TENANTS = 100,
    MAX_FAILURE_BYTES = 2000, /* of such a tenant's message */
    MAX_WORKERS = 64,         /* so many tenants can have long work under way at one time */
    MAX_SMALL_PARSERS = 4,
    MAX_CONNECTIONS = 10000,
    MAX_MEMBERS = 1000,
    MAX_MEMBER_FIXTURE_BYTES = 1000000, /* of a crawler that has a Group, as compact JSON */
    MAX_WRITE_EVERY_MS = 3600000,
    MAX_ZOOKEEPER_ADDRESS_BYTES = 4096,
    MAX_START_URLS = 10000,
    MAX_DOWNLOAD_STEPS = 60000000, /* of one start or crawl */
    MAX_SCRAPE_NAMES = 1000,
    MAX_ROBOTS_BYTES = 512 * 1024, /* the rest is not read */
    MAX_IDLE_SEC = 300,            /* of a connection */
    /* Of a request and its reply together. libmicrohttpd zeroes this much for each request, and its
       default of 32 KiB costs a sixth of the speed. */
    MAX_HEADER_BYTES = 24 * 1024,
    MAX_REPLY_HEADER_BYTES = 8192, /* of an Http step */
    MAX_JOURNAL_ENTRIES = 100000,
    MAX_JOURNAL_BYTES = 64000000,
    MAX_JOURNAL_BODY_BYTES = 64 * 1024,
    MAX_JOURNAL_TEXT_BYTES = 4096, /* of a task's URL, of its selectors, and of an error */
    /* These two hold for each of: findings that are noted by name, such warnings, and what is
       remembered in order to give warnings. */
    MAX_TENANT_FINDINGS = 1000,
    MAX_NOTED_FINDINGS = 100000
};

#endif
