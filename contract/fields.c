#include "contract/fields.h"

#include "util/text/span.h"

#define FIELD(record, name, member, kind, flags, type)                                             \
    { name, #member, offsetof(record, member), kind, flags, type }
#define RECORD_TYPE(name, record, fields)                                                          \
    { name, sizeof(record), fields, COUNT_OF(fields) }

static const struct field header_fields[] = {
    FIELD(wds_http_header, "Name", name, FIELD_TEXT, REQUIRED, NULL),
    FIELD(wds_http_header, "Values", values, FIELD_LIST, REQUIRED, NULL),
};
const struct record_type fields_of_header =
    RECORD_TYPE("HttpHeader", wds_http_header, header_fields);

static const struct field cookie_fields[] = {
    FIELD(wds_cookie, "Name", name, FIELD_TEXT, REQUIRED, NULL),
    FIELD(wds_cookie, "Value", value, FIELD_TEXT, 0, NULL),
    FIELD(wds_cookie, "Domain", domain, FIELD_TEXT, 0, NULL),
    FIELD(wds_cookie, "Path", path, FIELD_TEXT, 0, NULL),
    FIELD(wds_cookie, "HttpOnly", http_only, FIELD_BOOL, 0, NULL),
    FIELD(wds_cookie, "Secure", secure, FIELD_BOOL, 0, NULL),
    FIELD(wds_cookie, "Expires", expires, FIELD_DATE, NULLABLE, NULL),
};
const struct record_type fields_of_cookie = RECORD_TYPE("Cookie", wds_cookie, cookie_fields);

#define ATTEMPT(...) FIELD(wds_download_info, __VA_ARGS__)
static const struct field attempt_fields[] = {
    ATTEMPT("Method", method, FIELD_TEXT, REQUIRED, NULL),
    ATTEMPT("Url", url, FIELD_TEXT, REQUIRED, NULL),
    ATTEMPT("IsSuccess", is_success, FIELD_BOOL, 0, NULL),
    ATTEMPT("HttpStatusCode", http_status_code, FIELD_INT, 0, NULL),
    ATTEMPT("ReasonPhrase", reason_phrase, FIELD_TEXT, 0, NULL),
    ATTEMPT("RequestHeaders", request_headers, FIELD_LIST, 0, &fields_of_header),
    ATTEMPT("ResponseHeaders", response_headers, FIELD_LIST, 0, &fields_of_header),
    ATTEMPT("RequestCookies", request_cookies, FIELD_LIST, 0, &fields_of_cookie),
    ATTEMPT("ResponseCookies", response_cookies, FIELD_LIST, 0, &fields_of_cookie),
    ATTEMPT("RequestDateUtc", request_date_utc, FIELD_DATE, 0, NULL),
    ATTEMPT("DownloadTimeSec", download_time_sec, FIELD_REAL, NOT_NEGATIVE, NULL),
    ATTEMPT("ViaProxy", via_proxy, FIELD_BOOL, 0, NULL),
    ATTEMPT("WaitTimeSec", wait_time_sec, FIELD_REAL, NOT_NEGATIVE, NULL),
    ATTEMPT("CrawlDelaySec", crawl_delay_sec, FIELD_INT, NOT_NEGATIVE, NULL),
    ATTEMPT("Extra", extra, FIELD_TEXT, EXTRAS, NULL),
};
const struct record_type fields_of_attempt =
    RECORD_TYPE("DownloadInfo", wds_download_info, attempt_fields);

static const struct field status_fields[] = {
    FIELD(wds_status, "Url", url, FIELD_TEXT, 0, NULL),
    FIELD(wds_status, "TaskState", state, FIELD_STATE, ALIAS, NULL),
    FIELD(wds_status, "State", state, FIELD_STATE, REQUIRED, NULL),
    FIELD(wds_status, "Result", result, FIELD_RECORD, 0, &fields_of_attempt),
    FIELD(wds_status, "IntermedResults", intermed_results, FIELD_LIST, 0, &fields_of_attempt),
    FIELD(wds_status, "Extra", extra, FIELD_TEXT, EXTRAS, NULL),
};
const struct record_type fields_of_status =
    RECORD_TYPE("DownloadTaskStatus", wds_status, status_fields);

/* Server and Error belong to the client, and are never on the wire. */
static const struct field task_fields[] = {
    FIELD(wds_download_task, "Id", id, FIELD_TEXT, REQUIRED, NULL),
    FIELD(wds_download_task, "Url", url, FIELD_TEXT, REQUIRED, NULL),
};
const struct record_type fields_of_task =
    RECORD_TYPE("DownloadTask", wds_download_task, task_fields);

static const struct field job_config_fields[] = {
    FIELD(struct job_config, "JobName", job_name, FIELD_TEXT, 0, NULL),
    FIELD(struct job_config, "StartUrls", start_urls, FIELD_LIST, REQUIRED, NULL),
};
const struct record_type fields_of_job_config =
    RECORD_TYPE("JobConfig", struct job_config, job_config_fields);

static const struct field crawl_params_fields[] = {
    FIELD(struct selection, "Selector", selector, FIELD_TEXT, REQUIRED, NULL),
    FIELD(struct selection, "AttributeName", attribute, FIELD_TEXT, 0, NULL),
};
const struct record_type fields_of_crawl_params =
    RECORD_TYPE("CrawlParams", struct selection, crawl_params_fields);

static const struct field scrape_params_fields[] = {
    FIELD(struct selection, "Name", name, FIELD_TEXT, REQUIRED, NULL),
    FIELD(struct selection, "Selector", selector, FIELD_TEXT, REQUIRED, NULL),
    FIELD(struct selection, "AttributeName", attribute, FIELD_TEXT, 0, NULL),
    FIELD(struct selection, "Convert", convert, FIELD_TEXT, 0, NULL),
};
const struct record_type fields_of_scrape_params =
    RECORD_TYPE("ScrapeParams", struct selection, scrape_params_fields);

static const struct field scrape_result_fields[] = {
    FIELD(struct scrape_result, "Name", name, FIELD_TEXT, REQUIRED, NULL),
    FIELD(struct scrape_result, "Values", values, FIELD_LIST, REQUIRED, NULL),
};
const struct record_type fields_of_scrape_result =
    RECORD_TYPE("ScrapeResult", struct scrape_result, scrape_result_fields);

field_set field_bit(const struct record_type *type, size_t offset) {
    field_set bits = 0;
    for (size_t i = 0; i < type->count; i++)
        if (type->fields[i].offset == offset)
            bits |= (field_set)1 << i;
    return bits;
}

const struct field *field_named(const struct record_type *type, const char *name) {
    for (const struct field *field = type->fields; field < type->fields + type->count; field++)
        if (!(field->flags & EXTRAS) && text_same_word(field->name, name))
            return field;
    return NULL;
}

const struct field *field_of_extras(const struct record_type *type) {
    for (const struct field *field = type->fields; field < type->fields + type->count; field++)
        if (field->flags & EXTRAS)
            return field;
    return NULL;
}

static bool is_pointer(const struct field *field) {
    return field->kind == FIELD_TEXT || field->kind == FIELD_RECORD || field->kind == FIELD_LIST;
}

bool field_can_be_null(const struct field *field) {
    return (field->flags & NULLABLE) || (is_pointer(field) && !(field->flags & REQUIRED));
}

bool field_is_null(const struct field *field, const void *member) {
    if (field->kind == FIELD_DATE)
        return *(const wds_date *)member == WDS_NO_DATE;
    return is_pointer(field) && !pointer_at(member);
}

/* The array is full, and is doubled, whenever the count is a power of two. */
void field_list_append(struct arena *arena, void *member, const void *item) {
    struct list list = list_at(member);
    if ((list.count & (list.count - 1)) == 0) {
        const void **items = arena_array(arena, list.count * 2 + 1, sizeof *items);
        if (!items)
            return;
        for (size_t i = 0; i < list.count; i++)
            items[i] = list.items[i];
        list.items = items;
    }
    if (item)
        list.items[list.count++] = item;
    memcpy(member, &list, sizeof list);
}
