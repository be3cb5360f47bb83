#include "contract/secrets.h"

#include "contract/redact.h"
#include "util/text/url.h"

#include <stdio.h>

enum {
    START_LENGTH = 6, /* a value is looked up by so many of its bytes; a shorter one never is */
    MOST_WITH_ONE_START = 64,
    LONG_VALUE = 16,
    MOST_PLACES = 100,
    NAME_SIZE = 64
};

struct remembered {
    struct map_link link;
    const char *value;
};

/* With its escapes decoded. It lasts until the next call. */
static const char *decode(struct secrets *secrets, struct span rest) {
    bool was_escaped;
    secrets->decoded.size = 0;
    while (rest.length) {
        char byte = url_next_byte(&rest, &was_escaped);
        buffer_put(&secrets->decoded, (char)(byte ? byte : ' '));
    }
    if (secrets->decoded.failed)
        secrets->arena->failed = true;
    return buffer_text(&secrets->decoded);
}

/* Cookies also hold words, times and addresses, which turn up everywhere. */
static bool could_be_secret(const char *value, const char *url) {
    size_t length = strlen(value);
    size_t digits = 0;
    for (size_t i = 0; i < length; i++)
        digits += ascii_is_digit(value[i]);
    bool is_mixed = digits > 0 && digits < length;
    bool is_unix_time = digits == length && value[0] == '1' && (length == 10 || length == 13);
    if (is_unix_time || length < (is_mixed ? START_LENGTH : 8) || strcmp(value, REDACTED) == 0)
        return false;
    bool is_base64 = strchr(value, '+') || value[length - 1] == '=';
    bool is_path = value[0] == '/' && !is_base64;
    return !is_path && !strstr(value, "://") && !span_contains(url_split(url).host, value);
}

static void remember(struct secrets *secrets, const char *written, const char *url) {
    const char *value = decode(secrets, span_unquote(span_of(written)));
    if (!could_be_secret(value, url))
        return;
    char start[START_LENGTH + 1];
    snprintf(start, sizeof start, "%.*s", START_LENGTH, value);
    size_t count = 0;
    struct remembered *known = map_find(&secrets->by_start, start);
    for (; known; known = map_find_next(&secrets->by_start, &known->link))
        if (++count == MOST_WITH_ONE_START || strcmp(known->value, value) == 0)
            return;
    known = arena_alloc(secrets->arena, sizeof *known);
    if (known)
        *known = (struct remembered){.link.key = arena_text(secrets->arena, start),
                                     .value = arena_text(secrets->arena, value)};
    if (known && !secrets->arena->failed)
        map_add(&secrets->by_start, &known->link);
}

static void remember_cookies(struct secrets *secrets, wds_cookie_list cookies, const char *url) {
    for (size_t i = 0; i < cookies.count; i++)
        remember(secrets, cookies.items[i]->value, url);
}

void secrets_remember(struct secrets *secrets, const wds_download_info *attempt) {
    const char *url = attempt->url ? attempt->url : "";
    remember_cookies(secrets, attempt->request_cookies, url);
    remember_cookies(secrets, attempt->response_cookies, url);
    for (size_t i = 0; i < attempt->request_headers.count; i++) {
        const wds_http_header *header = attempt->request_headers.items[i];
        if (!span_ends_with(span_of(header->name), "Authorization"))
            continue;
        for (size_t v = 0; v < header->values.count; v++) {
            const char *after_scheme = strchr(header->values.items[v], ' ');
            remember(secrets, after_scheme ? after_scheme + 1 : header->values.items[v], url);
        }
    }
}

static bool holds_remembered(const struct secrets *secrets, const char *text) {
    char start[START_LENGTH + 1] = "";
    size_t length = secrets->by_start.count ? strlen(text) : 0;
    for (size_t at = 0; at + START_LENGTH <= length; at++) {
        memcpy(start, text + at, START_LENGTH);
        const struct remembered *known = map_find(&secrets->by_start, start);
        for (; known; known = map_find_next(&secrets->by_start, &known->link))
            if (strncmp(text + at, known->value, strlen(known->value)) == 0)
                return true;
    }
    return false;
}

