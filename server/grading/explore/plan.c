/* The number of experiments follows from the kinds of call that a program makes, and not from the
 * size of its site. The faults are in faults.json. */
#include "server/grading/explore/explore.h"

#include "server/stated_limits.h"
#include "util/json/emit.h"
#include "util/json/parse.h"
#include "util/program/program.h"
#include "util/text/unicode.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

EMBED(faults_text, "server/grading/explore/faults.json");

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static struct fault_kind read_fault(const json_t *object) {
    static const char *const places[] = {
        [ON_CALL] = "call", [ON_TASK] = "task", [ON_PAGE] = "page"};
    return (struct fault_kind){
        .name = text_of(object, "Name"),
        .about = text_of(object, "About"),
        .place = (enum fault_place)text_list_index(places, COUNT_OF(places), text_of(object, "On")),
        .is_gone = json_is_true(json_object_get(object, "IsGone")),
        .must_be_awaited = json_is_true(json_object_get(object, "MustBeAwaited")),
        .is_long = json_is_true(json_object_get(object, "IsLong")),
        .share_sent = json_real_value(json_object_get(object, "ShareSent")),
        .fixture = json_object_get(object, "Fixture")};
}

bool plan_read_faults(struct plan *plan, struct strings skipped, struct arena *arena) {
    struct diagnostics diag = program_diagnostics();
    struct strings names = {0};
    plan->faults_json = parse_json(span_of(faults_text), 0, &diag);
    size_t count = json_array_size(plan->faults_json);
    struct fault_kind *faults = arena_array(arena, count, sizeof *faults);
    for (size_t i = 0; faults && i < count; i++) {
        faults[i] = read_fault(json_array_get(plan->faults_json, i));
        field_list_append(arena, &names, faults[i].name);
        if (text_list_index(skipped.items, skipped.count, faults[i].name) < 0)
            field_list_append(arena, &plan->faults, &faults[i]);
    }
    return count && trials_check_skipped(skipped, names, "fault");
}

/* Grouping */

/* A page of the first clean run. */
struct page {
    struct target target; /* its key is the URL */
    uint64_t group_sum;   /* stands for the groups of its calls, in any order */
};

struct planner {
    struct plan *plan;
    const struct record *clean;
    const struct marks *marks;
    struct arena *arena;
    struct map repeated; /* the keys of the calls that the second clean run made */
    struct map targets;  /* of calls, by their keys */
    struct map pages;
};

static struct group *add_to_group(struct planner *planner, const char *key,
                                  const struct target *target) {
    struct map *groups = &planner->plan->groups;
    struct group *group = map_find(groups, key);
    if (!group)
        group =
            map_find_or_add(groups, arena_text(planner->arena, key), sizeof *group, planner->arena);
    if (group)
        field_list_append(planner->arena, &group->targets, target);
    return group;
}

static void add_call(struct planner *planner, const struct seen_call *call) {
    struct arena *arena = planner->arena;
    if (!call->is_answered || !*call->url || !map_find(&planner->repeated, call->key) ||
        map_find(&planner->targets, call->key))
        return;
    struct target *target = map_find_or_add(&planner->targets, call->key, sizeof *target, arena);
    if (!target)
        return;
    char key[MAP_DIGEST_SIZE];
    const char *parts[] = {event_operation_names[call->operation], call->selectors};
    target->call = call;
    target->rank = call->matches;
    const struct group *group =
        add_to_group(planner, map_digest(key, parts, COUNT_OF(parts)), target);
    const struct seen_task *task = map_find(&planner->clean->tasks, call->task);
    if (!group || !task || !task->is_download || call->operation == OPERATION_START)
        return;
    struct page *page = map_find_or_add(&planner->pages, call->url, sizeof *page, arena);
    if (!page)
        return;
    if (!page->target.call || page->target.call->operation == OPERATION_STATUS)
        page->target.call = call;
    page->target.rank += call->matches;
    page->group_sum += strtoull(group->link.key, NULL, 16);
}

static void group_pages(struct planner *planner) {
    MAP_EACH (struct page, page, &planner->pages) {
        char key[32];
        snprintf(key, sizeof key, "pages %" PRIu64, page->group_sum);
        struct group *group = add_to_group(planner, key, &page->target);
        if (group)
            group->is_of_pages = true;
        page->target.page_group = group;
    }
    MAP_EACH (struct target, call, &planner->targets) {
        const struct page *page = map_find(&planner->pages, call->call->url);
        call->page_group = page ? page->target.page_group : NULL;
    }
}

/* A fault shows only where there is something to lose, so a target's matches count most, and then
 * whether the output needs it. A retry doubles only what came before the fault. So a later page of
 * a list comes next, and then a later link of a page. */
