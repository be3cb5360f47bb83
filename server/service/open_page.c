#include "server/service/open_page.h"

#include "contract/records.h"
#include "server/service/report.h"
#include "server/state/entry.h"
#include "server/stated_limits.h"
#include "server/web/address.h"
#include "server/web/page.h"
#include "server/web/parse/parsers.h"

#include <stdio.h>

static void refuse_made_up_page(const struct open_page *page) {
    const struct call *call = page->call;
    const char *url = page->status->result ? page->status->result->url : page->status->url;
    const char *normal = address_normalise(call->arena, url);
    const char *host = normal ? address_host(call->arena, normal) : NULL;
    const char *near =
        host ? tenant_nearest_host(state_of(call), service_view_tenant(call), host) : NULL;
    char message[DIAGNOSTIC_SIZE];
    if (!host)
        snprintf(message, sizeof message,
                 "there is no such site: \"%.200s\" is not an absolute http or https URL", url);
    else if (!near)
        snprintf(message, sizeof message,
                 "there is no such site: the host %.200s has no pages; give it some with --site or "
                 "a Page fixture",
                 host);
    else if (strcmp(near, host) != 0)
        snprintf(message, sizeof message,
                 "there is no such site: the host %.200s has no pages; did you mean %.200s?", host,
                 near);
    else
        snprintf(message, sizeof message,
                 "the host %.200s had no pages when this task was made; start the job FromScratch",
                 host);
    FAIL_AS(call->diag, CAUSE_UNPROCESSABLE, "%s", message);
    if (page->asked_task)
        service_log_finding(call, (struct finding){.rule = RULE_NO_SUCH_SITE,
                                                   .task = page->asked_task,
                                                   .message = message});
}

const char *open_page_text(struct open_page *page) {
    const struct call *call = page->call;
    if (page->text || !entry_read_content(&page->text, page->place, call->arena, call->diag))
        return page->text;
    if (!page->text)
        FAIL_AS(
            call->diag, CAUSE_UNPROCESSABLE,
            "there is no page to read for %.300s: its fixture has no Content, or its file is not "
            "text or is over the limit of %zu MiB",
            page->status->url, MAX_PAGE_BYTES / MIB);
    if (page->text && strcmp(page->text, PAGE_OF_NO_SITE) == 0) {
        refuse_made_up_page(page);
        page->text = NULL;
    }
    return page->text;
}

static struct dom *parse(const struct open_page *page) {
    const wds_download_info *result = page->status->result;
    const char *type =
        result ? record_header_value(result->response_headers, "Content-Type") : NULL;
    return parsers_parse(page->call->service->parsers, span_of(page->text),
                         page_is_xml(type, page->text), page->call->diag);
}

const struct dom *open_page_dom(struct open_page *page) {
    if (page->dom)
        return page->dom;
    struct cache *cache = &state_of(page->call)->parsed_pages;
    struct cache_list *list = &page->place.entry->parsed_pages;
    struct cache_key key = {.step = (unsigned)page->place.step};
    page->cached = cache_find(cache, list, key);
    if (page->cached) {
        page->dom = cache_value(page->cached);
    } else if (open_page_text(page)) {
        page->dom = parse(page);
        if (page->dom)
            page->cached = cache_add(cache, list, key, page->dom, page->dom->size);
    }
    return page->dom;
}

void open_page_close(struct open_page *page) {
    if (page->cached)
        cache_release(page->cached);
    else
        dom_free(page->dom);
}
