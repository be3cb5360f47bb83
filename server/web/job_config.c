#include "server/web/job_config.h"

#include "contract/fixture.h"
#include "contract/message.h"
#include "server/web/address.h"
#include "util/json/parse.h"
#include "util/masking/masking.h"
#include "util/text/numbers.h"
#include "util/xml/document.h"

#include <math.h>

enum setting_kind { TEXT, FLAG, COUNT, CHOICE, CODES, DELAY, GROUP, LIST };

struct setting {
    const char *name;
    enum setting_kind kind;
    bool is_required;
    const struct setting *inner; /* a group's members, up to one with no name; or a list's item */
    const char *choices;         /* in the order of their numbers; a group may be given as one */
};

enum { MOST_MEMBERS = 16 };
#define MEMBERS(...) .inner = ((const struct setting[]){__VA_ARGS__, {0}})
#define GROUP_OF(title, ...)                                                                       \
    { .name = (title), .kind = GROUP, MEMBERS(__VA_ARGS__) }
#define LIST_OF(title, ...)                                                                        \
    { .name = (title), .kind = LIST, MEMBERS(__VA_ARGS__) }
#define PLAIN(title, type)                                                                         \
    { .name = (title), .kind = (type) }
#define ONE_OF(title, words)                                                                       \
    { .name = (title), .kind = CHOICE, .choices = (words) }
#define REQUIRED_AS(title, type)                                                                   \
    { .name = (title), .kind = (type), .is_required = true }

#define RESTART_MODES "Continue|FromScratch"
#define DOMAIN_POLICIES "None|Subdomains|CrossDomains"

/* clang-format off */
static const struct setting restart_modes[] = {
    ONE_OF("RestartMode", RESTART_MODES), ONE_OF("JobRestartMode", RESTART_MODES), {0}};

static const struct setting error_handling[] = {
    ONE_OF("Policy", "Skip|Retry"),
    GROUP_OF("RetryPolicyParams", PLAIN("RetryDelayMs", COUNT), PLAIN("RetriesLimit", COUNT)),
    {0}};

static const struct setting job_config = GROUP_OF("JobConfig",
    PLAIN("JobName", TEXT),
    LIST_OF("StartUrls", PLAIN("string", TEXT)),
    ONE_OF("Type", "Internet|Intranet"),
    GROUP_OF("Headers",
        LIST_OF("DefaultRequestHeaders", GROUP_OF("HttpHeader",
            REQUIRED_AS("Name", TEXT),
            {.name = "Values", .kind = LIST, .is_required = true, MEMBERS(PLAIN("string", TEXT))}))),
    {.name = "Restart", .kind = GROUP, .inner = restart_modes},
    {.name = "JobRestart", .kind = GROUP, .inner = restart_modes},
    GROUP_OF("Https", PLAIN("SuppressHttpsCertificateValidation", FLAG)),
    GROUP_OF("Cookies", PLAIN("UseCookies", FLAG)),
    GROUP_OF("Proxy",
        PLAIN("UseProxy", FLAG),
        PLAIN("SendOvertRequestsOnProxiesFailure", FLAG),
        PLAIN("IterateProxyResponseCodes", CODES),
        LIST_OF("Proxies", GROUP_OF("ProxyConfig",
            ONE_OF("Protocol", "http|https|socks5"), PLAIN("Host", TEXT), PLAIN("Port", COUNT),
            PLAIN("UserName", TEXT), PLAIN("Password", TEXT), PLAIN("ConnectionsLimit", COUNT),
            LIST_OF("AvailableHosts", PLAIN("string", TEXT)),
            PLAIN("RenewalIntervalSec", COUNT)))),
    {.name = "DownloadErrorHandling", .kind = GROUP, .inner = error_handling},
    {.name = "DownloadErrorHandlingPolicy", .kind = GROUP, .inner = error_handling},
    GROUP_OF("CrawlersProtectionBypass",
        PLAIN("MaxResponseSizeKb", COUNT),
        PLAIN("MaxRedirectHops", COUNT),
        PLAIN("RequestTimeoutSec", COUNT),
        LIST_OF("CrawlDelays", GROUP_OF("CrawlDelay",
            REQUIRED_AS("Host", TEXT), REQUIRED_AS("Delay", DELAY)))),
    {.name = "CrossDomainAccess", .kind = GROUP, .choices = DOMAIN_POLICIES,
     MEMBERS(ONE_OF("Policy", DOMAIN_POLICIES))},
    GROUP_OF("Retrieval",
        PLAIN("EnrollInIndex", FLAG), PLAIN("Force", FLAG), PLAIN("MaxTokensPerChunk", COUNT),
        LIST_OF("ContentScopes", GROUP_OF("RetrievalContentScope",
            PLAIN("PathPattern", TEXT), PLAIN("Selector", TEXT))),
        PLAIN("WaitForEnrolled", FLAG)),
    GROUP_OF("Host", PLAIN("ReinitPeriodSec", COUNT)));
/* clang-format on */

