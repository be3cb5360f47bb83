#include "contract/masking.h"

#include "contract/redact.h"
#include "contract/secrets.h"

enum { LONGEST_PARAMETER_NAME = 64 };

/* The text up to the first of these bytes. */
static struct span up_to_any(struct span text, const char *stops) {
    size_t length = 0;
    while (length < text.length && !strchr(stops, text.start[length]))
        length++;
    return (struct span){text.start, length};
}

/* The password before the host's name or, if there is only a user, that. Empty if neither. */
static struct span secret_of_authority(struct span text) {
    struct span authority = up_to_any(text, "/?# [");
    const char *at_sign = memrchr(authority.start, '@', authority.length);
    struct span userinfo = {text.start, at_sign ? (size_t)(at_sign - text.start) : 0};
    size_t user_length = up_to_any(userinfo, ":").length;
    return user_length < userinfo.length ? span_from(userinfo, user_length + 1) : userinfo;
}

/* Empty unless the text starts with name=value, and the name is that of a secret. */
static struct span secret_of_parameter(struct span text) {
    struct span name = text;
    if (name.length > LONGEST_PARAMETER_NAME)
        name.length = LONGEST_PARAMETER_NAME;
    name = up_to_any(name, "=?#;&/ ");
    if (name.length == text.length || text.start[name.length] != '=')
        return (struct span){0};
    struct span value = up_to_any(span_from(text, name.length + 1), "#;&\\ ");
    return secrets_is_secret_name(name, value.length) ? value : (struct span){0};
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
    struct span scheme = up_to_any(trimmed, " ");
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
    static const char *const openings[] = {"{", "[", "<", "&lt;", "Name:"};
    static const char *const words[] = {"password", "authorization", "cookie",
                                        "token",    "secret",        "key"};
    bool is_document = false;
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (span_starts_with(span_trim(value), openings[i]))
            is_document = true;
    for (size_t i = 0; is_document && i < COUNT_OF(words); i++)
        if (span_contains(value, words[i]))
            return true;
    return false;
}

void masking_add_value(struct buffer *out, struct span name, struct span value) {
    name = span_trim(name);
    if (value.length == 0)
        return;
    if (span_ends_with(name, "Authorization"))
        add_authorization(out, value);
    else if (span_is(name, "Cookie"))
        add_cookies(out, "Cookie", value);
    else if (span_starts_with(name, "Set-Cookie"))
        add_cookies(out, "Set-Cookie", value);
    else if (secrets_is_secret_name(name, value.length) || is_document_with_secrets(value))
        buffer_add(out, REDACTED);
    else if (span_is(name, "Host"))
        masking_add_urls(out, add_through(out, value, secret_of_authority(value)));
    else
        masking_add_urls(out, value);
}
