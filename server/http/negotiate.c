#include "server/http/negotiate.h"

#include "util/text/numbers.h"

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
    double xml = -1, json = -1, any = 0; /* -1: not named */
    struct span rest = span_of(accept), parameters, type;
    while (span_split(&rest, ',', &parameters)) {
        span_split(&parameters, ';', &type);
        type = span_trim(type);
        double quality = quality_of(parameters);
        double *of_type = span_ends_with(type, "/xml")                             ? &xml
                          : span_ends_with(type, "/json")                          ? &json
                          : span_is(type, "*/*") || span_is(type, "application/*") ? &any
                                                                                   : NULL;
        if (of_type && quality > *of_type)
            *of_type = quality;
    }
    double for_xml = xml < 0 ? any : xml, for_json = json < 0 ? any : json;
    if (for_xml != for_json)
        return for_xml > for_json;
    /* At equal quality, a format that is named beats one that only a wildcard allows. */
    return for_xml > 0 && (xml < 0) != (json < 0) ? json < 0 : by_default;
}
