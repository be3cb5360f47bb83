#include "server/web/select/css/names.h"

#define IS_AMONG(names, name) (strings_index(names, COUNT_OF(names), name) >= 0)

static const struct css_pseudo_class pseudo_classes[] = {
    {"first-child", CSS_NTH, .nth = {.offset = 1, .from_start = true}},
    {"last-child", CSS_NTH, .nth = {.offset = 1, .from_end = true}},
    {"only-child", CSS_NTH, .nth = {.offset = 1, .from_start = true, .from_end = true}},
    {"first-of-type", CSS_NTH, .nth = {.offset = 1, .from_start = true, .of_type = true}},
    {"last-of-type", CSS_NTH, .nth = {.offset = 1, .from_end = true, .of_type = true}},
    {"only-of-type", CSS_NTH,
     .nth = {.offset = 1, .from_start = true, .from_end = true, .of_type = true}},
    {"nth-child", CSS_NTH, .takes_argument = true, .nth = {.from_start = true}},
    {"nth-last-child", CSS_NTH, .takes_argument = true, .nth = {.from_end = true}},
    {"nth-of-type", CSS_NTH, .takes_argument = true, .nth = {.from_start = true, .of_type = true}},
    {"nth-last-of-type", CSS_NTH, .takes_argument = true,
     .nth = {.from_end = true, .of_type = true}},
    {"is", CSS_IS, .takes_argument = true},
    {"where", CSS_IS, .takes_argument = true},
    {"not", CSS_NOT, .takes_argument = true},
    {"has", CSS_HAS, .takes_argument = true},
    {"lang", CSS_LANG, .takes_argument = true},
    {"root", .kind = CSS_ROOT},
    {"scope", .kind = CSS_ROOT},
    {"empty", .kind = CSS_EMPTY},
    {"link", .kind = CSS_LINK},
    {"any-link", .kind = CSS_LINK},
    {"checked", .kind = CSS_CHECKED},
    {"disabled", .kind = CSS_DISABLED},
    {"enabled", .kind = CSS_ENABLED},
    {"active", .kind = CSS_NEVER},
    {"focus", .kind = CSS_NEVER},
    {"focus-visible", .kind = CSS_NEVER},
    {"focus-within", .kind = CSS_NEVER},
    {"hover", .kind = CSS_NEVER},
    {"target", .kind = CSS_NEVER},
    {"visited", .kind = CSS_NEVER},
};

const struct css_pseudo_class *css_find_pseudo_class(const char *name) {
    for (size_t i = 0; i < COUNT_OF(pseudo_classes); i++)
        if (strcmp(pseudo_classes[i].name, name) == 0)
            return &pseudo_classes[i];
    return NULL;
}

bool css_is_pseudo_element(const char *name, bool has_two_colons) {
    static const char *const oldest[] = {"after", "before", "first-letter", "first-line"};
    static const char *const newer[] = {"backdrop", "cue",         "file-selector-button",
                                        "marker",   "placeholder", "selection"};
    return IS_AMONG(oldest, name) || (has_two_colons && IS_AMONG(newer, name));
}

const char *css_advice_on(const char *name) {
    static const char *const by_place[] = {"eq", "even", "first", "gt", "last", "lt", "nth", "odd"};
    static const char *const by_type[] = {"button", "checkbox", "file",  "header", "image",
                                          "input",  "password", "radio", "reset",  "submit"};
    if (strcmp(name, "contains") == 0)
        return "to match by text, use xpath: //a[contains(., 'text')]";
    if (strcmp(name, "text") == 0 || strcmp(name, "attr") == 0)
        return "select the element, and give the attribute's name separately";
    if (strcmp(name, "selected") == 0)
        return "use :checked";
    if (IS_AMONG(by_place, name))
        return "use :nth-child(), or xpath: (//a)[1]";
    if (IS_AMONG(by_type, name))
        return "use the element's name, or [type=...]";
    return NULL;
}

/* From "Case-sensitivity of selectors" in the HTML standard. */
bool css_value_ignores_case(const char *attribute) {
    static const char *const names[] = {
        "accept",     "accept-charset", "align",     "alink",    "axis",     "bgcolor", "charset",
        "checked",    "clear",          "codetype",  "color",    "compact",  "declare", "defer",
        "dir",        "direction",      "disabled",  "enctype",  "face",     "frame",   "hreflang",
        "http-equiv", "lang",           "language",  "link",     "media",    "method",  "multiple",
        "nohref",     "noresize",       "noshade",   "nowrap",   "readonly", "rel",     "rev",
        "rules",      "scope",          "scrolling", "selected", "shape",    "target",  "text",
        "type",       "valign",         "valuetype", "vlink"};
    return IS_AMONG(names, attribute);
}
