#include "contract/fixture.h"

const char *const fixture_kind_names[KIND_COUNT] = {"task", "match", "crawler",
                                                    "page", "job",   "route"};
const char *const fixture_id_keys[KIND_COUNT] = {"Id", "Match", "Crawler", "Page", "Job", "Route"};
const char *const fixture_kind_plurals[KIND_COUNT] = {"Tasks", "Matches", "Crawlers",
                                                      "Pages", "Jobs",    "Routes"};
const char *const fixture_drop_names[DROP_COUNT] = {"reset", "close", "hang"};
const char *const fixture_route_names[ROUTE_COUNT] = {"start", "ready", "status", "crawl",
                                                      "scrape"};

static size_t size_of_text(const char *text) { return text ? strlen(text) + 1 : 0; }

static size_t size_of_field(const struct field *field, const void *member) {
    size_t size = 1;
    if (field->kind == FIELD_TEXT)
        return size_of_text(pointer_at(member));
    if (field->kind == FIELD_LIST) {
        struct list list = list_at(member);
        struct field item = item_field(field);
        for (size_t i = 0; i < list.count; i++)
            size += size_of_field(&item, &list.items[i]);
    } else if (field->kind == FIELD_RECORD && pointer_at(member)) {
        const struct field *fields = field->type->fields;
        for (size_t i = 0; i < field->type->count; i++)
            size += size_of_field(&fields[i], field_in(pointer_at(member), &fields[i]));
    }
    return size;
}

size_t fixture_reply_size(const struct step *step) {
    static const struct field status = {.kind = FIELD_RECORD, .type = &fields_of_status};
    static const struct field attempts = {.kind = FIELD_LIST, .type = &fields_of_attempt};
    static const struct field headers = {.kind = FIELD_LIST, .type = &fields_of_header};
    const wds_status *record = &step->status;
    return size_of_field(&status, &record) + size_of_field(&attempts, &step->short_form) +
           size_of_field(&headers, &step->headers) + size_of_text(step->body) +
           size_of_text(step->xml_body);
}

size_t fixture_size(const struct fixture *fixture) {
    enum { ROW_BYTES = 128 };
    size_t size = ROW_BYTES + size_of_text(fixture->id) + size_of_text(fixture->url) +
                  size_of_text(fixture->lineage.job) + size_of_text(fixture->lineage.parent) +
                  size_of_text(fixture->content) + size_of_text(fixture->document);
    for (size_t i = 0; i < fixture->step_count; i++)
        size += ROW_BYTES + fixture_reply_size(&fixture->steps[i]) +
                size_of_text(fixture->steps[i].content);
    return size;
}

const char *const fixture_rule_names[RULE_COUNT] = {
    [RULE_UNKNOWN_TASK] = "unknown-task",
    [RULE_UNKNOWN_ROUTE] = "unknown-route",
    [RULE_IGNORED_RETRY_AFTER] = "ignored-retry-after",
    [RULE_POLLED_AFTER_TERMINAL] = "polled-after-terminal",
    [RULE_GAVE_UP_EARLY] = "gave-up-early",
    [RULE_EXPECTATION] = "expectation",
    [RULE_BAD_TASK_DOCUMENT] = "bad-task-document",
    [RULE_LOST_ITEMS] = "lost-items",
    [RULE_NO_SUCH_SITE] = "no-such-site",
    [RULE_HOT_LOOP] = "hot-loop",
    [RULE_RESTARTED_JOB] = "restarted-job",
    [RULE_NEVER_POLLED] = "never-polled",
    [RULE_RETRIED_PERMANENT_ERROR] = "retried-permanent-error",
    [RULE_BAD_REQUEST] = "bad-request",
    [RULE_BAD_JOB_CONFIG] = "bad-job-config",
    [RULE_LEAKED_CONNECTIONS] = "leaked-connections",
    [RULE_SELECTOR_MATCHED_NOTHING] = "selector-matched-nothing",
    [RULE_MISNUMBERED_BATCH] = "misnumbered-batch",
    [RULE_CONTINUED_JOB] = "continued-job",
    [RULE_BLOCKED_BY_SETTING] = "blocked-by-setting",
    [RULE_IGNORED_LINKS] = "ignored-links",
};

void fixture_add_rule_names(struct buffer *out, rule_set rules) {
    const char *separator = "";
    for (enum rule rule = 0; rule < RULE_COUNT; rule++) {
        if (!(rules & RULE_BIT(rule)))
            continue;
        buffer_format(out, "%s%s", separator, fixture_rule_names[rule]);
        separator = ", ";
    }
}

rule_set fixture_rules_named(struct span names) {
    rule_set rules = 0;
    struct span name;
    while (span_split(&names, ',', &name))
        for (enum rule rule = 0; rule < RULE_COUNT; rule++)
            if (span_is(span_trim(name), fixture_rule_names[rule]))
                rules |= RULE_BIT(rule);
    return rules;
}
