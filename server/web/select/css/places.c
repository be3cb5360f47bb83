/* :nth-child and its kin: an element's place among its siblings. */
#include "server/web/select/css/match.h"

#include <stdlib.h>

struct census {
    const struct matcher *matcher;
    const struct css_nth *nth;
    const bool *counted;
    bool from_end;
    uint32_t *places; /* 0 while unknown */
};

static bool same_string(const struct matcher *matcher, uint32_t a, uint32_t b) {
    if (a == b)
        return true;
    const char *left = matcher->dom->strings + a;
    const char *right = matcher->dom->strings + b;
    size_t same = 0;
    while (left[same] && left[same] == right[same])
        same++;
    meter_charge(matcher->meter, 1 + same / 2);
    return left[same] == right[same];
}

static bool counts_for(const struct census *census, node_id sibling, node_id element) {
    const struct matcher *matcher = census->matcher;
    if (!tree_is_element(matcher->dom, sibling))
        return false;
    if (census->counted)
        return census->counted[sibling];
    if (!census->nth->of_type)
        return true;
    const struct node_name *a = &matcher->dom->nodes[sibling].name;
    const struct node_name *b = &matcher->dom->nodes[element].name;
    return same_string(matcher, a->local, b->local) && same_string(matcher, a->uri, b->uri);
}

static node_id toward_edge(const struct census *census, node_id id) {
    const struct dom *dom = census->matcher->dom;
    return census->from_end ? tree_next_sibling(dom, id) : dom->nodes[id].previous;
}

/* Counts only as far as the nearest sibling whose place is known. */
static uint32_t place_of(const struct census *census, node_id element) {
    uint32_t place = 1;
    for (node_id id = toward_edge(census, element); id; id = toward_edge(census, id)) {
        if (!meter_charge(census->matcher->meter, 2))
            break;
        if (!counts_for(census, id, element))
            continue;
        if (census->places[id])
            return place + census->places[id];
        place++;
    }
    return place;
}

static bool is_wanted(const struct css_nth *nth, uint32_t place) {
    int64_t distance = place - nth->offset;
    if (nth->step == 0)
        return distance == 0;
    return distance % nth->step == 0 && distance / nth->step >= 0;
}

static void keep_by_place(struct census census, bool *set) {
    node_id count = census.matcher->dom->count;
    meter_charge(census.matcher->meter, count);
    census.places = meter_alloc(census.matcher->meter, count * sizeof *census.places);
    if (!census.places)
        return;
    for (node_id i = 0; i < count; i++) {
        node_id id = census.from_end ? count - 1 - i : i;
        if (!set[id])
            continue;
        census.places[id] = place_of(&census, id);
        set[id] = is_wanted(census.nth, census.places[id]);
    }
    free(census.places);
}

void css_keep_nth(const struct matcher *matcher, bool *set, const struct css_nth *nth,
                  const bool *counted) {
    if (nth->from_start)
        keep_by_place((struct census){matcher, nth, counted, .from_end = false}, set);
    if (nth->from_end)
        keep_by_place((struct census){matcher, nth, counted, .from_end = true}, set);
}
