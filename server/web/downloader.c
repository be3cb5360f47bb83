#include "server/web/downloader.h"

#include "contract/records.h"
#include "server/rules/attempts.h"
#include "server/stated_limits.h"
#include "server/web/address.h"
#include "server/web/robots.h"
#include "util/text/numbers.h"
#include "util/text/unicode.h"

#include <inttypes.h>
#include <stdlib.h>

/* RFC 9309, 2.3.1.2. */
enum { ROBOTS_REDIRECTS = 5 };

/* In steps, of which a test of one rule of robots.txt against a short URL is one. */
enum { STEPS_OF_REQUEST = 200, STEPS_OF_ROBOTS_BYTE = 8, BYTES_PER_STEP = 128 };

static bool charge(struct downloader *downloader, size_t steps, const char *url) {
    downloader->steps += steps * (1 + strlen(url) / BYTES_PER_STEP);
    if (downloader->steps <= MAX_DOWNLOAD_STEPS)
        return true;
    return FAIL_AS(downloader->diag, CAUSE_TOO_LARGE,
                   "the downloads are over the limit of %d steps; each request counts as %d steps, "
                   "and each robots.txt rule checked counts as 1",
                   MAX_DOWNLOAD_STEPS, STEPS_OF_REQUEST);
}

/* Each cookie that is set is compared with all in the jar, as is the URL. */
static bool charge_cookies(struct downloader *downloader, const wds_download_info *attempt) {
    enum { COOKIES_PER_STEP = 8 };
    size_t held = downloader->jar ? cookie_jar_count(downloader->jar) : 0;
    return charge(downloader, (1 + attempt->response_cookies.count) * held / COOKIES_PER_STEP, "");
}

/* What a URL answered. */
struct response {
    wds_download_info attempt;
    field_set given;
    const char *content; /* or NULL */
    void *page;          /* or NULL */
    size_t index;        /* among the page's responses */
    bool is_of_overlay;
};

/* A page that a download has asked for. Successive requests get its successive responses. */
struct read_page {
    struct read_page *next;
    void *page;
    struct fixture fixture;
    size_t requests;
    bool is_overlay; /* `fixture` has what it keeps of the pages that it hides */
};

/* One download, as it goes through its tries, gates and redirects. */
struct run {
    struct downloader *downloader;
    struct arena *arena;
    struct read_page *pages;  /* the latest first */
    struct download download; /* for robots.txt, only its jar is used */
    const char *blocked;      /* the first request that a setting made fail, and how */
    const char *denial;       /* why robots.txt has ended the download */
    bool *has_gate_failed;    /* in this try: each proxy, and then the direct gate */
    wds_download_info_list attempts;
    double wait_sec; /* before the next request */
    struct response last;
};

static void note_blocked(struct run *run, const char *url, const char *how) {
    if (!run->blocked && how)
        run->blocked = arena_format(run->arena, "%.300s: %s", url, how);
}

static bool read_with_hidden(struct read_page *out, struct run *run, void *page) {
    const struct site *site = run->downloader->site;
    struct fixture hidden;
    if (!site->read(&out->fixture, page, run->arena, run->downloader->diag))
        return false;
    while (page_is_overlay(&out->fixture) &&
           (page = page_find_hidden(site, page, out->fixture.id, run->arena))) {
        if (!site->read(&hidden, page, run->arena, run->downloader->diag))
            return false;
        page_lay_over(&out->fixture, &hidden, run->arena);
        out->fixture.id = hidden.id; /* a file's name tells its Content-Type */
        out->is_overlay = true;
    }
    return true;
}

static struct read_page *read_page_once(struct run *run, void *page) {
    struct read_page *known = run->pages;
    while (known && known->page != page)
        known = known->next;
    if (known)
        return known;
    struct downloader *downloader = run->downloader;
    known = arena_alloc(run->arena, sizeof *known);
    if (!known) {
        FAIL_NO_MEMORY(downloader->diag);
        return NULL;
    }
    if (!read_with_hidden(known, run, page))
        return NULL;
    /* Many URLs may redirect to one large page, which may have been read from a file. */
    if (!charge(downloader, span_of(known->fixture.content).length / BYTES_PER_STEP, ""))
        return NULL;
    known->page = page;
    known->next = run->pages;
    run->pages = known;
    return known;
}

