/* Pages and selectors. tests/peers/test_selectors.py compares many more with a browser. */
#include "tests/support/testing.h"

#include "server/stated_limits.h"
#include "server/web/parse/parsers.h"
#include "server/web/select/cursor.h"
#include "server/web/select/search.h"
#include "server/web/select/selector.h"
#include "util/threads/thread.h"

static struct buffer page, outcome;

static struct parsers *parsers;

static int set_up(void **state) {
    static const atomic_bool is_stopping;
    parsers = parsers_new(&is_stopping);
    return 0;
}

static int tear_down(void **state) {
    parsers_free(parsers);
    buffer_free(&page);
    buffer_free(&outcome);
    return 0;
}

static void repeat(struct buffer *out, const char *text, size_t times) {
    for (size_t i = 0; i < times; i++)
        buffer_add(out, text);
}

/* The page `before`, then `unit` so many times, then `after`. */
static const char *page_of(const char *before, const char *unit, size_t times, const char *after) {
    page.size = 0;
    buffer_add(&page, before);
    repeat(&page, unit, times);
    buffer_add(&page, after);
    return buffer_text(&page);
}

/* The values with "|" between them; or "400: ..." or "422: ..." for an error. A page that starts
 * with "<?xml" after any space is XML. */
static const char *scrape_at_cost(const char *text, const char *selector_text,
                                  const char *attribute, struct selector_cost *cost) {
    struct diagnostics diag = {0};
    struct arena arena = {0};
    wds_string_list values = {0};
    bool is_xml = span_starts_with(span_trim(span_skip_bom(span_of(text))), "<?xml");
    struct selector *selector = selector_compile(selector_text, &diag);
    struct dom *dom = selector ? parsers_parse(parsers, span_of(text), is_xml, &diag) : NULL;
    outcome.size = 0;
    if (dom && selector_select(&values, selector, dom, attribute, cost, &arena, &diag)) {
        assert_non_null(values.items);
        for (size_t i = 0; i < values.count; i++) {
            buffer_add(&outcome, i ? "|" : "");
            buffer_add(&outcome, values.items[i]);
        }
    } else {
        assert_int_equal(diag.count, 1);
        assert_true(diag.cause == CAUSE_INPUT || diag.cause == CAUSE_UNPROCESSABLE);
        buffer_format(&outcome, "%d: %s", diag.cause == CAUSE_INPUT ? 400 : 422, diag.first);
    }
    arena_free(&arena);
    dom_free(dom);
    selector_free(selector);
    return buffer_text(&outcome);
}

static const char *scrape(const char *text, const char *selector, const char *attribute) {
    return scrape_at_cost(text, selector, attribute, &(struct selector_cost){0});
}

#define assert_scrapes(text, selector, expected)                                                   \
    assert_string_equal(scrape(text, selector, NULL), expected)

static void assert_refused(const char *text, const char *selector, const char *cause) {
    const char *result = scrape(text, selector, NULL);
    assert_contains(result, "422: ");
    assert_contains(result, cause);
}

#define XML "<?xml version='1.0'?>"

static void test_values_are_trimmed_text_or_an_attribute_as_written(void **state) {
    const char *text = "<a HREF=' x '> one <b>1</b>\n</a><a>two</a><!-- c --><svg viewBox=v>";
    assert_scrapes(text, " CSS :a", "one 1|two");
    assert_scrapes(text, "css: b, a, a[href]", "one 1|1|two");
    assert_scrapes(text, "css: i", "");
    assert_string_equal(scrape(text, "css: a", "Href"), " x ");
    assert_string_equal(scrape(text, "css: svg", "viewBox"), "v");
    assert_string_equal(scrape(text, "XPath://@href | //a/text() | //comment()", "id"),
                        " x |one||two|c");
    assert_string_equal(scrape(text, "xpath: count(//a) = 2", "id"), "true");
    assert_scrapes("", "xpath: name(/*)", "html");
}

