#include "contract/masking.h"

#include "contract/redact.h"
#include "contract/secrets.h"

/* The value of a parameter ends at any of these. A URL may stand in a selector, or in JSON. */
#define VALUE_ENDS "#;&\\ '\"]"

/* Enough to tell a secret by, and little enough to look at again and again. */
enum { GLANCE_BYTES = 64 };

/* The password before the host's name or, if there is only a user, that. Empty if neither. */
static struct span secret_of_authority(struct span text) {
    struct span authority = span_up_to_any(text, "/?# [");
    const char *at_sign = memrchr(authority.start, '@', authority.length);
    struct span userinfo = {text.start, at_sign ? (size_t)(at_sign - text.start) : 0};
    size_t user_length = span_up_to_any(userinfo, ":").length;
    return user_length < userinfo.length ? span_from(userinfo, user_length + 1) : userinfo;
}

/* Empty unless the text starts with name=value, and the name is that of a secret. */
static struct span secret_of_parameter(struct span text) {
    struct span name = span_up_to_any(span_first(text, GLANCE_BYTES), "=?#;&/ ");
    if (name.length == text.length || text.start[name.length] != '=')
        return (struct span){0};
    struct span rest = span_from(text, name.length + 1);
    if (!secrets_is_secret_name(name,
                                span_up_to_any(span_first(rest, GLANCE_BYTES), VALUE_ENDS).length))
        return (struct span){0};
    return span_up_to_any(rest, VALUE_ENDS);
}

/* The secret that the delimiter at the start of `text` leads to; else empty. JSON may write a slash
 * as \/, and an ampersand as \u0026. */
static struct span secret_after_delimiter(struct span text) {
    static const char *const before_authority[] = {"://", ":\\/\\/"};
    static const char *const before_parameter[] = {"?", "#", "&", ";", "\\u0026"};
    for (size_t i = 0; i < COUNT_OF(before_authority); i++)
        if (span_starts_with(text, before_authority[i]))
            return secret_of_authority(span_from(text, strlen(before_authority[i])));
    for (size_t i = 0; i < COUNT_OF(before_parameter); i++)
        if (span_starts_with(text, before_parameter[i]))
            return secret_of_parameter(span_from(text, strlen(before_parameter[i])));
    return (struct span){0};
}

/* Adds the text up to and including the secret, which may be empty. Returns what is left. */
static struct span add_through(struct buffer *out, struct span text, struct span secret) {
    if (secret.length == 0)
        return text;
    size_t before = (size_t)(secret.start - text.start);
    buffer_append(out, text.start, before);
    buffer_add(out, REDACTED);
    return span_from(text, before + secret.length);
}

void masking_add_urls(struct buffer *out, struct span text) {
    text = add_through(out, text, secret_of_parameter(text));
    while (text.length) {
        struct span secret = secret_after_delimiter(text);
        if (secret.length) {
            text = add_through(out, text, secret);
        } else {
            buffer_put(out, text.start[0]);
            text = span_from(text, 1);
        }
    }
}

static void add_authorization(struct buffer *out, struct span value) {
    struct span trimmed = span_trim(value);
    struct span scheme = span_up_to_any(trimmed, " ");
    if (scheme.length < trimmed.length)
        buffer_format(out, "%.*s ", SPAN_ARGS(scheme));
    buffer_add(out, REDACTED);
}

static void add_cookies(struct buffer *out, const char *name, struct span value) {
    struct arena scratch = {0};
    const char *text = span_copy(&scratch, value);
    if (text)
        buffer_add(out, redact_header_value(name, text, &scratch));
    if (scratch.failed)
        out->failed = true;
    arena_free(&scratch);
}

/* Such as JSON that was encoded twice, or a header in its text form. */
static bool is_document_with_secrets(struct span value) {
    static const char *const openings[] = {"{", "[{", "<", "&lt;", "Name:"};
    static const char *const words[] = {"password", "authorization", "cookie", "token",
                                        "secret",   "apikey",        "api-key"};
    bool is_document = false;
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (span_starts_with(span_trim(value), openings[i]))
            is_document = true;
    for (size_t i = 0; is_document && i < COUNT_OF(words); i++)
        if (span_contains(value, words[i]))
            return true;
    return false;
}

/* False, with nothing added, unless the name is that of a secret. */
static bool add_if_secret(struct buffer *out, struct span name, struct span value) {
    if (span_ends_with(name, "Authorization"))
        add_authorization(out, value);
    else if (span_is(name, "Cookie"))
        add_cookies(out, "Cookie", value);
    else if (span_starts_with(name, "Set-Cookie"))
        add_cookies(out, "Set-Cookie", value);
    else if (secrets_is_secret_name(name, value.length))
        buffer_add(out, REDACTED);
    else
        return false;
    return true;
}

/* The same for a whole line, such as "Authorization: Bearer x". */
static bool add_if_secret_line(struct buffer *out, struct span line) {
    struct span name = span_up_to_any(span_first(line, GLANCE_BYTES), ":/ ");
    if (!span_starts_with(span_from(line, name.length), ": "))
        return false;
    size_t size_before = out->size;
    buffer_format(out, "%.*s: ", SPAN_ARGS(name));
    if (add_if_secret(out, name, span_from(line, name.length + strlen(": "))))
        return true;
    out->size = size_before;
    return false;
}

void masking_add_value(struct buffer *out, struct span name, struct span value) {
    name = span_trim(name);
    if (value.length == 0 || add_if_secret(out, name, value) || add_if_secret_line(out, value))
        return;
    if (is_document_with_secrets(value))
        buffer_add(out, REDACTED);
    else if (span_is(name, "Host") || span_starts_with(name, "Prox")) /* user:password@host */
        masking_add_urls(out, add_through(out, value, secret_of_authority(value)));
    else
        masking_add_urls(out, value);
}

/* The last key of the path in "$.Proxy.Proxies[0]: expected ...". */
static struct span last_key_in(const char *message) {
    struct span rest = span_up_to_any(span_of(strstr(message, "$.")), ":");
    struct span key = span_of("");
    while (rest.start)
        span_split(&rest, '.', &key);
    return span_up_to_any(key, "[");
}

void masking_add_error(struct buffer *out, const char *message) {
    static const char before_value[] = "got the text \"", before_token[] = " near '\"";
    const char *value = strstr(message, before_value);
    const char *token = strstr(message, before_token);
    if (value) {
        struct span key = last_key_in(message);
        value += strlen(before_value);
        struct span quoted = span_of(value);
        if (span_ends_with(quoted, "\""))
            quoted.length--;
        buffer_append(out, message, (size_t)(value - message));
        /* The message does not say which header Values are of. */
        masking_add_value(out, span_is(key, "Values") ? span_of("Secret") : key, quoted);
        buffer_put(out, '"');
    } else if (token) {
        buffer_format(out, "%.*s near a string", (int)(token - message), message);
    } else {
        masking_add_urls(out, span_of(message));
    }
}

const char *masking_copy(struct arena *arena, const char *text,
                         void (*add)(struct buffer *out, struct span text)) {
    struct buffer out = {0};
    if (!text)
        return NULL;
    add(&out, span_of(text));
    return arena_take(arena, &out);
}
