#include "server/web/job_settings.h"

#include "contract/fixture.h"
#include "contract/json/read_records.h"
#include "server/web/address.h"

enum {
    DEFAULT_MAX_REDIRECTS = 10,
    DEFAULT_MAX_RESPONSE_KB = 1000,
    DEFAULT_TIMEOUT_SEC = 30,
    DEFAULT_REINIT_PERIOD_SEC = 604800
};

/* A record of any of the maps. */
struct item {
    struct map_link link;
    const char *start_url;
    int32_t delay_sec;
};

/* The first item of each key counts. `key` may be NULL. */
static void add_item(struct job_settings *settings, struct map *map, const char *key,
                     struct item item) {
    struct arena *arena = arena_of_owner(settings);
    struct item *added = key && !map_find(map, key) ? arena_alloc(arena, sizeof *added) : NULL;
    if (!added)
        return;
    *added = item;
    added->start_url = arena_text(arena, item.start_url);
    added->link.key = arena_text(arena, key);
    if (added->link.key)
        map_add(map, &added->link);
}

/* The member under its newer name, else under its older one. */
static const json_t *either(const json_t *group, const char *name, const char *older_name) {
    const json_t *member = json_object_get(group, name);
    return member ? member : json_object_get(group, older_name);
}

static bool is_choice(const json_t *value, const char *choice) {
    return span_is(span_of(json_string_value(value)), choice);
}

static int32_t count_in(const json_t *group, const char *name, int32_t by_default) {
    const json_t *value = json_object_get(group, name);
    return value ? (int32_t)json_number_value(value) : by_default;
}

static void read_restart(struct job_settings *settings, const json_t *config) {
    const json_t *restart = either(config, "Restart", "JobRestart");
    const json_t *mode = either(restart, "RestartMode", "JobRestartMode");
    if (mode)
        settings->restart = is_choice(mode, "Continue") ? RESTART_CONTINUE : RESTART_FROM_SCRATCH;
}

static void read_headers(struct job_settings *settings, const json_t *config) {
    const json_t *list =
        json_object_get(json_object_get(config, "Headers"), "DefaultRequestHeaders");
    struct diagnostics only_of_memory = {0}; /* which the arena records too */
    struct reader reader = {arena_of_owner(settings), &only_of_memory, READ_MESSAGE};
    settings->headers.items = arena_alloc(reader.arena, 0);
    if (list)
        read_list(&reader, list, &fields_of_header, &settings->headers);
}

static const char *host_in(const json_t *text, struct arena *scratch) {
    return span_copy_lower(scratch, span_trim(span_of(json_string_value(text))));
}

static void read_proxies(struct job_settings *settings, const json_t *proxies,
                         struct arena *scratch) {
    struct map *maps =
        arena_array(arena_of_owner(settings), json_array_size(proxies), sizeof *maps);
    settings->hosts_of_proxies = maps;
    settings->proxy_count = maps ? json_array_size(proxies) : 0;
    for (size_t i = 0; i < settings->proxy_count; i++) {
        const json_t *hosts = json_object_get(json_array_get(proxies, i), "AvailableHosts");
        for (size_t h = 0; h < json_array_size(hosts); h++)
            add_item(settings, &maps[i], host_in(json_array_get(hosts, h), scratch),
                     (struct item){0});
    }
}

static void read_gates(struct job_settings *settings, const json_t *proxy, struct arena *scratch) {
    settings->may_go_direct = true;
    if (!json_is_true(json_object_get(proxy, "UseProxy")))
        return;
    read_proxies(settings, json_object_get(proxy, "Proxies"), scratch);
    settings->may_go_direct =
        json_is_true(json_object_get(proxy, "SendOvertRequestsOnProxiesFailure"));
    const json_t *codes = json_object_get(proxy, "IterateProxyResponseCodes");
    if (!job_config_read_codes(settings->tries_next_gate, codes)) {
        settings->tries_next_gate[401] = true;
        settings->tries_next_gate[403] = true;
    }
}

static void read_retries(struct job_settings *settings, const json_t *handling) {
    if (!is_choice(json_object_get(handling, "Policy"), "Retry"))
        return;
    const json_t *parameters = json_object_get(handling, "RetryPolicyParams");
    settings->retries = count_in(parameters, "RetriesLimit", 0);
    settings->retry_delay_ms = count_in(parameters, "RetryDelayMs", 0);
}

static void read_crawl_delays(struct job_settings *settings, const json_t *delays,
                              struct arena *scratch) {
    for (size_t i = 0; i < json_array_size(delays); i++) {
        const json_t *delay = json_array_get(delays, i);
        struct item item = {0};
        job_config_read_delay(&item.delay_sec, json_object_get(delay, "Delay"));
        add_item(settings, &settings->crawl_delays,
                 host_in(json_object_get(delay, "Host"), scratch), item);
    }
}