/* Every value of the job's headers of this name, with `separator` between them. */
static struct span header_values(const struct run *run, const char *name, char separator) {
    wds_header_list headers = run->downloader->settings->headers;
    struct buffer all = {0};
    for (size_t i = 0; i < headers.count; i++) {
        if (!text_same_word(headers.items[i]->name, name))
            continue;
        for (size_t v = 0; v < headers.items[i]->values.count; v++)
            buffer_format(&all, "%s%c", headers.items[i]->values.items[v], separator);
    }
    return span_of(arena_take(run->arena, &all));
}

/* From the jar, or in a Cookie header of the job. */
static bool sends_cookie(const struct run *run, const char *name, const char *url) {
    struct url parts = url_split(url);
    wds_cookie_list sent =
        cookie_jar_select(run->download.jar, &parts, run->download.now, run->arena);
    for (size_t i = 0; i < sent.count; i++)
        if (strcmp(sent.items[i]->name, name) == 0)
            return true;
    struct span rest = header_values(run, "Cookie", ';');
    struct span pair;
    while (span_split(&rest, ';', &pair))
        if (span_is_exactly(span_trim(span_up_to_any(pair, "=")), name))
            return true;
    return false;
}

static void refuse_without_cookie(struct run *run, const char *name, const char *url) {
    struct arena *arena = run->arena;
    run->last.attempt.http_status_code = 401;
    run->last.attempt.reason_phrase =
        arena_format(arena, "Unauthorized without the cookie \"%s\"", name);
    run->last.given |= ATTEMPT_FIELD(reason_phrase);
    if (!run->downloader->jar)
        note_blocked(run, url,
                     arena_format(arena,
                                  "the page needs the cookie \"%.100s\", and UseCookies is off",
                                  name));
}

/* Sets run->last. A host with no pages at all, which only a redirect leads to, answers 200. */
static bool request(struct run *run, const char *url) {
    struct response *out = &run->last;
    const struct site *site = run->downloader->site;
    *out = (struct response){.page = page_find(site, url, run->arena),
                             .given = ATTEMPT_FIELD(http_status_code)};
    const char *host =
        out->page ? NULL : address_host(run->arena, address_normalise(run->arena, url));
    if (run->arena->failed)
        return FAIL_NO_MEMORY(run->downloader->diag);
    if (!charge(run->downloader, STEPS_OF_REQUEST, url))
        return false;
    if (!out->page) {
        out->attempt.http_status_code = site->has_host(site->context, host) ? 404 : 200;
        return true;
    }

    struct read_page *known = read_page_once(run, out->page);
    if (!known)
        return false;
    const struct fixture *page = &known->fixture;
    if (page->needs_cookie && !sends_cookie(run, page->needs_cookie, url)) {
        refuse_without_cookie(run, page->needs_cookie, url);
        return true;
    }
    out->index = known->requests < page->step_count ? known->requests : page->step_count - 1;
    known->requests++;
    out->attempt = *page->steps[out->index].short_form.items[0];
    out->given = page->steps[out->index].short_form_given[0];
    out->content = page_content(page, out->index);
    out->is_of_overlay = known->is_overlay;
    page_add_type(&out->attempt, &out->given, page_type(page->id, out->content), run->arena);
    return true;
}

/* NULL unless the response is a redirect that can be followed. `url` is in normal form. */
static const char *redirect_target(const wds_download_info *response, const char *url,
                                   struct arena *arena) {
    int32_t code = response->http_status_code;
    const char *location = record_header_value(response->response_headers, "Location");
    bool redirects = (code >= 300 && code <= 303) || code == 307 || code == 308;
    return redirects && location ? address_of_link(arena, url, location, NULL) : NULL;
}

struct origin {
    struct map_link link; /* its key is the URL of its robots.txt */
    struct robots robots;
    int32_t code; /* that robots.txt answered with */
};

static bool is_unreachable(int32_t code) { return code == 0 || code >= 500; }

