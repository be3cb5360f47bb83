#include "server/web/encoding.h"

#include "util/text/unicode.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>

enum form { SINGLE_BYTE, DOUBLE_BYTE, EUC_JP, ISO_2022_JP, UTF_8, UTF_16 };

/* glibc's tables follow the vendors', and differ from the standard's in a few characters. */
struct encoding {
    const char *iconv_name;
    const char *labels; /* with spaces between them */
    enum form form;
    const char *respelled; /* pairs of characters: iconv's, and then the standard's */
    const char *missing;   /* for each that iconv lacks: a space, its bytes in hex, and itself */
};

#define JIS_RESPELLED "〜～‖∥−－¢￠£￡¬￢"

static const char missing_from_big5[] =
    " 8E69箸 8E6F簆 8E7E糎 8EAB緒 8EB4縝 8ECD者 8ED0耨 8F57菁 8F69蒨 8F6E萏 8FCB覦 8FCC覩 8FFE起"
    " 906D都 907A銹 90DC靜 90F1響 91BF鼖 9244蔃 92AF兙 92B0兛 92B1兝 92B2兞 92C8鍮 92D1瑹 9447浧"
    " 94CA禛 95D9邗 9644靝 96ED瀞 96FC嬨 9B76爁 9B78矗 9B7B纇 9BC6駖 9BDE釔 9BEC惞 9BF6澶 9C42輶"
    " 9C53侻 9C62營 9C68鄄 9C6B鷰 9C77菏 9CBC尐 9CBD秣 9CD0婧 9D57輋 9D5A筑 9DC4拐 9EA9恢 9EEF痹"
    " 9EFD汊 9F60鬮 9F66鼗 9FCB僭 9FD8弌 A063蠏 A077拎 A0D5瑨 A0DF煢 A0E4牐 A15A╴ A1C3￣ A1C5ˍ"
    " A1FE／ A240＼ A2CC十 A2CE卅 A3E1€ C6CF廴 C6D3无 C6D5癶 C6D7隶 C6DE〃 C6DF仝 FA5F倩 FA66偽"
    " FABD包 FAC5卄 FAD5卿 FB48嘅 FBB8婷 FBF3幵 FBF9廐 FC4F彘 FC6C悤 FCB9撐 FCE2晴 FCF1杞 FDB7沜"
    " FDB8渝 FDBB港 FDF1煮 FE52猪 FE6F瑜 FEAA瓩 FEDD砉";