static void read_domain_policy(struct job_settings *settings, const json_t *access) {
    const json_t *policy = json_is_object(access) ? json_object_get(access, "Policy") : access;
    if (is_choice(policy, "None"))
        settings->domains = FOLLOW_OWN_HOSTS;
    else if (is_choice(policy, "Subdomains"))
        settings->domains = FOLLOW_SUBDOMAINS;
}

static void read_start_urls(struct job_settings *settings, const json_t *urls,
                            struct arena *scratch) {
    for (size_t i = 0; i < json_array_size(urls) && !scratch->failed; i++) {
        const char *url = json_string_value(json_array_get(urls, i));
        arena_clear(scratch);
        const char *normal = address_normalise(scratch, url);
        if (normal && strcmp(normal, url) != 0)
            add_item(settings, &settings->start_urls, normal, (struct item){.start_url = url});
        if (normal && settings->domains != FOLLOW_ANY_HOST)
            add_item(settings, &settings->start_hosts, address_host(scratch, normal),
                     (struct item){0});
    }
}

/* False without memory. */
static bool read_settings(struct job_settings *settings, const json_t *config) {
    struct arena scratch = {0};
    const json_t *bypass = json_object_get(config, "CrawlersProtectionBypass");
    read_restart(settings, config);
    read_headers(settings, config);
    settings->uses_cookies =
        json_is_true(json_object_get(json_object_get(config, "Cookies"), "UseCookies"));
    read_gates(settings, json_object_get(config, "Proxy"), &scratch);
    read_retries(settings, either(config, "DownloadErrorHandling", "DownloadErrorHandlingPolicy"));
    settings->max_redirects = count_in(bypass, "MaxRedirectHops", DEFAULT_MAX_REDIRECTS);
    settings->max_response_kb = count_in(bypass, "MaxResponseSizeKb", DEFAULT_MAX_RESPONSE_KB);
    settings->timeout_sec = count_in(bypass, "RequestTimeoutSec", DEFAULT_TIMEOUT_SEC);
    settings->reinit_period_sec =
        count_in(json_object_get(config, "Host"), "ReinitPeriodSec", DEFAULT_REINIT_PERIOD_SEC);
    read_crawl_delays(settings, json_object_get(bypass, "CrawlDelays"), &scratch);
    read_domain_policy(settings, json_object_get(config, "CrossDomainAccess"));
    read_start_urls(settings, json_object_get(config, "StartUrls"), &scratch);
    bool ok = !scratch.failed && !arena_of_owner(settings)->failed;
    arena_free(&scratch);
    return ok;
}

struct job_settings *job_settings_new(const json_t *config) {
    struct diagnostics ignored = {0};
    json_t *tidy = config ? job_config_tidy(config, DROP_BAD_SETTINGS, &ignored) : NULL;
    struct job_settings *settings = config && !tidy ? NULL : arena_owner_new(sizeof *settings);
    if (settings && !read_settings(settings, tidy)) {
        job_settings_free(settings);
        settings = NULL;
    }
    json_decref(tidy);
    return settings;
}

void job_settings_free(struct job_settings *settings) {
    if (!settings)
        return;
    map_free(&settings->crawl_delays, NULL);
    map_free(&settings->start_hosts, NULL);
    map_free(&settings->start_urls, NULL);
    for (size_t i = 0; i < settings->proxy_count; i++)
        map_free(&settings->hosts_of_proxies[i], NULL);
    arena_owner_free(settings);
}

int32_t job_settings_crawl_delay(const struct job_settings *settings, const char *host_and_port) {
    const struct item *delay = map_find(&settings->crawl_delays, host_and_port);
    return delay ? delay->delay_sec : NOT_SET;
}

bool job_settings_proxy_reaches(const struct job_settings *settings, size_t proxy, const char *host,
                                const char *host_and_port) {
    const struct map *hosts = &settings->hosts_of_proxies[proxy];
    return hosts->count == 0 || map_find(hosts, host) || map_find(hosts, host_and_port);
}

bool job_settings_follow(const struct job_settings *settings, const char *host,
                         const char *page_host) {
    enum { LONGEST_HOST = 255 };
    if (settings->domains == FOLLOW_ANY_HOST)
        return true;
    if (strlen(host) > LONGEST_HOST)
        return false;
    while (strcmp(host, page_host) != 0 && !map_find(&settings->start_hosts, host)) {
        const char *dot = strchr(host, '.');
        if (!dot || settings->domains == FOLLOW_OWN_HOSTS)
            return false;
        host = dot + 1;
    }
    return true;
}

const char *job_settings_spelling(const struct job_settings *settings, const char *link) {
    const struct item *start = map_find(&settings->start_urls, link);
    return start ? start->start_url : link;
}