static void test_css(void **state) {
    const char *text = "<!DOCTYPE html><ul lang=en-GB><li class='a b'>1<li id=é>2<!-- c --><li "
                       "type=Disc title=Ab>3</ul><p>4</p><p></p><a href>5</a>";
    static const char *const cases[][2] = {
        {"css: UL > .b + *", "2"},
        {"css: .a ~ li", "2|3"},
        {"css: .A", ""},
        {"css: #\\e9", "2"},
        {"css: [type=disc]", "3"},
        {"css: [title=ab]", ""},
        {"css: [title$='B' i]", "3"},
        {"css: li:nth-last-child(-n + 2)", "2|3"},
        {"css: body > :only-of-type", "123|5"},
        {"css: li:not(ul > :first-child, #é)", "3"},
        {"css: :has(> #é + li), :where(p):has(+ :empty)", "123|4"},
        {"css: li:lang(en):nth-child(odd), :link", "1|3|5"},
        {"css: a:hover, p::before", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_scrapes(text, cases[i][0], cases[i][1]);
    assert_scrapes("<a>1</a> <!-- c --><b>2</b><b>3</b>", "css: a + b", "2");
    assert_scrapes("<p class=a>quirks", "css: .A", "quirks");
    const char *form = "<select><option disabled>1<option>2</select>"
                       "<fieldset disabled><legend><button>3</button></legend><button>4</button>";
    assert_scrapes(form, "css: :checked, button:disabled", "2|4");
}

static void test_xpath(void **state) {
    const char *text = "<ul><li id=x>1<li>2</ul><ul><li>3<li> é  4 </ul><svg>5</svg>";
    static const char *const cases[][2] = {
        {"xpath: //LI[1]", "1|3"},
        {"xpath: (//li)[last()]/preceding::li[2]", "2"},
        {"xpath: //li[. > 1]/.. | id('x')", "12|1|3 é  4"},
        {"xpath: //ul[2]/li/preceding::ul", "12"},
        {"xpath: //svg", ""},
        {"xpath: //*[name() = 'svg']", "5"},
        {"xpath: substring(normalize-space((//li)[4]), 1, 2)", "é "},
        {"xpath: translate('größe', 'öße', 'os')", "gros"},
        {"xpath: sum(//ul[1]/li) div -2", "-1.5"},
        {"xpath: concat(1 div 0, 0 div 0, -0, round(-2.5))", "InfinityNaN0-2"},
        {"xpath: 1 div 8000000", "0.000000125"},
        {"xpath: 1500000000000 * 1000000000", "1500000000000000000000"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_scrapes(text, cases[i][0], cases[i][1]);
}

static void test_html_is_read_as_a_browser_reads_it(void **state) {
    assert_scrapes("<table><td>1", "xpath: //table/tbody/tr/td", "1");
    assert_scrapes("<template><p>1</template>", "css: p", "");
    assert_scrapes("<form>1</form>2", "css: form", "1");
    assert_scrapes("<x-a><X-b/>1</x-A>2", "css: x-a, x-b", "1|1");
    assert_scrapes("<svg>1</svg\n>2", "css: svg", "1");
    assert_scrapes("<p a a b>1", "css: [b]", "1");
    assert_scrapes("<script>a ]]> </form></script>", "css: script", "a ]]> </form>");
    assert_scrapes("<p>1</x-y>2", "xpath: //p/node()", "12");
    assert_scrapes("<!DOCTYPE HTML PUBLIC '-//W3C//DTD HTML 3.2 Final//EN'><p>1<table><td>2",
                   "css: p", "12");
}

static void test_unknown_elements_are_closed_by_their_own_end_tags(void **state) {
    assert_scrapes("<x-a><x-b><x-c/>1</x-b>2</x-stray>3</x-a>4", "css: x-a, x-b, x-c", "123|1|1");
    assert_scrapes("<x-a><x-b/>1</x-a><nextid>2</nextid>", "css: x-b, nextid", "1|2");
    assert_scrapes("<x-a><x-b/></x-a><svg><x-b>1</x-b>2</svg>", "css: svg x-b", "1");
    const char *icons = page_of("<x-list>", "<x-card><x-icon/>1</x-card>", 3000, "</x-list>2");
    assert_scrapes(icons, "xpath: count(/html/body/x-list/x-card/x-icon)", "3000");
    page_of("<x-bar>", "", 0, "");
    for (int kind = 0; kind < 100; kind++)
        buffer_format(&page, "<x-icon%d/>", kind);
    buffer_add(&page, "</x-bar><h1>1");
    assert_scrapes(buffer_text(&page), "css: body > h1", "1");
}

static void test_a_reference_past_the_last_character_is_replaced(void **state) {
    assert_scrapes("<h1>a&#xD83DDE00;b</h1>", "css: h1", "a\uFFFDb");
    assert_scrapes("<h1 title='&#xFFFFFFFF;'>a</h1><h1>b</h1>", "css: h1", "a|b");
    assert_scrapes("<p a=&#4294967361x>", "xpath: //@a", "\uFFFDx");
    assert_scrapes("<svg><style>&#xFFFFFFFF;</style>1", "css: svg", "\uFFFD1");
    assert_scrapes("<title>&#X100000041;</title>", "css: title", "\uFFFD");
    assert_scrapes("<p>&#x10FFFF;&#00000000000065;&#x;&#", "css: p", "\U0010FFFFA&#x;&#");
}

static void test_what_is_not_markup_stays_as_it_is_written(void **state) {
    static const char *const places[][2] = {
        {"<script>", "</script>"}, {"<script><!--<script></script>", "--></script>"},
        {"<style>", "</style>"},   {"<svg><![CDATA[>", "]]></svg>"},
        {"<!-- > ", "-->"},        {"<plaintext>", ""}};
    const char *text = "</form></a ><x-b>&#xFFFFFFFF;";
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        page_of("<x-a><x-b/></x-a>", places[i][0], 1, text);
        buffer_add(&page, places[i][1]);
        assert_contains(scrape(buffer_text(&page), "xpath: //text() | //comment()", NULL), text);
    }
    assert_scrapes("<p a=\"1>\" b=c</x-y>>d", "xpath: //@b", "c</x-y");
    assert_scrapes("<p a='></form>'><textarea></form></textarea>", "xpath: //@a | //textarea",
                   "></form>|</form>");
    assert_scrapes("<form><!><!--a--></form>", "xpath: //comment()", "|a");
    assert_scrapes("<svg><title/><style/></svg><form>1</form>2", "css: form", "1");
    assert_scrapes("<svg><title>0</svg><form>1</form>2", "css: form", "1");
    assert_scrapes("<div><svg></div><textarea/></form></textarea>", "css: textarea", "</form>");
    assert_scrapes("<svg><p><title></form></title>", "css: title", "</form>");
    assert_scrapes("<a><svg></a><script>&#99999999;</script>", "css: script", "&#99999999;");
}

static void test_a_page_on_which_gumbo_aborts_is_refused(void **state) {
    assert_refused("<table><math><mi><![CDATA[1]]>2", "css: mi",
                   "failed on this page, with signal 6");
    assert_scrapes("<table><td><svg><title><![CDATA[1]]>2", "css: title", "12");
}

/* As if a parser had gone wild. Under a sanitizer this also shows that a dom which passes is safe.
 */
static void test_a_damaged_dom_is_refused_or_harmless(void **state) {
    struct diagnostics diag = {0};
    const char *text = "<base href=a><ul id=b><li>1<!--c--><li class=d lang=e>2</ul><p>3";
    struct dom *dom = parsers_parse(parsers, span_of(text), false, &diag);
    struct selector *selectors[] = {
        selector_compile("css: :has(+ *), :nth-last-of-type(1) ~ :lang(e), .d:checked", &diag),
        selector_compile("xpath: //node()[name()]/preceding::node() | //@*/ancestor::*", &diag)};
    unsigned char *bytes = (unsigned char *)dom->nodes;
    size_t size = dom->count * sizeof(struct dom_node), refused = 0;
    for (size_t bit = 0; bit < size * 8; bit++) {
        struct arena arena = {0};
        bytes[bit / 8] ^= 1 << bit % 8;
        bool is_sound = dom_finish(dom);
        refused += !is_sound;
        for (size_t i = 0; is_sound && i < COUNT_OF(selectors); i++)
            assert_true(selector_select(&(wds_string_list){0}, selectors[i], dom, NULL,
                                        &(struct selector_cost){0}, &arena, &diag));
        bytes[bit / 8] ^= 1 << bit % 8;
        arena_free(&arena);
    }
    assert_between(refused, size * 8 * 85 / 100, size * 8 - 1);
    selector_free(selectors[0]);
    selector_free(selectors[1]);
    dom_free(dom);
}

static void test_the_base_and_the_size(void **state) {
    struct diagnostics diag = {0};
    const char *text = page_of("<base target=t><base href=' /a'><base href=b>", "text ", 1000, "");
    struct dom *dom = parsers_parse(parsers, span_of(text), false, &diag);
    assert_string_equal(dom->base, " /a");
    assert_between(dom->size, 5000, 7000);
    dom_free(dom);
    dom = parsers_parse(parsers, span_of("<base href='a'/>"), true, &diag);
    assert_null(dom->base);
    dom_free(dom);
}

static void test_xml(void **state) {
    const char *text = "\xEF\xBB\xBF\n <?xml version='1.0' encoding='latin1'?><set xmlns='urn:s' "
                       "xmlns:i='urn:i'><loc>é<![CDATA[<]]></loc><i:loc Id='1'>2</i:loc></set>";
    assert_scrapes(text, "css: loc", "é<|2");
    assert_scrapes(text, "css: LOC, [id]", "");
    assert_scrapes(text, "xpath: //loc", "");
    assert_scrapes(text, "xpath: //*[local-name() = 'loc']", "é<|2");
    assert_scrapes(text, "xpath: //i:loc | //@*", "2|1");
    assert_refused("\n" XML "\n<a>\n</b>", "css: a", "line 4: mismatched tag");
    assert_refused(XML "<b:a/>", "css: a", "line 1: a prefix is not declared");
}

static void test_xml_uses_no_dtd(void **state) {
    assert_scrapes(XML "<!DOCTYPE a SYSTEM 'a.dtd' [<!ATTLIST a b CDATA 'c'>]><a>&nbsp;</a>",
                   "xpath: //a | //@b", "&nbsp;");
    assert_refused(XML "<!DOCTYPE a [<!ENTITY e 'f'>]><a b='&e;'/>", "css: a", "never expanded");
}

static void test_a_bad_selector_is_told_its_place_and_cause(void **state) {
    static const char *const cases[][2] = {
        {"a:hover", "1: it must start with \"css:\" or \"xpath:\""},
        {"css: ", "6: expected a selector, but the selector ends"},
        {"css: é >> b", "9: expected a selector, but found '>'"},
        {"css: a,", "8: expected a selector"},
        {"css: a)", "7: expected a combinator"},
        {"css: #1", "7: expected an id"},
        {"css: a[b", "7: this '[' is never closed"},
        {"css: a[b='c]", "10: this string is never closed"},
        {"css: a[b!=c]", "9: != is not CSS"},
        {"css: :not(a", "10: this '(' is never closed"},
        {"css: a:contains(b)", "7: :contains is not CSS; to match by text"},
        {"css: a::text", "7: ::text is not CSS"},
        {"css: a:odder", "7: :odder is not a known"},
        {"css: :nth-child(2n+)", "20: expected a whole number"},
        {"css: :has(:has(a))", "11: :has cannot stand within :has"},
        {"css: a::after b", "15: nothing may follow"},
        {"css: m|a", "6: a namespace prefix"},
        {"css: \xFF", "6: it is not UTF-8"},
        {"xpath: //", "10: expected a name"},
        {"xpath: //a[1", "11: this '[' is never closed"},
        {"xpath: //a[@b='c]", "15: this string is never closed"},
        {"xpath: //a b", "12: expected an operator"},
        {"xpath: //z[ends-with(., 'a')]", "12: ends-with() is not a function"},
        {"xpath: contains(.)", "8: contains() is given too few"},
        {"xpath: count(1)", "14: this must give nodes"},
        {"xpath: //a | 1", "14: this must give nodes"},
        {"xpath: //z[$v]", "12: there are no variables"},
        {"xpath: up::a", "8: up is not an axis"},
        {"xpath: //z/m:a/n:b", "12: the page does not declare the prefix m"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char expected[200];
        snprintf(expected, sizeof expected, "400: bad selector at character %s", cases[i][1]);
        assert_contains(scrape("<a>", cases[i][0], NULL), expected);
    }
}

static void test_the_limits_on_a_selector(void **state) {
    assert_scrapes("<a>1", page_of("css: a", " ", MAX_SELECTOR_BYTES - 6, ""), "1");
    assert_contains(scrape("", page_of("css: a", " ", MAX_SELECTOR_BYTES - 5, ""), NULL),
                    "longer than the limit of 16384 bytes");
    assert_contains(scrape("", page_of("css: ", ":not(", MAX_SELECTOR_DEPTH + 1, ""), NULL),
                    "deeper than the limit of 32 levels");
    assert_contains(scrape("", page_of("xpath: ", "(", MAX_SELECTOR_DEPTH + 1, ""), NULL),
                    "deeper than the limit of 32 levels");
}

static void *go_as_deep_as_allowed(void *context) {
    struct buffer selector = {0};
    buffer_add(&selector, "xpath: ");
    repeat(&selector, "0 or 1 and 1 = 1 < 1 + 1 * --z | self::node()[", MAX_SELECTOR_DEPTH);
    buffer_add(&selector, "1");
    repeat(&selector, "]", MAX_SELECTOR_DEPTH);
    /* <html> and <body> are two more levels. */
    scrape(page_of("", "<div>", MAX_PAGE_DEPTH - 2, "1"), buffer_text(&selector), NULL);
    buffer_free(&selector);
    return NULL;
}

static void test_the_deepest_page_and_selector_fit_a_workers_stack(void **state) {
    pthread_t thread;
    assert_true(thread_start(&thread, go_as_deep_as_allowed, NULL, &(struct diagnostics){0}));
    pthread_join(thread, NULL);
    assert_string_equal(buffer_text(&outcome), "true");
}

static const char *page_with_attributes(const char *before, int count) {
    page_of(before, "", 0, "<a");
    for (int i = 0; i < count; i++)
        buffer_format(&page, " a%d=''", i);
    buffer_add(&page, ">1</a>");
    return buffer_text(&page);
}

static void test_the_limits_on_the_shape_of_a_page(void **state) {
    assert_refused(page_of("", " ", MAX_PAGE_BYTES + 1, ""), "css: a", "limit of 12 MiB");
    assert_refused(page_of("", "<div>", MAX_PAGE_DEPTH - 1, ""), "css: a", "limit of 1024 levels");
    assert_refused(page_of("", "<div>", 200000, ""), "css: a", "limit of 1024 levels");
    assert_refused(page_of(XML, "<a>", 200000, ""), "css: a", "limit of 1024 levels");
    assert_refused(page_of(XML "<a>", "<b/>1", MAX_PAGE_NODES / 2, "</a>"), "css: a",
                   "limit of 3000000 nodes");
    const char *const starts[] = {"", XML};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        assert_scrapes(page_with_attributes(starts[i], MAX_ELEMENT_ATTRIBUTES), "css: a", "1");
        assert_refused(page_with_attributes(starts[i], MAX_ELEMENT_ATTRIBUTES + 1), "css: a",
                       "limit of 1024 attributes");
        assert_refused(page_with_attributes(starts[i], 200000), "css: a",
                       "limit of 1024 attributes");
    }
}

/* Each paragraph gets a copy of the <b> that the first one left open. */
static void test_the_limits_on_what_bad_nesting_repeats(void **state) {
    page_of("<p><b a=", "x", 4 * MIB, ">");
    repeat(&page, "<p>1", 20);
    assert_refused(buffer_text(&page), "css: a", "limit of 64 MiB");
    repeat(&page, "<p>1", 200);
    assert_refused(buffer_text(&page), "css: a", "limit of 512 MiB of memory");
}

static void test_the_limit_on_the_time_to_parse(void **state) {
    const char *sanitizers = getenv("SANITIZE");
    if (sanitizers && *sanitizers)
        skip(); /* there the limit is ten times as long */
    /* Each end tag is sought among all the open elements. */
    assert_refused(page_of("", "<span></h1>", 200000, ""), "css: a", "limit of 1000 ms");
}

static void test_the_selectors_of_a_request_share_its_limits(void **state) {
    const char *text = page_of("", "<p>12", 100, "");
    const char *const selectors[] = {"css: p", "xpath: //p"};
    for (size_t i = 0; i < COUNT_OF(selectors); i++) {
        struct selector_cost once = {0};
        scrape_at_cost(text, selectors[i], NULL, &once);
        struct selector_cost costs[] = {{.steps = MAX_SELECTOR_STEPS - once.steps},
                                        {.values = MAX_RESULT_VALUES - 100},
                                        {.bytes = MAX_RESULT_BYTES - 200}};
        const char *const causes[] = {"300000000 steps", "2000000 values", "32 MiB"};
        for (size_t j = 0; j < COUNT_OF(costs); j++) {
            assert_contains(scrape_at_cost(text, selectors[i], NULL, &costs[j]), "12|12");
            assert_contains(scrape_at_cost(text, selectors[i], NULL, &costs[j]), causes[j]);
        }
    }
}

static void test_nested_text_and_nested_paths_are_counted(void **state) {
    page_of("", "<div>", 500, "");
    repeat(&page, "x", 100000);
    assert_refused(buffer_text(&page), "css: div", "limit of 32 MiB");
    struct selector_cost cost = {.steps = MAX_SELECTOR_STEPS - 1000000};
    assert_contains(scrape_at_cost(buffer_text(&page), "xpath: //*[//*[//*[. = 1]]]", NULL, &cost),
                    "422: selecting on this page takes more than the limit");
}

static void test_long_lists_cost_in_proportion(void **state) {
    static const char *const selectors[] = {
        "css: li:nth-child(50000)",
        "css: li ~ li:nth-last-of-type(1)",
        "css: li:not(:has(~ li))",
        "xpath: (//li/following-sibling::li[1])[last()]",
        "xpath: (//li/preceding::li | //li/../li)[last()]",
        "xpath: //li[not(following-sibling::li)]",
    };
    const char *text = page_of("<ul>", "<li>1", 49999, "<li>2");
    for (size_t i = 0; i < COUNT_OF(selectors); i++) {
        struct selector_cost cost = {0};
        assert_string_equal(scrape_at_cost(text, selectors[i], NULL, &cost), "2");
        assert_between(cost.steps, 50000, 50000 * 200);
    }
}

struct reading {
    const struct dom *dom;
    const struct selector *selector;
    size_t count;
};

static void *count_matches(void *context) {
    struct reading *reading = context;
    struct arena arena = {0};
    wds_string_list values = {0};
    selector_select(&values, reading->selector, reading->dom, NULL, &(struct selector_cost){0},
                    &arena, &(struct diagnostics){0});
    reading->count = values.count;
    arena_free(&arena);
    return NULL;
}

static void test_threads_share_a_page_and_a_selector(void **state) {
    struct diagnostics diag = {0};
    struct dom *dom =
        parsers_parse(parsers, span_of(page_of("", "<p><b>1</b>", 2000, "")), false, &diag);
    struct selector *selectors[] = {selector_compile("css: p:nth-child(n) b", &diag),
                                    selector_compile("xpath: //b[. = 1]/..", &diag)};
    struct reading readings[4];
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        readings[i] = (struct reading){dom, selectors[i % 2]};
        assert_true(thread_start(&threads[i], count_matches, &readings[i], &diag));
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(readings[i].count, 2000);
    }
    selector_free(selectors[0]);
    selector_free(selectors[1]);
    dom_free(dom);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_values_are_trimmed_text_or_an_attribute_as_written),
        cmocka_unit_test(test_css),
        cmocka_unit_test(test_xpath),
        cmocka_unit_test(test_html_is_read_as_a_browser_reads_it),
        cmocka_unit_test(test_unknown_elements_are_closed_by_their_own_end_tags),
        cmocka_unit_test(test_a_reference_past_the_last_character_is_replaced),
        cmocka_unit_test(test_what_is_not_markup_stays_as_it_is_written),
        cmocka_unit_test(test_a_page_on_which_gumbo_aborts_is_refused),
        cmocka_unit_test(test_a_damaged_dom_is_refused_or_harmless),
        cmocka_unit_test(test_the_base_and_the_size),
        cmocka_unit_test(test_xml),
        cmocka_unit_test(test_xml_uses_no_dtd),
        cmocka_unit_test(test_a_bad_selector_is_told_its_place_and_cause),
        cmocka_unit_test(test_the_limits_on_a_selector),
        cmocka_unit_test(test_the_deepest_page_and_selector_fit_a_workers_stack),
        cmocka_unit_test(test_the_limits_on_the_shape_of_a_page),
        cmocka_unit_test(test_the_limits_on_what_bad_nesting_repeats),
        cmocka_unit_test(test_the_limit_on_the_time_to_parse),
        cmocka_unit_test(test_the_selectors_of_a_request_share_its_limits),
        cmocka_unit_test(test_nested_text_and_nested_paths_are_counted),
        cmocka_unit_test(test_long_lists_cost_in_proportion),
        cmocka_unit_test(test_threads_share_a_page_and_a_selector),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