static void rank_targets(const struct group *group, const struct planner *planner) {
    enum { NEAR_THE_MIDDLE = 50 }; /* only these are looked for in the output, which is slow */
    struct map tasks = {0}, parents = {0};
    size_t middle = group->targets.count / 2;
    for (size_t i = 0; i < group->targets.count; i++) {
        struct target *target = (struct target *)group->targets.items[i];
        const struct seen_task *task = map_find(&planner->clean->tasks, target->call->task);
        bool is_needed = i + NEAR_THE_MIDDLE >= middle && i <= middle + NEAR_THE_MIDDLE &&
                         marks_show_need_of(planner->marks, target->call, &planner->clean->output,
                                            planner->arena);
        target->rank = target->rank * 8 + (is_needed ? 4 : 0);
        if (!task)
            continue;
        target->rank +=
            (map_find(&tasks, task->parent) ? 2U : 0) + (map_find(&parents, task->parent) ? 1U : 0);
        map_find_or_add(&tasks, task->link.key, sizeof(struct map_link), planner->arena);
        map_find_or_add(&parents, task->parent, sizeof(struct map_link), planner->arena);
    }
    map_free(&tasks, NULL);
    map_free(&parents, NULL);
}

/* The index of the middle one of the highest rank, among those from `first` to before `end`. */
static size_t choose_middle(struct list targets, size_t first, size_t end) {
    const struct target *const *all = (const struct target *const *)targets.items;
    unsigned highest = 0;
    size_t count = 0;
    for (size_t i = first; i < end; i++)
        if (all[i]->rank > highest)
            highest = all[i]->rank;
    for (size_t i = first; i < end; i++)
        count += all[i]->rank == highest;
    for (size_t i = first, passed = 0; i < end; i++)
        if (all[i]->rank == highest && passed++ == count / 2)
            return i;
    return first;
}

/* Experiments */

/* A glob that fits the URL. */
static json_t *glob_of(const char *url, struct arena *arena) {
    size_t length = strnlen(url, MAX_ID_BYTES - 1);
    while (unicode_is_continuation(url[length]))
        length--;
    char *glob = arena_format(arena, "%.*s%s", (int)length, url, url[length] ? "*" : "");
    for (size_t i = 0; glob && i < length; i++)
        if (glob[i] == '*')
            glob[i] = '?';
    return json_string(glob);
}

static json_t *route_of(const struct seen_call *call, struct arena *arena) {
    const char *line_break = strrchr(call->selectors, '\n');
    const char *last_selector = line_break ? line_break + 1 : call->selectors;
    return json_pack("{ss so ss*}", "Route", event_operation_names[call->operation], "Url",
                     glob_of(call->url, arena), "Selector", *last_selector ? last_selector : NULL);
}

static const char *fixture_of(const struct fault_kind *fault, const struct seen_call *call,
                              struct arena *arena) {
    json_t *fixture =
        fault->place == ON_CALL ? route_of(call, arena) : json_pack("{ss}", "Page", call->url);
    arena->failed |= json_object_update_new(fixture, json_deep_copy(fault->fixture)) != 0;
    json_t *first_step = json_array_get(json_object_get(fixture, "Steps"), 0);
    if (call->reply_size > 1)
        json_integer_set(json_object_get(first_step, "CutAfterBytes"),
                         (json_int_t)(call->reply_size * fault->share_sent));
    const char *text = fixture ? emit_tree_as_text(arena, fixture) : NULL;
    json_decref(fixture);
    return text;
}

static void add_experiments(struct planner *planner, struct group *group,
                            const struct fault_kind *fault, bool is_thorough) {
    group->has_experiments = true;
    size_t count = group->targets.count;
    bool has_ends = fault->place == ON_PAGE;
    size_t middle = has_ends ? choose_middle(group->targets, 1, count - 1)
                             : choose_middle(group->targets, 0, count);
    for (size_t i = 0; i < count; i++) {
        if (!is_thorough && i != middle && !(has_ends && (i == 0 || i == count - 1)))
            continue;
        const struct target *target = group->targets.items[i];
        struct experiment *experiment = arena_alloc(planner->arena, sizeof *experiment);
        if (experiment)
            *experiment = (struct experiment){
                fault, group, target, .fixture = fixture_of(fault, target->call, planner->arena)};
        field_list_append(planner->arena, &planner->plan->experiments, experiment);
    }
}

void plan_make(struct plan *plan, const struct record clean[2], const struct marks *marks,
               bool is_thorough, struct arena *arena) {
    struct planner planner = {plan, clean, marks, .arena = arena};
    for (size_t i = 0; i < clean[1].calls.count; i++) {
        const struct seen_call *call = clean[1].calls.items[i];
        map_find_or_add(&planner.repeated, call->key, sizeof(struct map_link), arena);
    }
    for (size_t i = 0; i < clean->calls.count; i++)
        add_call(&planner, clean->calls.items[i]);
    group_pages(&planner);
    MAP_EACH (struct group, group, &plan->groups) {
        rank_targets(group, &planner);
        for (size_t i = 0; i < plan->faults.count; i++) {
            const struct fault_kind *fault = plan->faults.items[i];
            if (group->is_of_pages == (fault->place != ON_CALL))
                add_experiments(&planner, group, fault, is_thorough);
        }
    }
    map_free(&planner.repeated, NULL);
    map_free(&planner.targets, NULL);
    map_free(&planner.pages, NULL);
}

void plan_free(struct plan *plan) {
    map_free(&plan->groups, NULL);
    json_decref(plan->faults_json);
}