static const struct encoding encodings[] = {
    {"UTF-8", "unicode-1-1-utf-8 unicode11utf8 unicode20utf8 utf-8 utf8 x-unicode20utf8",
     .form = UTF_8},
    {"IBM866", "866 cp866 csibm866 ibm866", .form = SINGLE_BYTE},
    {"ISO-8859-2",
     "csisolatin2 iso-8859-2 iso-ir-101 iso8859-2 iso88592 iso_8859-2 iso_8859-2:1987 l2 latin2",
     .form = SINGLE_BYTE},
    {"ISO-8859-3",
     "csisolatin3 iso-8859-3 iso-ir-109 iso8859-3 iso88593 iso_8859-3 iso_8859-3:1988 l3 latin3",
     .form = SINGLE_BYTE},
    {"ISO-8859-4",
     "csisolatin4 iso-8859-4 iso-ir-110 iso8859-4 iso88594 iso_8859-4 iso_8859-4:1988 l4 latin4",
     .form = SINGLE_BYTE},
    {"ISO-8859-5",
     "csisolatincyrillic cyrillic iso-8859-5 iso-ir-144 iso8859-5 iso88595 iso_8859-5 "
     "iso_8859-5:1988",
     .form = SINGLE_BYTE},
    {"ISO-8859-6",
     "arabic asmo-708 csiso88596e csiso88596i csisolatinarabic ecma-114 iso-8859-6 iso-8859-6-e "
     "iso-8859-6-i iso-ir-127 iso8859-6 iso88596 iso_8859-6 iso_8859-6:1987",
     .form = SINGLE_BYTE},
    {"ISO-8859-7",
     "csisolatingreek ecma-118 elot_928 greek greek8 iso-8859-7 iso-ir-126 iso8859-7 iso88597 "
     "iso_8859-7 iso_8859-7:1987 sun_eu_greek",
     .form = SINGLE_BYTE},
    {"ISO-8859-8",
     "csiso88598e csisolatinhebrew hebrew iso-8859-8 iso-8859-8-e iso-ir-138 iso8859-8 iso88598 "
     "iso_8859-8 iso_8859-8:1988 visual csiso88598i iso-8859-8-i logical",
     .form = SINGLE_BYTE},
    {"ISO-8859-10", "csisolatin6 iso-8859-10 iso-ir-157 iso8859-10 iso885910 l6 latin6",
     .form = SINGLE_BYTE},
    {"ISO-8859-13", "iso-8859-13 iso8859-13 iso885913", .form = SINGLE_BYTE},
    {"ISO-8859-14", "iso-8859-14 iso8859-14 iso885914", .form = SINGLE_BYTE},
    {"ISO-8859-15", "csisolatin9 iso-8859-15 iso8859-15 iso885915 iso_8859-15 l9",
     .form = SINGLE_BYTE},
    {"ISO-8859-16", "iso-8859-16", .form = SINGLE_BYTE},
    {"KOI8-R", "cskoi8r koi koi8 koi8-r koi8_r", .form = SINGLE_BYTE},
    {"KOI8-U", "koi8-ru koi8-u", .form = SINGLE_BYTE, .respelled = "╝ў╬Ў"},
    {"MACINTOSH", "csmacintosh mac macintosh x-mac-roman", .form = SINGLE_BYTE,
     .respelled = "Δ∆\uE01E\uF8FF"},
    {"CP874", "dos-874 iso-8859-11 iso8859-11 iso885911 tis-620 windows-874", .form = SINGLE_BYTE},
    {"CP1250", "cp1250 windows-1250 x-cp1250", .form = SINGLE_BYTE},
    {"CP1251", "cp1251 windows-1251 x-cp1251", .form = SINGLE_BYTE},
    {"CP1252",
     "ansi_x3.4-1968 ascii cp1252 cp819 csisolatin1 ibm819 iso-8859-1 iso-ir-100 iso8859-1 "
     "iso88591 iso_8859-1 iso_8859-1:1987 l1 latin1 us-ascii windows-1252 x-cp1252",
     .form = SINGLE_BYTE},
    {"CP1253", "cp1253 windows-1253 x-cp1253", .form = SINGLE_BYTE},
    {"CP1254",
     "cp1254 csisolatin5 iso-8859-9 iso-ir-148 iso8859-9 iso88599 iso_8859-9 iso_8859-9:1989 l5 "
     "latin5 windows-1254 x-cp1254",
     .form = SINGLE_BYTE},
    {"CP1255", "cp1255 windows-1255 x-cp1255", .form = SINGLE_BYTE, .missing = " CA\u05BA"},
    {"CP1256", "cp1256 windows-1256 x-cp1256", .form = SINGLE_BYTE},
    {"CP1257", "cp1257 windows-1257 x-cp1257", .form = SINGLE_BYTE},
    {"CP1258", "cp1258 windows-1258 x-cp1258", .form = SINGLE_BYTE},
    {"MAC-CYRILLIC", "x-mac-cyrillic x-mac-ukrainian", .form = SINGLE_BYTE, .respelled = "¤€"},
    {"GB18030",
     "chinese csgb2312 csiso58gb231280 gb2312 gb_2312 gb_2312-80 gbk iso-ir-58 x-gbk gb18030",
     .form = DOUBLE_BYTE, .respelled = "\uE5E5\u3000", .missing = " 80€"},
    {"BIG5-HKSCS", "big5 big5-hkscs cn-big5 csbig5 x-x-big5", .form = DOUBLE_BYTE,
     .respelled = "•‧､﹑‾¯∼～♁⊕☉⊙／∕＼﹨¥￥¢￠£￡", .missing = missing_from_big5},
    {"EUC-JP", "cseucpkdfmtjapanese euc-jp x-euc-jp", .form = EUC_JP, .respelled = JIS_RESPELLED},
    {"ISO-2022-JP-2", "csiso2022jp iso-2022-jp", .form = ISO_2022_JP, .respelled = JIS_RESPELLED},
    {"CP932", "csshiftjis ms932 ms_kanji shift-jis shift_jis sjis windows-31j x-sjis",
     .form = DOUBLE_BYTE},
    {"CP949",
     "cseuckr csksc56011987 euc-kr iso-ir-149 korean ks_c_5601-1987 ks_c_5601-1989 ksc5601 "
     "ksc_5601 windows-949",
     .form = DOUBLE_BYTE},
    {"UTF-16BE", "unicodefffe utf-16be", .form = UTF_16},
    {"UTF-16LE", "csunicode iso-10646-ucs-2 ucs-2 unicode unicodefeff utf-16 utf-16le",
     .form = UTF_16},
};

