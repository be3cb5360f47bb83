#include "util/masking/masking.h"

#include "util/text/url.h"

enum { NAME_BYTES_READ = 256 };

/* A name is a secret's if one of its words is here, or its last word less a final "s". An entry of
 * more than four letters also fits the end of a word, as in "csrftoken", or two words, as in
 * "api_key". */
static const struct {
    const char *word;
    enum { ANYWHERE, LAST, ALONE } place; /* in the name */
    size_t shortest;                      /* a shorter value is no secret, as in sort_key=price */
} secret_words[] = {{.word = "accesskey"},
                    {.word = "apikey"},
                    {.word = "appkey"},
                    {.word = "auth"},
                    {.word = "authentication"},
                    {.word = "authkey"},
                    {.word = "authorization"},
                    {.word = "bearer"},
                    {.word = "cookie"},
                    {.word = "credential"},
                    {.word = "csrf"},
                    {.word = "hmac"},
                    {.word = "jwt"},
                    {.word = "oauth"},
                    {.word = "passphrase"},
                    {.word = "passwd"},
                    {.word = "password"},
                    {.word = "privatekey"},
                    {.word = "pwd"},
                    {.word = "secret"},
                    {.word = "secretkey"},
                    {.word = "sessid"},
                    {.word = "session"},
                    {.word = "sessionid"},
                    {.word = "signature"},
                    {.word = "subscriptionkey"},
                    {.word = "token"},
                    {.word = "xauth"},
                    {.word = "xsrf"},
                    {"key", LAST, 6},
                    {"pass", LAST, 6},
                    {"sid", LAST, 6},
                    {"sig", LAST, 6},
                    {"code", ALONE, 16}};

/* Takes the next word off a name such as X-APIKey, access_token or user%5Bpassword%5D. */
static struct span take_word(struct span *name) {
    bool was_escaped;
    while (name->length && !ascii_is_letter(name->start[0]))
        url_next_byte(name, &was_escaped);
    size_t length = name->length > 0;
    for (const char *c = name->start + length; length < name->length && ascii_is_letter(*c); c++) {
        bool has_lower_after = length + 1 < name->length && c[1] >= 'a' && c[1] <= 'z';
        if (ascii_is_upper(*c) && (!ascii_is_upper(c[-1]) || has_lower_after))
            break;
        length++;
    }
    struct span word = span_first(*name, length);
    *name = span_from(*name, length);
    return word;
}

/* `letters` are those of a name, up to the end of one of its words. */
static bool word_fits(struct span letters, size_t word_length, const char *known) {
    size_t length = strlen(known);
    return (length > 4 || length == word_length) && span_ends_with(letters, known);
}

bool secret_names_include(struct span name, size_t value_length) {
    if (name.length == 0)
        return false;
    char joined[NAME_BYTES_READ];
    struct span letters = {joined, 0};
    struct span rest = span_first(name, sizeof joined);
    for (struct span word = take_word(&rest), next; word.length; word = next) {
        memcpy(joined + letters.length, word.start, word.length);
        letters.length += word.length;
        next = take_word(&rest);
        bool is_last = next.length == 0;
        bool is_in_place[] = {
            [ANYWHERE] = true, [LAST] = is_last, [ALONE] = word.length == name.length};
        bool is_plural = is_last && span_ends_with(word, "s");
        struct span singular = span_first(letters, letters.length - 1);
        for (size_t i = 0; i < COUNT_OF(secret_words); i++)
            if (is_in_place[secret_words[i].place] && value_length >= secret_words[i].shortest &&
                (word_fits(letters, word.length, secret_words[i].word) ||
                 (is_plural && word_fits(singular, word.length - 1, secret_words[i].word))))
                return true;
    }
    return false;
}