/* RFC 9309, 2.3.1: a robots.txt that is absent allows all, and one that is unreachable, nothing. */
static bool fetch_robots(struct origin *out, struct downloader *downloader) {
    const char *url = out->link.key;
    struct arena scratch = {0};
    struct cookie_jar no_cookies = {0};
    struct run run = {downloader, &scratch, .download = {.jar = &no_cookies}};
    const struct response *response = &run.last;
    bool ok = true;
    for (int hops = 0; ok && url && hops <= ROBOTS_REDIRECTS; hops++) {
        ok = request(&run, url);
        url = ok ? redirect_target(&response->attempt, url, &scratch) : NULL;
    }
    int32_t code = response->attempt.http_status_code;
    const char *text = is_success_code(code) && response->content ? response->content : "";
    if (is_unreachable(code))
        text = "User-agent: *\nDisallow: /";
    const char *user_agent = header_values(&run, "User-Agent", ' ').start;
    out->code = code;
    out->robots = robots_read(&downloader->arena, span_of(text), user_agent);
    if (ok)
        ok = charge(downloader, STEPS_OF_ROBOTS_BYTE * strnlen(text, MAX_ROBOTS_BYTES), "");
    if (ok && (scratch.failed || downloader->arena.failed))
        ok = FAIL_NO_MEMORY(downloader->diag);
    arena_free(&scratch);
    return ok;
}

/* NULL after an error. */
static const struct origin *origin_of(struct run *run, const char *url) {
    struct downloader *downloader = run->downloader;
    const char *key = address_of_link(run->arena, url, "/robots.txt", NULL);
    struct origin *origin = key ? map_find(&downloader->origins, key) : NULL;
    if (origin)
        return origin;
    origin = key ? map_add_new(&downloader->origins, key, sizeof *origin) : NULL;
    if (!origin) {
        FAIL_NO_MEMORY(downloader->diag);
        return NULL;
    }
    return fetch_robots(origin, downloader) ? origin : NULL;
}

/* Why the origin's robots.txt forbids the URL; NULL if it does not. */
static const char *explain_denial(const struct origin *origin, const char *url,
                                  struct arena *arena) {
    const char *file = origin->link.key;
    const struct robots_line *line =
        robots_forbidding_line(&origin->robots, span_of(url_split(url).path.start), arena);
    struct buffer text = {0};
    if (!line)
        return NULL;
    if (!is_unreachable(origin->code))
        buffer_format(&text, "Line %zu of %s, \"%s\", forbids %s", line->number, file, line->text,
                      url);
    else if (origin->code)
        buffer_format(&text, "%s answered %d, which forbids every URL, also %s", file, origin->code,
                      url);
    else
        buffer_format(&text, "%s gave no response, which forbids every URL, also %s", file, url);
    struct buffer printable = {.failed = text.failed};
    unicode_add_printable(&printable, buffer_text(&text));
    buffer_free(&text);
    return arena_take(arena, &printable);
}

static size_t size_of_headers(wds_header_list headers) {
    enum { OVERHEAD = 16 };
    size_t size = 0;
    for (size_t i = 0; i < headers.count; i++) {
        size += OVERHEAD + strlen(headers.items[i]->name);
        for (size_t v = 0; v < headers.items[i]->values.count; v++)
            size += OVERHEAD + strlen(headers.items[i]->values.items[v]);
    }
    return size;
}

/* Sets what the downloader decides of an attempt, unless the page's response gives it. */
static void describe_request(struct run *run, bool via_proxy, int32_t crawl_delay_sec) {
    const struct job_settings *settings = run->downloader->settings;
    wds_download_info *attempt = &run->last.attempt;
    field_set given = run->last.given;
    if (!(given & ATTEMPT_FIELD(request_headers)))
        attempt->request_headers = settings->headers;
    if (!(given & ATTEMPT_FIELD(via_proxy)))
        attempt->via_proxy = via_proxy;
    if (!(given & ATTEMPT_FIELD(wait_time_sec)))
        attempt->wait_time_sec = run->wait_sec;
    if (!(given & ATTEMPT_FIELD(crawl_delay_sec)))
        attempt->crawl_delay_sec = crawl_delay_sec;
    run->last.given |= ATTEMPT_FIELD(request_headers);
    run->wait_sec = 0;
}

/* That of its Content, or any larger one that it declares. */
static int64_t size_of_body(const struct response *response) {
    const char *header = record_header_value(response->attempt.response_headers, "Content-Length");
    int64_t size = (int64_t)span_of(response->content).length;
    int64_t declared;
    bool is_declared = number_parse_whole(&declared, span_trim(span_of(header)));
    return is_declared && declared > size ? declared : size;
}

