/* Coverage, and the warnings that follow from it: selector-matched-nothing and ignored-links. A
 * task's history has a bit for each selector, so that a request that is repeated counts once. */
#include "server/conduct/rules.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { SELECTORS_WITH_A_BIT = 64, LONGEST_TEXT = 1000 };

/* `like` has the key, the texts and is_crawl. NULL without memory. */
static struct selector_coverage *add_selector(struct map *all,
                                              const struct selector_coverage *like) {
    char selector[LONGEST_TEXT], attribute[LONGEST_TEXT];
    finding_abridge(selector, sizeof selector, like->selector);
    finding_abridge(attribute, sizeof attribute, like->attribute ? like->attribute : "");
    const char *texts[] = {like->link.key, selector, like->attribute ? attribute : NULL};
    struct selector_coverage *added = map_new_with_texts(sizeof *added, texts, COUNT_OF(texts));
    if (!added)
        return NULL;
    *added = (struct selector_coverage){
        .link.key = texts[0],
        .selector = texts[1],
        .attribute = texts[2],
        .is_crawl = like->is_crawl,
        .bit = all->count < SELECTORS_WITH_A_BIT ? UINT64_C(1) << all->count : 0};
    map_add(all, &added->link);
    return added;
}

void coverage_add(struct map *into, const struct map *from) {
    MAP_EACH (struct selector_coverage, part, from) {
        struct selector_coverage *sum = map_find(into, part->link.key);
        if (!sum && into->count < MAX_TENANT_FINDINGS)
            sum = add_selector(into, part);
        if (!sum)
            continue;
        sum->counts.pages_tried += part->counts.pages_tried;
        sum->counts.pages_matched += part->counts.pages_matched;
        sum->counts.tasks_given += part->counts.tasks_given;
        sum->counts.tasks_asked_about += part->counts.tasks_asked_about;
    }
}

/* NULL if there is no room for another. */
static struct selector_coverage *coverage_of(const struct observation *seen,
                                             const struct effect *selected) {
    struct conduct *conduct = seen->conduct;
    char key[MAP_DIGEST_SIZE];
    const char *parts[] = {selected->text, selected->name,
                           event_operation_names[seen->event->operation]};
    struct selector_coverage like = {.link.key = map_digest(key, parts, COUNT_OF(parts)),
                                     .selector = selected->text,
                                     .attribute = selected->name,
                                     .is_crawl = seen->event->operation == OPERATION_CRAWL};
    struct selector_coverage *found = map_find(&conduct->selectors, key);
    if (found || !has_room_for_counter(conduct, &conduct->selectors))
        return found;
    found = add_selector(&conduct->selectors, &like);
    if (found)
        conduct->findings.totals->counters++;
    return found;
}

/* Adds the selector to the set, and returns whether it is new there. */
static bool add_to_set(uint64_t *set, const struct selector_coverage *selector) {
    bool is_new = !(*set & selector->bit);
    *set |= selector->bit;
    return is_new;
}

/* The selector of a list's next page rightly finds nothing if the list has one page. */
static bool is_at_end_of_list(const struct selector_coverage *selector,
                              const struct effect *selected) {
    static const char *const words[] = {"next",    "pager", "pages", "paging",
                                        "paginat", "page=", "more",  "older"};
    for (size_t i = 0; selector->is_crawl && i < COUNT_OF(words); i++)
        if (span_contains(span_of(selected->text), words[i]))
            return !selected->has_next_link;
    return false;
}

static void warn_of_no_match(const struct effect *selected, struct finding_sink sink) {
    const char *attribute = selected->name;
    char selector[300], cause[400] = "";
    if (selected->missed_namespace)
        snprintf(cause, sizeof cause,
                 "; the page's elements are in the namespace %.200s, so write "
                 "*[local-name()=\"NAME\"] for each NAME",
                 selected->missed_namespace);
    finding_report(sink, RULE_SELECTOR_MATCHED_NOTHING,
                   "the selector \"%s\" has found nothing%s%.100s on any page%s",
                   finding_abridge(selector, sizeof selector, selected->text),
                   attribute ? " with the attribute " : "", attribute ? attribute : "", cause);
}

void coverage_observe_effect(struct observation *seen, const struct effect *effect) {
    struct selector_coverage *selector =
        effect->kind == EFFECT_SELECTED ? coverage_of(seen, effect) : NULL;
    if (!selector)
        return;
    struct task_history unkept = {0};
    struct task_history *history = seen->task.history ? seen->task.history : &unkept;
    seen->selector = selector;
    selector->counts.pages_tried += add_to_set(&history->met.tried_by, selector);
    history->run.met.tried_by |= selector->bit;
    if (effect->count) {
        selector->counts.pages_matched += add_to_set(&history->met.matched_by, selector);
        history->run.met.matched_by |= selector->bit;
    }

    /* One page that has a match clears a selector for good. */
    struct finding_store *findings = &seen->conduct->findings;
    struct finding_sink sink = sink_about(seen, &seen->task);
    sink.key = selector->link.key;
    if (selector->counts.pages_matched)
        finding_store_withdraw(findings, SEVERITY_WARNING, sink.key);
    else if (!map_find(&findings->kept[SEVERITY_WARNING], sink.key) &&
             !is_at_end_of_list(selector, effect))
        warn_of_no_match(effect, sink);
}

