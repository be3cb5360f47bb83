#include "server/rules/outcome.h"

#include <stdio.h>

const char *outcome_text(char text[OUTCOME_TEXT_SIZE], const struct outcome *outcome) {
    const char *remark = outcome->was_cut ? ", cut short" : "";
    if (outcome->was_unsent)
        remark = ", but the client had left";
    if (outcome->drop)
        snprintf(text, OUTCOME_TEXT_SIZE, "%s", outcome->drop);
    else if (outcome->state)
        snprintf(text, OUTCOME_TEXT_SIZE, "%d %s%s", outcome->code, outcome->state, remark);
    else
        snprintf(text, OUTCOME_TEXT_SIZE, "%d%s", outcome->code, remark);
    return text;
}

bool outcome_next_header(struct span *headers, const char **name, const char **value) {
    if (headers->length == 0)
        return false;
    *name = headers->start;
    *value = *name + strlen(*name) + 1;
    *headers = span_from(*headers, (size_t)(*value - *name) + strlen(*value) + 1);
    return true;
}