const struct encoding *encoding_find(struct span label) {
    for (size_t i = 0; i < COUNT_OF(encodings); i++)
        for (struct span rest = span_of(encodings[i].labels), each; span_split(&rest, ' ', &each);)
            if (span_equals(each, label))
                return &encodings[i];
    return NULL;
}

bool encoding_is_legacy(const struct encoding *encoding) {
    return encoding && encoding->form != UTF_8 && encoding->form != UTF_16;
}

/* Labels */

struct span encoding_label_of_bom(struct span bytes) {
    if (span_starts_with(bytes, "\xFF\xFE"))
        return span_of("utf-16le");
    if (span_starts_with(bytes, "\xFE\xFF"))
        return span_of("utf-16be");
    return span_of(span_starts_with(bytes, UTF8_BOM) ? "utf-8" : "");
}

/* People type <meta charset=utf-8/> and charset="utf-8;" too. */
static struct span label_at(struct span text) {
    return span_up_to_any(span_trim(text), "\"';,/ \t\r\n");
}

/* The value in NAME=VALUE or NAME="VALUE". */
static struct span parameter(const char *text, const char *name) {
    while (text && (text = strcasestr(text, name))) {
        text += strlen(name);
        struct span rest = span_trim(span_of(text));
        if (!span_starts_with(rest, "="))
            continue;
        rest = span_trim(span_from(rest, 1));
        bool is_quoted = span_starts_with(rest, "\"") || span_starts_with(rest, "'");
        return label_at(span_from(rest, is_quoted));
    }
    return span_of("");
}

struct span encoding_label_of_type(const char *content_type) {
    return parameter(content_type, "charset");
}

static struct span label_of_meta(const struct dom *dom, node_id meta) {
    struct span charset = dom_attribute(dom, meta, "charset");
    if (charset.start)
        return label_at(charset);
    bool gives_type = span_is(dom_attribute(dom, meta, "http-equiv"), "Content-Type");
    return encoding_label_of_type(gives_type ? dom_attribute(dom, meta, "content").start : NULL);
}

struct span encoding_label_of_page(const struct dom *dom) {
    struct span label = span_of("");
    for (node_id id = 1; !dom->is_xml && !label.length && id < dom->count; id++)
        if (dom_is_html(dom, id, "meta"))
            label = label_of_meta(dom, id);
    /* To a parser of HTML, an XML declaration is a comment. */
    bool opens_with_comment = dom->count > 1 && dom->nodes[1].kind == NODE_COMMENT;
    if (!label.length && opens_with_comment && span_starts_with(dom_value(dom, 1), "?xml"))
        label = parameter(dom_value(dom, 1).start, "encoding");
    /* What could be read as ASCII is not UTF-16, whatever it says. */
    const struct encoding *declared = encoding_find(label);
    return declared && declared->form == UTF_16 ? span_of("utf-8") : label;
}

/* Converting. It goes by characters, since iconv would join a letter and its accent into one. */

enum { CONVERTED_SIZE = 16 };

static bool is_open(iconv_t converter) { return (intptr_t)converter != -1; }

/* Converts the first character of `in`, or an escape sequence, and takes it off. False if there is
 * none. `out` gets a NUL after it. With `flushes`, the converter returns to its first state. */
static bool convert_next(char out[CONVERTED_SIZE], iconv_t converter, struct span *in,
                         bool flushes) {
    size_t room = CONVERTED_SIZE - 1;
    size_t length = 0;
    bool is_done = false;
    for (errno = EINVAL; !is_done && errno == EINVAL && length < in->length;) {
        char *unread = (char *)in->start;
        size_t left = ++length;
        is_done = iconv(converter, &unread, &left, &out, &room) != (size_t)-1;
    }
    if (is_done && flushes)
        iconv(converter, NULL, NULL, &out, &room);
    *out = '\0';
    *in = span_from(*in, is_done ? length : 0);
    return is_done;
}

static struct span take_character(const char **text) {
    const char *start = *text;
    unicode_next(text);
    return (struct span){start, (size_t)(*text - start)};
}

/* The standard's character for iconv's, or the reverse. Most are the same. */
static struct span respell(const struct encoding *encoding, struct span character,
                           bool is_to_standard) {
    for (const char *at = encoding->respelled; at && *at;) {
        struct span of_iconv = take_character(&at);
        struct span standard = take_character(&at);
        if (span_equals(character, is_to_standard ? of_iconv : standard))
            return is_to_standard ? standard : of_iconv;
    }
    return character;
}

