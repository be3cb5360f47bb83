#include "contract/records.h"

#include "contract/errors.h"
#include "util/text/numbers.h"

static const char *const reason_phrases[] = {
    [100] = "Continue",
    [101] = "Switching Protocols",
    [102] = "Processing",
    [103] = "Early Hints",
    [200] = "OK",
    [201] = "Created",
    [202] = "Accepted",
    [203] = "Non-Authoritative Information",
    [204] = "No Content",
    [205] = "Reset Content",
    [206] = "Partial Content",
    [207] = "Multi-Status",
    [208] = "Already Reported",
    [226] = "IM Used",
    [300] = "Multiple Choices",
    [301] = "Moved Permanently",
    [302] = "Found",
    [303] = "See Other",
    [304] = "Not Modified",
    [305] = "Use Proxy",
    [307] = "Temporary Redirect",
    [308] = "Permanent Redirect",
    [400] = "Bad Request",
    [401] = "Unauthorized",
    [402] = "Payment Required",
    [403] = "Forbidden",
    [404] = "Not Found",
    [405] = "Method Not Allowed",
    [406] = "Not Acceptable",
    [407] = "Proxy Authentication Required",
    [408] = "Request Timeout",
    [409] = "Conflict",
    [410] = "Gone",
    [411] = "Length Required",
    [412] = "Precondition Failed",
    [413] = "Content Too Large",
    [414] = "URI Too Long",
    [415] = "Unsupported Media Type",
    [416] = "Range Not Satisfiable",
    [417] = "Expectation Failed",
    [418] = "I'm a teapot",
    [421] = "Misdirected Request",
    [422] = "Unprocessable Content",
    [423] = "Locked",
    [424] = "Failed Dependency",
    [425] = "Too Early",
    [426] = "Upgrade Required",
    [428] = "Precondition Required",
    [429] = "Too Many Requests",
    [431] = "Request Header Fields Too Large",
    [451] = "Unavailable For Legal Reasons",
    [500] = "Internal Server Error",
    [501] = "Not Implemented",
    [502] = "Bad Gateway",
    [503] = "Service Unavailable",
    [504] = "Gateway Timeout",
    [505] = "HTTP Version Not Supported",
    [506] = "Variant Also Negotiates",
    [507] = "Insufficient Storage",
    [508] = "Loop Detected",
    [510] = "Not Extended",
    [511] = "Network Authentication Required",
};

const char *record_reason_phrase(int32_t code) {
    return (size_t)code < COUNT_OF(reason_phrases) && reason_phrases[code] ? reason_phrases[code]
                                                                           : "";
}

void record_fill_attempt_defaults(wds_download_info *attempt, field_set given) {
    static const void *const no_items[1];
    static const struct list empty = {.items = (const void **)no_items};
    for (size_t i = 0; i < fields_of_attempt.count; i++) {
        const struct field *field = &fields_of_attempt.fields[i];
        if (field_set_has(given, i))
            continue;
        if (field->kind == FIELD_LIST)
            memcpy((char *)attempt + field->offset, &empty, sizeof empty);
        else if (field->offset == offsetof(wds_download_info, is_success))
            attempt->is_success = is_success_code(attempt->http_status_code);
        else if (field->offset == offsetof(wds_download_info, reason_phrase))
            attempt->reason_phrase = record_reason_phrase(attempt->http_status_code);
        else if (field->offset == offsetof(wds_download_info, request_date_utc))
            attempt->request_date_utc = DEFAULT_DATE;
    }
}

size_t record_attempt_count(const wds_status *status) {
    return status->intermed_results.count + (status->result ? 1 : 0);
}

const wds_download_info *record_attempt_at(const wds_status *status, size_t index) {
    return index < status->intermed_results.count ? status->intermed_results.items[index]
                                                  : status->result;
}

const char *record_header_value(wds_header_list headers, const char *name) {
    for (size_t i = 0; i < headers.count; i++)
        if (headers.items[i]->values.count && text_same_word(headers.items[i]->name, name))
            return headers.items[i]->values.items[0];
    return NULL;
}

wds_header_list record_headers_with(wds_header_list headers, const char *name, const char *value,
                                    struct arena *arena) {
    wds_http_header *added = arena_alloc(arena, sizeof *added);
    if (!added)
        return headers;
    added->name = name;
    field_list_append(arena, &added->values, value);
    wds_header_list longer = {0};
    for (size_t i = 0; i < headers.count; i++)
        field_list_append(arena, &longer, headers.items[i]);
    field_list_append(arena, &longer, added);
    return longer;
}

wds_error_kind wds_download_task_validate(const wds_download_task *task, wds_error *error) {
    if (!task)
        return error_set(error, WDS_ERROR_ARGUMENT, "the task has no value");
    if (task->error)
        return error_clear(error);
    if (!task->server || !task->server->uri)
        return error_set(error, WDS_ERROR_ARGUMENT, "the task has no Server");
    if (!task->id || !*task->id)
        return error_set(error, WDS_ERROR_ARGUMENT, "the task has no Id");
    if (!task->url || !*task->url)
        return error_set(error, WDS_ERROR_ARGUMENT, "the task has no Url");
    return error_clear(error);
}

void wds_status_free(wds_status *status) { arena_owner_free(status); }

static const char *const state_names[] = {
    [WDS_STATE_HANDLED] = "Handled",
    [WDS_STATE_ACCESS_DENIED_FOR_ROBOTS] = "AccessDeniedForRobots",
    [WDS_STATE_ALL_REQUEST_GATES_EXHAUSTED] = "AllRequestGatesExhausted",
    [WDS_STATE_CREATED] = "Created",
    [WDS_STATE_IN_PROGRESS] = "InProgress",
    [WDS_STATE_DELETED] = "Deleted",
};

const char *wds_state_name(wds_state state) {
    return (size_t)state < COUNT_OF(state_names) ? state_names[state] : NULL;
}

bool wds_state_is_terminal(wds_state state) {
    return wds_state_name(state) && state != WDS_STATE_CREATED && state != WDS_STATE_IN_PROGRESS;
}

bool record_state_of_number(wds_state *out, int64_t number) {
    if ((uint64_t)number >= COUNT_OF(state_names) || !state_names[number])
        return false;
    *out = (wds_state)number;
    return true;
}

bool record_parse_state(wds_state *out, struct span text) {
    int64_t number = span_index(text, state_names, COUNT_OF(state_names));
    return (number >= 0 || number_parse_whole(&number, text)) &&
           record_state_of_number(out, number);
}
