#include "server/rules/attempts.h"

#include "contract/records.h"
#include "contract/text/dates.h"
#include "server/stated_limits.h"

/* Roughly the bytes that an attempt and a cookie take as JSON, not counting their text. */
enum { ATTEMPT_OVERHEAD = 320, COOKIE_OVERHEAD = 96 };

static bool has_room(const struct download *download) {
    return download->added_bytes <= MAX_TASK_BYTES && !download->arena->failed;
}

static size_t size_of_cookie(const wds_cookie *cookie) {
    return COOKIE_OVERHEAD + strlen(cookie->name) + span_of(cookie->value).length +
           span_of(cookie->domain).length + span_of(cookie->path).length;
}

static wds_cookie_list receive_cookies(struct download *download, wds_header_list headers,
                                       const struct url *url) {
    size_t most = 0;
    for (size_t i = 0; i < headers.count; i++)
        most += headers.items[i]->values.count;
    wds_cookie_list cookies = {arena_array(download->arena, most, sizeof(void *)), 0};
    for (size_t i = 0; cookies.items && i < headers.count; i++) {
        wds_string_list values = headers.items[i]->values;
        if (!text_same_word(headers.items[i]->name, "Set-Cookie"))
            continue;
        for (size_t v = 0; v < values.count && has_room(download); v++) {
            enum cookie_origin origin;
            const wds_cookie *cookie = cookie_parse(download->arena, span_of(values.items[v]), url,
                                                    download->now, &origin);
            if (!cookie)
                continue;
            cookies.items[cookies.count++] = cookie;
            cookie_jar_store(download->jar, cookie, origin, url, download->arena);
            download->added_bytes += size_of_cookie(cookie);
        }
    }
    return cookies;
}

static void store_cookies(struct download *download, wds_cookie_list cookies,
                          const struct url *url) {
    for (size_t i = 0; i < cookies.count; i++)
        cookie_jar_store(download->jar, cookies.items[i], COOKIE_AS_LISTED, url, download->arena);
}

static void exchange_cookies(struct download *download, wds_download_info *attempt,
                             field_set given) {
    struct url url = url_split(attempt->url);
    if (!(given & ATTEMPT_FIELD(request_cookies))) {
        attempt->request_cookies =
            cookie_jar_select(download->jar, &url, download->now, download->arena);
        for (size_t i = 0; i < attempt->request_cookies.count; i++)
            download->added_bytes += size_of_cookie(attempt->request_cookies.items[i]);
    }
    if (given & ATTEMPT_FIELD(response_cookies))
        store_cookies(download, attempt->response_cookies, &url);
    else
        attempt->response_cookies = receive_cookies(download, attempt->response_headers, &url);
}

/* The target of the attempt's Location header; without one, its own URL again. */
static const char *url_after(const wds_download_info *attempt, struct arena *arena) {
    const char *location = record_header_value(attempt->response_headers, "Location");
    if (!location)
        return attempt->url;
    const char *trimmed = span_copy(arena, span_trim(span_of(location)));
    const char *target = trimmed ? url_resolve(arena, attempt->url, trimmed) : NULL;
    return target && *target ? target : attempt->url;
}

struct download attempts_begin_download(struct arena *arena, const char *url,
                                        struct cookie_jar *jar) {
    return (struct download){.arena = arena, .jar = jar, .next_url = url, .now = DEFAULT_DATE};
}

void attempts_work_out_next(struct download *download, wds_download_info *attempt,
                            field_set given) {
    record_fill_attempt_defaults(attempt, given);
    if (!attempt->method)
        attempt->method = "GET";
    if (!attempt->url)
        attempt->url = download->next_url;
    if (!(given & ATTEMPT_FIELD(request_date_utc)))
        attempt->request_date_utc = date_add_seconds(download->now, attempt->wait_time_sec);
    download->now = attempt->request_date_utc;
    exchange_cookies(download, attempt, given);
    download->now = date_add_seconds(download->now, attempt->download_time_sec);
    download->added_bytes += ATTEMPT_OVERHEAD + strlen(attempt->url);
    download->next_url = url_after(attempt, download->arena);
}

void attempts_into_status(wds_status *status, wds_download_info_list attempts) {
    if (status->state == WDS_STATE_HANDLED && attempts.count > 0) {
        attempts.count--;
        status->result = attempts.items[attempts.count];
    }
    status->intermed_results = attempts;
}