bool secrets_is_secret_name(struct span name, size_t value_length) {
    static const char *const endings[] = {
        "token",     "secret",    "password",   "passwd",          "pwd",          "apikey",
        "accesskey", "authkey",   "privatekey", "subscriptionkey", "functionskey", "secretkey",
        "signature", "sessionid", "sessid",     "credential",      "jwt",          "authorization"};
    static const char *const vague[] = {"key", "code", "sig", "sid", "auth", "xauth", "session"};
    char letters[NAME_SIZE] = "";
    size_t length = 0;
    for (size_t i = 0; i < name.length && length + 1 < sizeof letters; i++)
        if (!strchr("-_[]", name.start[i]))
            letters[length++] = ascii_lower(name.start[i]);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (span_ends_with(span_of(letters), endings[i]))
            return value_length > 0;
    return value_length >= LONG_VALUE && strings_index(vague, COUNT_OF(vague), letters) >= 0;
}

static bool starts_with_credentials(const char *authority) {
    return authority[strcspn(authority, "@/?# ")] == '@';
}

static bool holds_credentials(const char *text) {
    for (const char *at = strstr(text, "://"); at; at = strstr(at + 1, "://"))
        if (starts_with_credentials(at + strlen("://")))
            return true;
    return span_starts_with(span_of(text), "//") && starts_with_credentials(text + strlen("//"));
}

struct place {
    struct secrets *secrets;
    struct diagnostics *diag;
    char name[2 * NAME_SIZE];
};

static void warn(const struct place *place, const char *what, struct span name) {
    size_t count = ++place->secrets->places;
    if (count <= MOST_PLACES)
        diagnostics_warn(place->diag, "%s %s%.*s, and is not redacted", place->name, what,
                         SPAN_ARGS(name));
    else if (count == MOST_PLACES + 1)
        diagnostics_warn(place->diag,
                         "more than %d places may hold secrets; the rest are not named",
                         MOST_PLACES);
}

/* True if it warned. */
static bool warn_of_parameters(const struct place *place, const char *text) {
    bool has_warned = false;
    for (const char *at = strpbrk(text, "?#;"); at; at = strpbrk(at + 1, "?#;&")) {
        struct span name = {at + 1, strcspn(at + 1, "=?#;& ")};
        const char *equals = name.start + name.length;
        if (*equals == '=' && name.length < NAME_SIZE &&
            secrets_is_secret_name(name, strcspn(equals + 1, "?#;&"))) {
            warn(place, "may hold a secret in its parameter ", name);
            has_warned = true;
        }
    }
    return has_warned;
}

/* Decoding shows a URL inside a URL, but it can make part of a secret look like a delimiter. */
static void warn_of_text(const struct place *place, const char *written) {
    const char *decoded = decode(place->secrets, span_of(written));
    if (holds_credentials(written) || holds_credentials(decoded))
        warn(place, "holds credentials before a host's name", span_of(""));
    if (warn_of_parameters(place, decoded) || warn_of_parameters(place, written))
        return;
    if (holds_remembered(place->secrets, decoded))
        warn(place, "repeats the value of a cookie or of an Authorization header", span_of(""));
}

static void warn_of_headers(struct place *place, const char *side, wds_header_list headers) {
    for (size_t i = 0; i < headers.count; i++) {
        const wds_http_header *header = headers.items[i];
        /* Some tools put the whole request line in a name. */
        int shown = (int)strcspn(header->name, " ?");
        snprintf(place->name, sizeof place->name, "the %s header %.*s", side, shown, header->name);
        for (size_t v = 0; v < header->values.count; v++) {
            const char *value = header->values.items[v];
            if (strcmp(value, REDACTED) == 0)
                continue;
            if (secrets_is_secret_name(span_of(header->name), strlen(value)))
                warn(place, "may hold a secret", span_of(""));
            else
                warn_of_text(place, value);
        }
    }
}

void secrets_warn_of_url(struct secrets *secrets, const char *url, struct diagnostics *diag) {
    warn_of_text(&(struct place){secrets, diag, "the URL"}, url);
}

void secrets_warn(struct secrets *secrets, const wds_download_info *attempt,
                  struct diagnostics *diag) {
    struct place place = {.secrets = secrets, .diag = diag};
    if (secrets->places > MOST_PLACES)
        return;
    secrets_warn_of_url(secrets, attempt->url, diag);
    warn_of_headers(&place, "request", attempt->request_headers);
    warn_of_headers(&place, "response", attempt->response_headers);
}

void secrets_free(struct secrets *secrets) {
    map_free(&secrets->by_start, NULL);
    buffer_free(&secrets->decoded);
}
