#include "server/web/job_config.h"

#include "contract/fixture.h"
#include "contract/message.h"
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
static const struct setting restart[] = {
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
    {.name = "Restart", .kind = GROUP, .inner = restart},
    {.name = "JobRestart", .kind = GROUP, .inner = restart},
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
        if (ascii_same_word(member->name, name))
            return member;
    return NULL;
}

/* Takes over `value`. `name` is NULL for an array. Without memory, sets *container to NULL. */
static void add_to(json_t **container, const char *name, json_t *value) {
    int result = name ? json_object_set_new(*container, name, value)
                      : json_array_append_new(*container, value);
    if (result != 0) {
        json_decref(*container);
        *container = NULL;
    }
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
            add_to(&tree, NULL, from_xml(child, setting->inner));
        else
            add_to(&tree, child->name, from_xml(child, member_named(setting, child->name)));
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

bool job_config_read_codes(bool is_listed[STATUS_CODE_COUNT], const json_t *value) {
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!list_code(is_listed, json_number_value(json_array_get(value, i))))
            return false;
    struct span rest = span_of(json_string_value(value));
    struct span piece;
    double code;
    while (rest.length) {
        piece = span_up_to_any(rest, ",;|&");
        rest = span_from(rest, piece.length ? piece.length : 1);
        piece = span_trim(piece);
        if (piece.length && !(number_parse_real(&code, piece) && list_code(is_listed, code)))
            return false;
    }
    return json_is_array(value) || json_is_string(value);
}

bool job_config_read_delay(int32_t *seconds, const json_t *value) {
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
    else if (setting->kind == CODES && !job_config_read_codes(is_listed, value))
        read_wrong_type(reader, value, "status codes, such as \"401, 403\"");
    else if (setting->kind == DELAY && !job_config_read_delay(&number, value))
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
            add_to(&tidy, key, json_incref(value));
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
        add_to(container, name, tidy);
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
        bool is_password = ascii_same_word(key, "Password") && json_string_length(value);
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
