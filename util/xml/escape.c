#include "util/xml/escape.h"

#include "util/text/unicode.h"

void xml_escape(struct buffer *out, const char *text, bool in_attribute) {
    while (*text) {
        /* Plain ASCII is copied in runs. The cast makes every byte above 0x7F negative. */
        const char *run = text;
        while ((signed char)*text >= 0x20 && *text != '&' && *text != '<' && *text != '>' &&
               *text != '"')
            text++;
        buffer_append(out, run, (size_t)(text - run));
        if (!*text)
            break;
        run = text;
        int32_t code = unicode_next(&text);
        if (code == '&')
            buffer_add(out, "&amp;");
        else if (code == '<')
            buffer_add(out, "&lt;");
        else if (code == '>')
            buffer_add(out, "&gt;");
        else if (!unicode_fits_xml(code))
            buffer_add(out, UTF8_REPLACEMENT);
        else if (code == '\r' || (in_attribute && code < 0x80))
            buffer_format(out, "&#x%X;", (unsigned)code);
        else
            buffer_append(out, run, (size_t)(text - run));
    }
}