static void work_out_step(struct download *download, struct step *step) {
    size_t count = step->short_form.count;
    wds_download_info *attempts = arena_array(download->arena, count, sizeof *attempts);
    wds_download_info_list list = {arena_array(download->arena, count, sizeof(void *)), count};
    for (size_t i = 0; i < count && has_room(download); i++) {
        attempts[i] = *step->short_form.items[i];
        attempts_work_out_next(download, &attempts[i], step->short_form_given[i]);
        list.items[i] = &attempts[i];
    }
    if (has_room(download))
        attempts_into_status(&step->status, list);
    step->short_form = (wds_download_info_list){0};
}

bool attempts_work_out(struct fixture *task, const char *url, struct arena *arena,
                       struct diagnostics *diag) {
    struct download download = {.arena = arena};
    task->url = url;
    for (size_t i = 0; i < task->step_count && has_room(&download); i++) {
        task->steps[i].status.url = url;
        if (!task->steps[i].short_form.items)
            continue;
        /* Each step starts afresh, but the limit on size is for the whole task. */
        size_t added_bytes = download.added_bytes;
        struct cookie_jar jar = {0};
        download = attempts_begin_download(arena, url, &jar);
        download.added_bytes = added_bytes;
        work_out_step(&download, &task->steps[i]);
        cookie_jar_free(&jar);
    }
    return attempts_check_size(&download, diag);
}

bool attempts_check_size(const struct download *download, struct diagnostics *diag) {
    if (download->arena->failed)
        return FAIL_NO_MEMORY(diag);
    if (!has_room(download))
        return FAIL_AS(diag, CAUSE_TOO_LARGE,
                       "with its Attempts expanded, the task is over the limit of %zu MiB",
                       MAX_TASK_BYTES / MIB);
    return true;
}

void attempts_take_cookies(struct cookie_jar *jar, const wds_status *status, struct arena *arena) {
    struct download download = attempts_begin_download(arena, status->url, jar);
    size_t count = record_attempt_count(status);
    /* A history that was written down, or recorded, may have sent cookies that it never got. */
    if (count && cookie_jar_count(jar) == 0) {
        const wds_download_info *first = record_attempt_at(status, 0);
        struct url url = url_split(first->url);
        store_cookies(&download, first->request_cookies, &url);
    }
    for (size_t i = 0; i < count; i++) {
        const wds_download_info *attempt = record_attempt_at(status, i);
        struct url url = url_split(attempt->url);
        download.now = attempt->request_date_utc;
        /* The headers tell more: whether a cookie is for its host alone. */
        store_cookies(&download, attempt->response_cookies, &url);
        receive_cookies(&download, attempt->response_headers, &url);
    }
    cookie_jar_drop_expired(jar, download.now);
}

/* Adds the cookies that the attempt may set. Each may take its domain and path from the URL. */
static void add_cookies_set(struct attempts_bound *jar, const wds_download_info *attempt) {
    for (size_t i = 0; i < attempt->response_cookies.count; i++)
        jar->fixed += size_of_cookie(attempt->response_cookies.items[i]);
    for (size_t i = 0; i < attempt->response_headers.count; i++) {
        const wds_http_header *header = attempt->response_headers.items[i];
        if (!text_same_word(header->name, "Set-Cookie"))
            continue;
        for (size_t v = 0; v < header->values.count; v++)
            jar->fixed += COOKIE_OVERHEAD + strlen(header->values.items[v]);
        jar->per_url_byte += header->values.count;
    }
}

/* In the worst case every redirect lengthens the URL, and every cookie is sent on every attempt. */
void attempts_raise_bound(struct attempts_bound *bound, const struct step *step) {
    struct attempts_bound jar = {0};
    struct attempts_bound total = {0};
    size_t url_growth = 0;
    for (size_t i = 0; i < step->short_form.count; i++) {
        const wds_download_info *attempt = step->short_form.items[i];
        const char *location = record_header_value(attempt->response_headers, "Location");
        url_growth += span_of(attempt->url).length + span_of(location).length + strlen("/");
        add_cookies_set(&jar, attempt);
        total.fixed += ATTEMPT_OVERHEAD + jar.fixed;
        total.per_url_byte += 1 + jar.per_url_byte;
    }
    total.fixed += total.per_url_byte * url_growth;
    if (total.fixed > bound->fixed)
        bound->fixed = total.fixed;
    if (total.per_url_byte > bound->per_url_byte)
        bound->per_url_byte = total.per_url_byte;
}