void conduct_observe_link(struct observation *seen, struct task_history *given) {
    struct selector_coverage *selector = seen->selector;
    given->run.met.given_by |= selector->bit;
    if (!selector->bit || !add_to_set(&given->met.given_by, selector))
        return;
    selector->counts.tasks_given++;
    selector->counts.tasks_asked_about += given->was_asked_about;
    selector->last_request = seen->event->number;
    if (seen->task.script && seen->task.script->expect.allowed & RULE_BIT(RULE_IGNORED_LINKS))
        selector->may_ignore_links = true;
}

void coverage_observe_first_ask(const struct observation *seen) {
    uint64_t given_by = seen->task.history->met.given_by;
    for (struct map_link *link = seen->conduct->selectors.first; given_by; link = link->next) {
        ((struct selector_coverage *)link)->counts.tasks_asked_about += given_by & 1;
        given_by >>= 1;
    }
}

void conduct_report_links(const struct conduct *conduct, struct finding_sink sink) {
    sink.is_undone = true;
    MAP_EACH (struct selector_coverage, selector, &conduct->selectors) {
        struct coverage_counts counts = selector->counts;
        char text[300];
        sink.request = selector->last_request;
        if (counts.tasks_given && !counts.tasks_asked_about && !selector->may_ignore_links)
            finding_report(sink, RULE_IGNORED_LINKS,
                           "the selector \"%s\" gave %" PRIu64 " task%s, and none %s",
                           finding_abridge(text, sizeof text, selector->selector),
                           counts.tasks_given, counts.tasks_given == 1 ? "" : "s",
                           sink.is_final ? "was ever polled, crawled or scraped"
                                         : "has been polled, crawled or scraped so far");
    }
}

void coverage_begin_count(struct map *selectors) {
    MAP_EACH (struct selector_coverage, selector, selectors)
        selector->counts = (struct coverage_counts){0};
}

void coverage_count_task(const struct map *selectors, struct selector_sets met,
                         bool was_asked_about) {
    uint64_t left = met.tried_by | met.given_by;
    for (struct map_link *link = selectors->first; link && left; link = link->next, left >>= 1) {
        struct selector_coverage *selector = (struct selector_coverage *)link;
        bool was_given = met.given_by & selector->bit;
        selector->counts.pages_tried += (met.tried_by & selector->bit) != 0;
        selector->counts.pages_matched += (met.matched_by & selector->bit) != 0;
        selector->counts.tasks_given += was_given;
        selector->counts.tasks_asked_about += was_given && was_asked_about;
    }
}

size_t coverage_end_count(struct map *selectors) {
    size_t uncounted = 0;
    MAP_EACH (struct selector_coverage, selector, selectors) {
        uncounted += !selector->bit;
        if (selector->counts.pages_tried)
            continue;
        map_remove(selectors, &selector->link);
        free(selector);
    }
    return uncounted;
}

void coverage_describe(struct buffer *out, const struct selector_coverage *selector) {
    struct coverage_counts counts = selector->counts;
    buffer_format(out, "%s \"%s\"", selector->is_crawl ? "crawl" : "scrape", selector->selector);
    if (selector->attribute && !(selector->is_crawl && strcmp(selector->attribute, "href") == 0))
        buffer_format(out, " (%s)", selector->attribute);
    buffer_format(out, " matched on %" PRIu64 " of %" PRIu64 " page%s", counts.pages_matched,
                  counts.pages_tried, counts.pages_tried == 1 ? "" : "s");
    if (counts.tasks_given)
        buffer_format(out, "; links followed: %" PRIu64 " of %" PRIu64, counts.tasks_asked_about,
                      counts.tasks_given);
}

void coverage_write(struct emitter *json, const struct map *selectors) {
    emit_open(json, '[');
    MAP_EACH (struct selector_coverage, each, selectors) {
        emit_open(json, '{');
        emit_text(emit_key(json, "Operation"), each->is_crawl ? "crawl" : "scrape");
        emit_text(emit_key(json, "Selector"), each->selector);
        emit_text(emit_key(json, "Attribute"), each->attribute);
        emit_int(emit_key(json, "PagesTried"), (int64_t)each->counts.pages_tried);
        emit_int(emit_key(json, "PagesMatched"), (int64_t)each->counts.pages_matched);
        emit_int(emit_key(json, "TasksGiven"), (int64_t)each->counts.tasks_given);
        emit_int(emit_key(json, "TasksAskedAbout"), (int64_t)each->counts.tasks_asked_about);
        emit_close(json, '}');
    }
    emit_close(json, ']');
}