/* NULL if `group` has no such member, or is NULL or no group. */
static const struct setting *member_named(const struct setting *group, const char *name) {
    if (!group || group->kind != GROUP)
        return NULL;
    for (const struct setting *member = group->inner; member->name; member++)
        if (text_same_word(member->name, name))
            return member;
    return NULL;
}

static json_t *text_from_xml(const char *written, enum setting_kind kind) {
    struct span text = span_trim(span_of(written));
    int64_t number;
    if (kind == GROUP && text.length == 0)
        return json_object();
    if (kind == LIST && text.length == 0)
        return json_array();
    if (kind == COUNT && number_parse_whole(&number, text))
        return json_integer(number);
    if (kind == FLAG && (span_is(text, "true") || span_is(text, "1")))
        return json_true();
    if (kind == FLAG && (span_is(text, "false") || span_is(text, "0")))
        return json_false();
    return json_string(written);
}

/* `setting` is NULL for an unknown element. */
static json_t *from_xml(const struct xml_element *element, const struct setting *setting) {
    if (element->is_nil)
        return json_null();
    if (!element->first_child)
        return text_from_xml(element->text, setting ? setting->kind : TEXT);
    bool is_list = setting && setting->kind == LIST;
    json_t *tree = is_list ? json_array() : json_object();
    for (const struct xml_element *child = element->first_child; tree && child;
         child = child->next) {
        if (is_list)
            json_tree_add(&tree, NULL, from_xml(child, setting->inner));
        else
            json_tree_add(&tree, child->name, from_xml(child, member_named(setting, child->name)));
    }
    return tree;
}

json_t *job_config_parse(struct span body, struct diagnostics *diag) {
    body = span_skip_bom(body);
    if (!message_is_xml(body))
        return parse_json(body, JSON_DECODE_INT_AS_REAL, diag);
    struct arena elements = {0};
    const struct xml_element *root = xml_parse(&elements, body, diag);
    json_t *tree = root ? from_xml(root, &job_config) : NULL;
    if (root && !tree)
        FAIL_NO_MEMORY(diag);
    arena_free(&elements);
    return tree;
}

static bool list_code(bool is_listed[STATUS_CODE_COUNT], double code) {
    if (code < 100 || code >= STATUS_CODE_COUNT || code != floor(code))
        return false;
    is_listed[(int)code] = true;
    return true;
}

/* Sets the flag of each status code in a list such as "401, 403". False if it is no such list. */
static bool read_codes(bool is_listed[STATUS_CODE_COUNT], const json_t *value) {
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!list_code(is_listed, json_number_value(json_array_get(value, i))))
            return false;
    struct span rest = span_of(json_string_value(value));
    double code;
    while (rest.length) {
        struct span piece = span_up_to_any(rest, ",;|&");
        rest = span_from(rest, piece.length ? piece.length : 1);
        piece = span_trim(piece);
        if (piece.length && !(number_parse_real(&code, piece) && list_code(is_listed, code)))
            return false;
    }
    return json_is_array(value) || json_is_string(value);
}

/* "2", the low end of "1-5", or NOT_SET for "robots". False for any other value. */
static bool read_delay(int32_t *seconds, const json_t *value) {
    struct span high = span_trim(span_of(json_string_value(value)));
    struct span low;
    double least = json_number_value(value);
    double most;
    *seconds = NOT_SET;
    if (span_is(high, "robots"))
        return true;
    if (!json_is_number(value)) {
        if (!span_split(&high, '-', &low) || !number_parse_real(&least, span_trim(low)))
            return false;
        if (high.start && !(number_parse_real(&most, span_trim(high)) && most >= least))
            return false;
    }
    if (least < 0 || least > INT32_MAX)
        return false;
    *seconds = (int32_t)ceil(least);
    return true;
}

struct tidier {
    struct reader reader;
    enum bad_settings bad;
};

static json_t *tidy_choice(struct reader *reader, const json_t *value, const char *choices) {
    struct span rest = span_of(choices);
    struct span given = span_trim(span_of(json_string_value(value)));
    struct span choice;
    for (int number = 0; span_split(&rest, '|', &choice); number++) {
        bool is_its_number = json_is_number(value) && json_number_value(value) == number;
        if (is_its_number || span_equals(choice, given))
            return json_stringn(choice.start, choice.length);
    }
    read_wrong_type(reader, value, choices);
    return NULL;
}

static void check_scalar(struct reader *reader, const json_t *value,
                         const struct setting *setting) {
    bool is_listed[STATUS_CODE_COUNT];
    const char *text;
    int32_t number;
    bool flag;
    if (setting->kind == FLAG)
        read_bool(reader, value, &flag);
    else if (setting->kind == COUNT)
        read_int(reader, value, 0, INT32_MAX, &number);
    else if (setting->kind == CODES && !read_codes(is_listed, value))
        read_wrong_type(reader, value, "status codes, such as \"401, 403\"");
    else if (setting->kind == DELAY && !read_delay(&number, value))
        read_wrong_type(reader, value, "seconds, such as \"2\" or \"1-5\", or \"robots\"");
    else if (setting->kind == TEXT && read_text(reader, value, &text) && setting->is_required &&
             !*text)
        FAIL(reader->diag, "must not be empty");
    arena_clear(reader->arena);
}

