#include "server/web/select/dom.h"

#include "server/stated_limits.h"
#include "server/web/select/readers.h"

#include <stdlib.h>

static const char *find_base(const struct dom *dom) {
    for (node_id id = 1; id < dom->count; id++) {
        if (!tree_is_html(dom, id, "base"))
            continue;
        struct span href = tree_attribute(dom, id, "href");
        if (href.start)
            return href.start;
    }
    return NULL;
}

struct dom *dom_parse(struct span text, bool is_xml, struct diagnostics *diag) {
    if (text.length > MAX_PAGE_BYTES) {
        FAIL_AS(diag, CAUSE_UNPROCESSABLE, "the page is larger than the limit of %zu MiB",
                MAX_PAGE_BYTES / MIB);
        return NULL;
    }
    text = text.start ? span_skip_bom(text) : span_of("");
    struct builder builder;
    builder_start(&builder, diag);
    if (is_xml)
        xml_read_page(&builder, text);
    else
        html_read_page(&builder, text);
    struct dom *dom = builder_finish(&builder);
    if (!dom)
        return NULL;
    dom->is_xml = is_xml;
    dom->base = find_base(dom);
    return dom;
}

size_t dom_size(const struct dom *dom) { return dom->size; }

const char *dom_base(const struct dom *dom) { return dom->base; }

void dom_free(struct dom *dom) { free(dom); }
