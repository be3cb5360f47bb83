/* The vendor's JobConfig: as a JSON tree, whichever way it was sent, and what it means for a job's
 * downloads and crawls. The service never refuses a setting, so each that is unknown or of the
 * wrong type is only reported. */
#ifndef SERVER_WEB_JOB_CONFIG_H
#define SERVER_WEB_JOB_CONFIG_H

#include "contract/json/read.h"
#include "util/map.h"

/* The body, in XML or JSON, as a new tree; or NULL. */
json_t *job_config_parse(struct span body, struct diagnostics *diag);

enum bad_settings { DROP_BAD_SETTINGS, KEEP_BAD_SETTINGS };

/* A new tree with the names and choices spelled as the vendor does; NULL without memory. Each bad
 * setting is an error in `problems`. */
json_t *job_config_tidy(const json_t *config, enum bad_settings bad, struct diagnostics *problems);

/* A job needs its headers for later downloads, and never its passwords. This replaces them at any
 * depth, so under a misspelled setting too. False without memory. */
bool job_config_redact_passwords(json_t *config);

enum { STATUS_CODE_COUNT = 1000 };

/* RESTART_NOT_GIVEN continues too, but may get a warning. */
enum restart_mode { RESTART_NOT_GIVEN, RESTART_CONTINUE, RESTART_FROM_SCRATCH };
enum domain_policy { FOLLOW_ANY_HOST, FOLLOW_SUBDOMAINS, FOLLOW_OWN_HOSTS };

struct job_settings {
    enum restart_mode restart;
    wds_header_list headers;
    bool uses_cookies;
    size_t proxy_count; /* 0 without UseProxy */
    bool may_go_direct; /* after the proxies */
    bool tries_next_gate[STATUS_CODE_COUNT];
    int32_t retries, retry_delay_ms, max_redirects, max_response_kb, timeout_sec, reinit_period_sec;

    /* Read these through the functions below. */
    enum domain_policy domains;
    struct map crawl_delays, start_hosts, start_urls;
    struct map *hosts_of_proxies; /* an empty one stands for every host */
};

/* `config` is any JSON object, or NULL for the defaults. NULL without memory. */
struct job_settings *job_settings_new(const json_t *config);
void job_settings_free(struct job_settings *settings);

/* NOT_SET if robots.txt decides. `host_and_port` is as address_host_and_port gives it. */
int32_t job_settings_crawl_delay(const struct job_settings *settings, const char *host_and_port);
/* Whether a proxy's AvailableHosts allow the host, by its name alone or with its port. */
bool job_settings_proxy_reaches(const struct job_settings *settings, size_t proxy, const char *host,
                                const char *host_and_port);
/* Whether CrossDomainAccess lets a link on a page of `page_host` lead to `host`. */
bool job_settings_follow(const struct job_settings *settings, const char *host,
                         const char *page_host);
/* The start URL that `link`, a normalised URL, is another spelling of; else `link`. */
const char *job_settings_spelling(const struct job_settings *settings, const char *link);

#endif
