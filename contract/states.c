#include "contract/states.h"

#include "util/text/numbers.h"

static const struct state_info {
    const char *name;
    wds_state state;
    bool terminal;
} states[] = {
    {"Handled", WDS_STATE_HANDLED, .terminal = true},
    {"AccessDeniedForRobots", WDS_STATE_ACCESS_DENIED_FOR_ROBOTS, .terminal = true},
    {"AllRequestGatesExhausted", WDS_STATE_ALL_REQUEST_GATES_EXHAUSTED, .terminal = true},
    {"Created", WDS_STATE_CREATED, .terminal = false},
    {"InProgress", WDS_STATE_IN_PROGRESS, .terminal = false},
    {"Deleted", WDS_STATE_DELETED, .terminal = true},
};

static const struct state_info *find(int64_t number) {
    for (size_t i = 0; i < COUNT_OF(states); i++)
        if (states[i].state == number)
            return &states[i];
    return NULL;
}

const char *wds_state_name(wds_state state) {
    const struct state_info *info = find(state);
    return info ? info->name : NULL;
}

bool wds_state_is_terminal(wds_state state) {
    const struct state_info *info = find(state);
    return info && info->terminal;
}

bool state_from_number(wds_state *out, int64_t number) {
    const struct state_info *info = find(number);
    if (!info)
        return false;
    *out = info->state;
    return true;
}

bool state_parse(wds_state *out, struct span text) {
    int64_t number;
    for (size_t i = 0; i < COUNT_OF(states); i++)
        if (span_is(text, states[i].name))
            return state_from_number(out, states[i].state);
    return number_parse_whole(&number, text) && state_from_number(out, number);
}