/* A response that is too slow or too large becomes none, whose ReasonPhrase says why. */
static void apply_limits(struct run *run, const char *url) {
    const struct job_settings *settings = run->downloader->settings;
    struct arena *arena = run->arena;
    wds_download_info *attempt = &run->last.attempt;
    int64_t size = is_success_code(attempt->http_status_code) ? size_of_body(&run->last) : 0;
    if (attempt->download_time_sec > settings->timeout_sec) {
        attempt->reason_phrase =
            arena_format(arena, "the response takes longer than RequestTimeoutSec, which is %d",
                         settings->timeout_sec);
        attempt->download_time_sec = settings->timeout_sec;
    } else if (size > settings->max_response_kb * INT64_C(1024)) {
        attempt->reason_phrase = arena_format(
            arena, "the response has %" PRId64 " bytes, over MaxResponseSizeKb, which is %d", size,
            settings->max_response_kb);
    } else {
        return;
    }
    attempt->http_status_code = 0;
    attempt->response_headers = (wds_header_list){0};
    run->last.given |= ATTEMPT_FIELD(reason_phrase);
    run->last.given &= ~(ATTEMPT_FIELD(is_success) | ATTEMPT_FIELD(response_headers) |
                         ATTEMPT_FIELD(response_cookies));
    note_blocked(run, url, attempt->reason_phrase);
}

/* Asks for the URL, and adds that attempt to the history. */
static bool make_attempt(struct run *run, const char *url, bool via_proxy,
                         int32_t crawl_delay_sec) {
    struct downloader *downloader = run->downloader;
    struct download *download = &run->download;
    wds_download_info *attempt = arena_alloc(run->arena, sizeof *attempt);
    if (!attempt)
        return FAIL_NO_MEMORY(downloader->diag);
    if (!request(run, url))
        return false;
    apply_limits(run, url);
    describe_request(run, via_proxy, crawl_delay_sec);

    *attempt = run->last.attempt;
    attempt->url = url;
    attempts_work_out_next(download, attempt, run->last.given);
    if (!downloader->jar)
        cookie_jar_free(download->jar);
    run->last.attempt = *attempt;
    download->added_bytes +=
        size_of_headers(attempt->request_headers) + size_of_headers(attempt->response_headers);
    field_list_append(run->arena, &run->attempts, attempt);
    return attempts_check_size(download, downloader->diag) && charge_cookies(downloader, attempt);
}

static bool has_room(const struct run *run) { return run->attempts.count < MAX_ATTEMPTS; }

/* The first gate that reaches the host and has not failed; false if there is none. */
static bool choose_gate(size_t *out, struct run *run, const char *url, const char *host,
                        const char *host_and_port) {
    const struct job_settings *settings = run->downloader->settings;
    bool has_any_gate = false;
    for (*out = 0; *out < settings->proxy_count + settings->may_go_direct; ++*out) {
        bool is_proxy = *out < settings->proxy_count;
        if (is_proxy && !job_settings_proxy_reaches(settings, *out, host, host_and_port))
            continue;
        if (!run->has_gate_failed[*out])
            return true;
        has_any_gate = true;
    }
    if (!has_any_gate)
        note_blocked(run, url,
                     "UseProxy is on, no proxy has this host among its AvailableHosts, and "
                     "SendOvertRequestsOnProxiesFailure is off");
    return false;
}

