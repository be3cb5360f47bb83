#include "server/http/negotiate.h"

#include "util/text/numbers.h"

#include <math.h>

enum { NOT_NAMED = -1 };

/* The q parameter of a media type; 1 if it has none. */
static double quality_of(struct span parameters) {
    struct span parameter;
    double quality;
    while (span_split(&parameters, ';', &parameter)) {
        parameter = span_trim(parameter);
        if (span_starts_with(parameter, "q=") &&
            number_parse_real(&quality, span_from(parameter, 2)))
            return quality;
    }
    return 1;
}

bool negotiate_prefers_xml(const char *accept, bool by_default) {
    /* The best quality that the header gives to each. */
    double xml = NOT_NAMED;
    double json = NOT_NAMED;
    double wildcard = 0;
    struct span rest = span_of(accept);
    struct span parameters, type;
    while (span_split(&rest, ',', &parameters)) {
        span_split(&parameters, ';', &type);
        type = span_trim(type);
        double quality = quality_of(parameters);
        if (span_ends_with(type, "/xml"))
            xml = fmax(xml, quality);
        else if (span_ends_with(type, "/json"))
            json = fmax(json, quality);
        else if (span_is(type, "*/*") || span_is(type, "application/*"))
            wildcard = fmax(wildcard, quality);
    }
    bool names_xml = xml >= 0;
    bool names_json = json >= 0;
    double for_xml = names_xml ? xml : wildcard;
    double for_json = names_json ? json : wildcard;
    if (for_xml != for_json)
        return for_xml > for_json;
    /* At equal quality, a format that is named beats one that only a wildcard allows. */
    if (for_xml > 0 && names_xml != names_json)
        return names_xml;
    return by_default;
}