static bool tidy_into(json_t **container, const char *name, struct tidier *tidier, json_t *value,
                      const struct setting *setting);

static json_t *tidy_list(struct tidier *tidier, const json_t *array, const struct setting *list) {
    json_t *tidy = json_array();
    for (size_t i = 0; tidy && i < json_array_size(array); i++) {
        diagnostics_enter_index(tidier->reader.diag, i);
        tidy_into(&tidy, NULL, tidier, json_array_get(array, i), list->inner);
        diagnostics_leave(tidier->reader.diag);
    }
    return tidy;
}

/* Clears *is_good if a required member is missing or bad. */
static json_t *tidy_group(struct tidier *tidier, const json_t *object, const struct setting *group,
                          bool *is_good) {
    struct diagnostics *diag = tidier->reader.diag;
    const char *keys[MOST_MEMBERS] = {0};
    json_t *values[MOST_MEMBERS];
    size_t count = 0;
    for (; group->inner[count].name; count++)
        keys[count] = group->inner[count].name;
    read_members(&tidier->reader, object, NULL, keys, count, values);

    json_t *tidy = json_object();
    for (size_t i = 0; tidy && i < count; i++) {
        const struct setting *member = &group->inner[i];
        bool has_value = false;
        diagnostics_enter(diag, member->name);
        if (!is_absent(values[i]))
            has_value = tidy_into(&tidy, member->name, tidier, values[i], member);
        else if (member->is_required)
            FAIL(diag, "is required, but missing");
        diagnostics_leave(diag);
        if (member->is_required && !has_value)
            *is_good = false;
    }

    bool retries = span_is(span_of(json_string_value(json_object_get(tidy, "Policy"))), "Retry");
    if (group->inner == error_handling && retries && !json_object_get(tidy, "RetryPolicyParams"))
        FAIL_AT(diag, "RetryPolicyParams", "is missing, and the Policy Retry requires it");

    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value) {
        if (tidy && tidier->bad == KEEP_BAD_SETTINGS && !member_named(group, key))
            json_tree_add(&tidy, key, json_incref(value));
    }
    return tidy;
}

/* Adds the value's tidy form to the container, and returns whether it is good. */
static bool tidy_into(json_t **container, const char *name, struct tidier *tidier, json_t *value,
                      const struct setting *setting) {
    struct reader *reader = &tidier->reader;
    size_t problems_before = reader->diag->count;
    bool is_good = true;
    json_t *tidy = NULL;
    if (setting->kind == GROUP && json_is_object(value)) {
        tidy = tidy_group(tidier, value, setting, &is_good);
    } else if (setting->kind == LIST && json_is_array(value)) {
        tidy = tidy_list(tidier, value, setting);
    } else {
        if (setting->choices)
            tidy = tidy_choice(reader, value, setting->choices);
        else if (setting->kind == GROUP || setting->kind == LIST)
            read_wrong_type(reader, value, setting->kind == GROUP ? "an object" : "an array");
        else
            check_scalar(reader, value, setting);
        is_good = reader->diag->count == problems_before;
        if (!setting->choices || !is_good)
            tidy = json_incref(value);
    }
    if (is_good || tidier->bad == KEEP_BAD_SETTINGS)
        json_tree_add(container, name, tidy);
    else
        json_decref(tidy);
    return is_good;
}

json_t *job_config_tidy(const json_t *config, enum bad_settings bad, struct diagnostics *problems) {
    struct arena scratch = {0};
    struct tidier tidier = {{&scratch, problems, READ_FIXTURE}, bad};
    bool is_good;
    json_t *tidy = tidy_group(&tidier, config, &job_config, &is_good);
    arena_free(&scratch);
    if (!problems->count || problems->cause != CAUSE_MEMORY)
        return tidy;
    json_decref(tidy);
    return NULL;
}

bool job_config_redact_passwords(json_t *config) {
    const char *key;
    json_t *value;
    json_object_foreach (config, key, value) {
        bool is_password = text_same_word(key, "Password") && json_string_length(value);
        if (is_password && json_string_set(value, REDACTED) != 0)
            return false;
        if (!job_config_redact_passwords(value))
            return false;
    }
    for (size_t i = 0; i < json_array_size(config); i++)
        if (!job_config_redact_passwords(json_array_get(config, i)))
            return false;
    return true;
}

/* What a tidy JobConfig means. */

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
    if (!key || map_find(map, key))
        return;
    struct item *added = map_find_or_add(map, arena_text(arena, key), sizeof *added, arena);
    if (added)
        *added = (struct item){added->link, arena_text(arena, item.start_url), item.delay_sec};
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
    struct span written = span_trim(span_of(json_string_value(text)));
    const char *normal = written.length ? address_authority(scratch, written) : NULL;
    return normal ? normal : span_copy(scratch, written);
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
    if (!read_codes(settings->tries_next_gate, codes)) {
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
        read_delay(&item.delay_sec, json_object_get(delay, "Delay"));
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