/* One try, through each gate in turn. Sets *state to how it ended. */
static bool try_once(wds_state *state, struct run *run, const char *url) {
    struct downloader *downloader = run->downloader;
    const struct job_settings *settings = downloader->settings;
    struct arena *arena = run->arena;
    memset(run->has_gate_failed, 0, settings->proxy_count + 1);
    for (int32_t redirects = 0;;) {
        const char *normal = address_normalise(arena, url);
        if (!normal)
            return FAIL_NO_MEMORY(downloader->diag);
        struct url parts = url_split(normal);
        const char *host = span_copy(arena, parts.host);
        const char *host_and_port = span_copy(arena, address_host_and_port(&parts));
        if (arena->failed)
            return FAIL_NO_MEMORY(downloader->diag);
        if (!span_is(url_split(url).host, host)) /* cookies go by the host that is sent */
            url = normal;
        const struct origin *origin = origin_of(run, normal);
        if (!origin || !charge(downloader, origin->robots.rule_count + settings->proxy_count, url))
            return false;
        run->denial = explain_denial(origin, normal, arena);
        if (run->denial) {
            *state = WDS_STATE_ACCESS_DENIED_FOR_ROBOTS;
            return true;
        }
        size_t gate;
        if (!has_room(run) || !choose_gate(&gate, run, url, host, host_and_port)) {
            *state = WDS_STATE_ALL_REQUEST_GATES_EXHAUSTED;
            return true;
        }

        bool via_proxy = gate < settings->proxy_count;
        int32_t delay_sec = job_settings_crawl_delay(settings, host_and_port);
        if (!make_attempt(run, url, via_proxy,
                          delay_sec == NOT_SET ? origin->robots.crawl_delay_sec : delay_sec))
            return false;
        int32_t code = run->last.attempt.http_status_code;
        if (code == 0 || (via_proxy && settings->tries_next_gate[code])) {
            run->has_gate_failed[gate] = true;
            continue;
        }
        url = redirect_target(&run->last.attempt, normal, arena);
        if (!url || redirects == settings->max_redirects || !has_room(run)) {
            *state = WDS_STATE_HANDLED;
            return true;
        }
        redirects++;
    }
}

static bool has_succeeded(const struct run *run, wds_state state) {
    return state == WDS_STATE_HANDLED && run->last.attempt.is_success;
}

static bool try_with_retries(wds_state *state, struct run *run, const char *url) {
    const struct job_settings *settings = run->downloader->settings;
    for (int32_t retries = 0;; retries++) {
        if (!try_once(state, run, url))
            return false;
        bool is_final = has_succeeded(run, *state) || *state == WDS_STATE_ACCESS_DENIED_FOR_ROBOTS;
        bool has_no_gate = run->attempts.count == 0;
        if (is_final || has_no_gate || retries == settings->retries || !has_room(run))
            return true;
        run->wait_sec = settings->retry_delay_ms / 1e3;
    }
}

bool downloader_get(struct downloaded *out, struct downloader *downloader, const char *url,
                    struct arena *arena) {
    struct cookie_jar unkept = {0};
    struct cookie_jar *jar = downloader->jar ? downloader->jar : &unkept;
    struct run run = {downloader, arena, .download = attempts_begin_download(arena, url, jar),
                      .has_gate_failed =
                          arena_array(arena, downloader->settings->proxy_count + 1, sizeof(bool)),
                      .attempts.items = arena_alloc(arena, 0)};
    *out = (struct downloaded){.status.url = url};
    if (!run.has_gate_failed)
        return FAIL_NO_MEMORY(downloader->diag);
    if (!try_with_retries(&out->status.state, &run, url) ||
        !attempts_check_size(&run.download, downloader->diag))
        return false;
    /* The next download's time starts afresh, which must not revive an expired cookie. */
    cookie_jar_drop_expired(jar, run.download.now);
    out->blocked = run.blocked;
    out->denial = run.denial;
    attempts_into_status(&out->status, run.attempts);
    if (has_succeeded(&run, out->status.state)) {
        out->page = run.last.is_of_overlay ? NULL : run.last.page;
        out->response = run.last.index;
        if (!out->page)
            out->content = run.last.page ? run.last.content : PAGE_OF_NO_SITE;
    }
    for (const struct read_page *asked = run.pages; asked; asked = asked->next)
        if (asked->fixture.task_steps)
            out->scripted_page = &asked->fixture;
    return true;
}

bool downloader_take_cookies(struct downloader *downloader, const wds_status *status,
                             struct arena *arena) {
    attempts_take_cookies(downloader->jar, status, arena);
    if (arena->failed)
        return FAIL_NO_MEMORY(downloader->diag);
    for (size_t i = 0; i < record_attempt_count(status); i++)
        if (!charge(downloader, STEPS_OF_REQUEST, "") ||
            !charge_cookies(downloader, record_attempt_at(status, i)))
            return false;
    return true;
}

void downloader_free(struct downloader *downloader) {
    map_free(&downloader->origins, free);
    arena_free(&downloader->arena);
}
