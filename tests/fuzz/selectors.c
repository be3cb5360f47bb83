/* Selectors and pages. The input's first line is a selector, and the rest, if any, a page. */
#include "tests/fuzz/fuzz.h"

#include "server/web/parse/builder.h"
#include "server/web/parse/parsers.h"
#include "server/web/select/search.h"
#include "server/web/select/selector.h"

#include <stdlib.h>

enum { STEPS_FOR_ONE_INPUT = 100000 };

/* It is both HTML and XML. */
static const char sample[] =
    "<html lang='en' xmlns:m='urn:m'><ul id='x'><li class='a b'>1</li><!-- c --><li id='1'>é<b>2"
    "</b></li><li/></ul><m:p m:q='r'>3</m:p><svg><a href='u'/></svg><form><fieldset disabled=''>"
    "<input type='radio' name='r' checked=''/><select><option>o</option></select></fieldset></form>"
    "</html>";

/* The fuzzer sees no coverage in a parser's process, so a page that is safe is read again here. */
static void parse_again(const struct dom *dom, struct span page) {
    static struct builder builder;
    if (!builder.scratch.start)
        assert(builder_init(&builder, 512 * MIB));
    builder_begin_page(&builder, 0);
    builder_run(&builder, dom->is_xml ? xml_read_page : html_read_page, span_skip_bom(page));
    assert(builder.result.outcome == PARSE_DONE);
    assert(builder.nodes.size == dom->count * sizeof(struct dom_node));
    assert(memcmp(builder.nodes.start, dom->nodes, builder.nodes.size) == 0);
}

/* Gumbo may fail an assertion. Any other crash, and an unsound dom, is a fault of ours. */
static struct dom *parse(struct span page, bool is_xml, struct diagnostics *diag) {
    static const atomic_bool is_stopping;
    static struct parsers *parsers;
    if (!parsers)
        parsers = parsers_new(&is_stopping);
    struct dom *dom = parsers_parse(parsers, page, is_xml, diag);
    if (dom)
        parse_again(dom, page);
    else
        assert(!strstr(diag->first, "parser failed") || strstr(diag->first, "signal 6"));
    return dom;
}

static void select_on(const struct selector *selector, struct span page, bool is_xml) {
    struct diagnostics diag = {0};
    struct arena arena = {0};
    struct selector_cost cost = {.steps = MAX_SELECTOR_STEPS - STEPS_FOR_ONE_INPUT};
    wds_string_list values;
    struct dom *dom = parse(page, is_xml, &diag);
    bool ok = dom && selector_select(&values, selector, dom, NULL, &cost, &arena, &diag) &&
              selector_select(&values, selector, dom, "ID", &cost, &arena, &diag);
    assert(diag.count == (ok ? 0 : 1));
    assert(!ok || values.items);
    arena_free(&arena);
    dom_free(dom);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct span input = {(const char *)data, size};
    const char *end = memchr(data, '\n', size);
    size_t length = end ? (size_t)(end - input.start) : size;
    struct span page = end ? span_from(input, length + 1) : span_of(sample);
    char *text = strndup(input.start, length);
    struct diagnostics diag = {0};
    struct selector *selector = selector_compile(text, &diag);
    if (selector) {
        select_on(selector, page, false);
        select_on(selector, page, true);
    } else {
        assert(diag.count == 1 && strstr(diag.first, "at character "));
    }
    selector_free(selector);
    free(text);
    return 0;
}