/* iconv has the vendors' additions to JIS X 0208, such as ①, only in Shift_JIS. */
static bool decode_as_shift_jis(char out[CONVERTED_SIZE], struct span pair) {
    int row = (pair.start[0] & 0x7F) - 0x21;
    int cell = (pair.start[1] & 0x7F) - 0x21;
    int trail = row % 2 * 94 + cell;
    char bytes[] = {(char)(row / 2 + (row < 62 ? 0x81 : 0xC1)),
                    (char)(trail + (trail < 0x3F ? 0x40 : 0x41))};
    if (row < 0 || row >= 94 || cell < 0 || cell >= 94)
        return false;
    iconv_t converter = iconv_open("UTF-8", "CP932");
    if (!is_open(converter))
        return false;
    bool is_done = convert_next(out, converter, &(struct span){bytes, 2}, true);
    iconv_close(converter);
    return is_done;
}

/* NULL if it is not listed. */
static const char *find_missing(const struct encoding *encoding, struct span bytes) {
    char hex[] = " FFFF";
    for (size_t i = 0; i < bytes.length; i++)
        snprintf(hex + 1 + 2 * i, 3, "%02X", (unsigned char)bytes.start[i]);
    const char *found = encoding->missing ? strstr(encoding->missing, hex) : NULL;
    return found && (found[strlen(hex)] & 0x80) ? found + strlen(hex) : NULL;
}

/* Takes off what iconv could not convert. As in a browser, a broken pair takes no ASCII with it. */
static void decode_missing(struct buffer *out, const struct encoding *encoding, struct span *in) {
    enum form form = encoding->form;
    unsigned char lead = (unsigned char)in->start[0];
    bool is_lead = form != SINGLE_BYTE && lead > 0x80 && lead < 0xFF;
    bool is_pair = form == ISO_2022_JP ? lead > ' ' && lead < 0x7F : is_lead || form == UTF_16;
    struct span bytes = span_first(*in, is_pair ? 2 : 1);
    bool ends_in_ascii = is_lead && form != UTF_16 && !(bytes.start[bytes.length - 1] & 0x80);
    bool is_jis = bytes.length == 2 && !ends_in_ascii && (form == EUC_JP || form == ISO_2022_JP);
    const char *listed = find_missing(encoding, bytes);
    char converted[CONVERTED_SIZE];
    if (listed) {
        buffer_format(out, "%.*s", SPAN_ARGS(span_up_to_any(span_of(listed), " ")));
    } else if (is_jis && decode_as_shift_jis(converted, bytes)) {
        buffer_add(out, converted);
    } else {
        buffer_put(out, '\xFF');
        bytes.length -= ends_in_ascii;
    }
    *in = span_from(*in, bytes.length);
}

bool encoding_decode(struct buffer *out, const struct encoding *encoding, struct span bytes) {
    if (encoding->form == UTF_8) {
        buffer_append(out, bytes.start, bytes.length);
        return true;
    }
    iconv_t converter = iconv_open("UTF-8", encoding->iconv_name);
    if (!is_open(converter))
        return false;
    bool keeps_ascii = encoding->form != UTF_16 && encoding->form != ISO_2022_JP;
    char converted[CONVERTED_SIZE];
    while (bytes.length) {
        if (keeps_ascii && !(bytes.start[0] & 0x80)) {
            buffer_put(out, bytes.start[0]);
            bytes = span_from(bytes, 1);
        } else if (convert_next(converted, converter, &bytes, keeps_ascii)) {
            struct span character = respell(encoding, span_of(converted), true);
            buffer_append(out, character.start, character.length);
        } else {
            decode_missing(out, encoding, &bytes);
        }
    }
    iconv_close(converter);
    return true;
}

void encoding_encode_query(struct buffer *out, const struct encoding *encoding, const char *query) {
    iconv_t converter = iconv_open(encoding->iconv_name, "UTF-8");
    char converted[CONVERTED_SIZE];
    if (!is_open(converter)) {
        buffer_add(out, query);
        return;
    }
    while (*query) {
        int32_t code_point = unicode_next(&(const char *){query});
        struct span character = respell(encoding, take_character(&query), false);
        bool ends_run = code_point < 0x80 || !(*query & 0x80);
        if (convert_next(converted, converter, &character, ends_run))
            buffer_add(out, converted);
        else
            buffer_format(out, "%%26%%23%d%%3B", code_point); /* &#NUMBER; */
    }
    iconv_close(converter);
}
