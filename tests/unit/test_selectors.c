/* Pages and selectors. Most cases are in tests/cases. */
#include "tests/support/cases.h"

#include "server/stated_limits.h"
#include "server/web/parse/parsers.h"
#include "server/web/select/cursor.h"
#include "server/web/select/search.h"
#include "server/web/select/selector.h"
#include "util/threads/workers.h"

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

/* The values with "|" between them, or "(none)"; or "400 at N: ..." or "422: ..." for an error. A
 * page that starts with "<?xml" after any space is XML. */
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
        buffer_add(&outcome, values.count ? "" : "(none)");
        for (size_t i = 0; i < values.count; i++) {
            buffer_add(&outcome, i ? "|" : "");
            buffer_add(&outcome, values.items[i]);
        }
    } else {
        assert_int_equal(diag.count, 1);
        const char *lead = "bad selector at character ";
        bool is_bad_selector = span_starts_with(span_of(diag.first), lead);
        assert_int_equal(diag.cause, is_bad_selector ? CAUSE_INPUT : CAUSE_UNPROCESSABLE);
        if (is_bad_selector)
            buffer_format(&outcome, "400 at %s", diag.first + strlen(lead));
        else
            buffer_format(&outcome, "422: %s", diag.first);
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

static void select_on_page(const struct test_case *test) {
    fputs(scrape(test->first, test->second, *test->option ? test->option : NULL), test->out);
}

static const struct case_kind kinds[] = {
    {"select", select_on_page}, {"select_unlike_chromium", select_on_page}, {0}};

static void test_css(void **state) { run_cases("css.txt", kinds); }

static void test_xpath(void **state) { run_cases("xpath.txt", kinds); }

static void test_pages(void **state) { run_cases("html_and_xml.txt", kinds); }

static void test_errors(void **state) { run_cases("selector_errors.txt", kinds); }

/* Checks one case for each of the words, which stands for each %1$s in the page and the selector.
 */
static void check_each(const char *words, const char *page_form, const char *selector_form,
                       const char *expected_part) {
    struct span rest = span_of(words), word;
    while (span_split(&rest, ',', &word)) {
        char name[100], text[200], selector[200];
        snprintf(name, sizeof name, "%.*s", SPAN_ARGS(word));
        snprintf(text, sizeof text, page_form, name);
        snprintf(selector, sizeof selector, selector_form, name);
        if (!strstr(scrape(text, selector, NULL), expected_part))
            fail_msg("%s on %s gave %s", selector, text, buffer_text(&outcome));
    }
}

static void test_the_names_that_css_knows(void **state) {
    check_each("active,focus,focus-visible,focus-within,hover,target,visited,after,before,"
               "first-letter,first-line,:after,:backdrop,:cue,:file-selector-button,:marker,"
               ":placeholder,:selection",
               "<a href>", "css: a:%1$s", "(none)");
    check_each("marker", "", "css: a:%1$s", "is not a known");
    check_each("eq,even,first,gt,last,lt,nth,odd", "", "css: a:%1$s", "use :nth-child()");
    check_each("button,checkbox,file,header,image,input,password,radio,reset,submit", "",
               "css: a:%1$s", "use the element's name");
    /* "Case-sensitivity of selectors" in the HTML standard. */
    check_each(
        "accept,accept-charset,align,alink,axis,bgcolor,charset,checked,clear,codetype,color,"
        "compact,declare,defer,dir,direction,disabled,enctype,face,frame,hreflang,http-equiv,"
        "lang,language,link,media,method,multiple,nohref,noresize,noshade,nowrap,readonly,"
        "rel,rev,rules,scope,scrolling,selected,shape,target,text,type,valign,valuetype,vlink",
        "<p %1$s=A>found", "css: [%1$s=a]", "found");
}

static void test_how_many_arguments_each_function_of_xpath_takes(void **state) {
    static const struct {
        const char *names;
        size_t fewest, most;
    } functions[] = {
        {"last,position,true,false", 0, 0},
        {"local-name,name,namespace-uri,string,string-length,normalize-space,number", 0, 1},
        {"count,id,boolean,not,lang,sum,floor,ceiling,round", 1, 1},
        {"starts-with,contains,substring-before,substring-after", 2, 2},
        {"substring", 2, 3},
        {"translate", 3, 3},
        {"concat", 2, SIZE_MAX}};
    static const char *const arguments[] = {"", ".", ".,.", ".,.,.", ".,.,.,."};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        for (size_t count = 0; count < COUNT_OF(arguments); count++) {
            char call[64];
            snprintf(call, sizeof call, "xpath: concat('taken', %%1$s(%s))", arguments[count]);
            const char *expected = count > functions[i].most ? "too many" : "taken";
            check_each(functions[i].names, "", call,
                       count < functions[i].fewest ? "too few" : expected);
        }
    }
}

/* Only in quirks mode does a class match in any case. */
static void test_the_doctypes_that_mean_quirks(void **state) {
    const char *text = "<!doctype html PUBLIC \"%1$s//EN\"><p class=a>quirks";
    check_each("+//Silmaril//dtd html Pro v0r11 19970101,-//AS//DTD HTML 3.0 asWedit + extensions,"
               "-//AdvaSoft Ltd//DTD HTML 3.0 asWedit + extensions,-//IETF//DTD HTML 2.0,"
               "-//Metrius//DTD Metrius Presentational,-//Netscape Comm. Corp.//DTD HTML,"
               "-//Microsoft//DTD Internet Explorer 2.0 HTML,-//Spyglass//DTD HTML 2.0 Extended,"
               "-//O'Reilly and Associates//DTD HTML 2.0,-//SQ//DTD HTML 2.0 HoTMetaL + extensions,"
               "-//SoftQuad//DTD HoTMetaL PRO 4.0::19971010::extensions to HTML 4.0,"
               "-//Sun Microsystems Corp.//DTD HotJava HTML,-//W3C//DTD HTML 3.2 Final,"
               "-//W3C//DTD HTML 4.0 Frameset,-//W3C//DTD HTML 4.0 Transitional,"
               "-//W3C//DTD HTML 4.01 Frameset,-//W3C//DTD HTML 4.01 Transitional,"
               "-//W3C//DTD HTML Experimental 970421,-//W3C//DTD W3 HTML,-//W3O//DTD W3 HTML 3.0,"
               "-//WebTechs//DTD Mozilla HTML",
               text, "css: .A", "quirks");
    check_each("-//W3C//DTD HTML 4.0,-//W3C//DTD HTML 4.01,-//W3C//DTD XHTML 1.0 Transitional",
               text, "css: .A", "(none)");
    check_each("Frameset,Transitional",
               "<!DOCTYPE html PUBLIC '-//W3C//DTD HTML 4.01 %1$s//EN' 'a.dtd'><p class=a>",
               "css: .A", "(none)");
    assert_scrapes("<!DOCTYPE HTML PUBLIC '-//W3C//DTD HTML 3.2 Final//EN'><p>1<table><td>2",
                   "css: p", "12");
    assert_scrapes("<p><!other '-//AS//'>", "xpath: //comment()", "other '-//AS//'");
}

static void test_many_unknown_elements_are_closed_by_their_own_end_tags(void **state) {
    const char *icons = page_of("<x-list>", "<x-card><x-icon/>1</x-card>", 3000, "</x-list>2");
    assert_scrapes(icons, "xpath: count(/html/body/x-list/x-card/x-icon)", "3000");
    page_of("<x-bar>", "", 0, "");
    for (int kind = 0; kind < 100; kind++)
        buffer_format(&page, "<x-icon%d/>", kind);
    buffer_add(&page, "</x-bar><h1>1");
    assert_scrapes(buffer_text(&page), "css: body > h1", "1");
    page.size = 0;
    for (int kind = 0; kind < 25; kind++)
        buffer_format(&page, "<x-%061d><x-icon/></x-%061d>", kind, kind);
    assert_scrapes(buffer_text(&page), "xpath: count(//body/*[string-length(name()) = 63])", "25");
}

static void test_what_is_not_markup_stays_as_it_is_written(void **state) {
    const char *text = "<x-a><x-b/></x-a>%1$s</form></a ><x-b>&#xFFFFFFFF;";
    check_each("<script>,<script><!--<script></script>,<style>,<iframe>,<xmp>,<noembed>,<noframes>,"
               "<plaintext></plaintext>,<svg><![CDATA[>,<!-- > ",
               text, "xpath: //text() | //comment()", "</form></a ><x-b>&#xFFFFFFFF;");
    /* None of these ends the <svg> or <math>, where alone CDATA counts. */
    check_each("g,title,desc,style,script,image,foreignObject",
               "<svg><%1$s></%1$s><![CDATA[></form>]]>", "css: svg", "></form>");
    check_each("mi,mo,mn,ms,mtext", "<math><%1$s></%1$s><![CDATA[></form>]]>", "css: math",
               "></form>");
}

static void test_a_page_on_which_gumbo_aborts_is_refused(void **state) {
    assert_refused("<table><math><mi><![CDATA[1]]>2", "css: mi",
                   "failed on this page, with signal 6");
    assert_scrapes("<p>the next page", "css: p", "the next page");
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

#define assert_refused_with(id, member, fault)                                                     \
    do {                                                                                           \
        struct dom_node sound = dom->nodes[id];                                                    \
        dom->nodes[id].member = (fault);                                                           \
        assert_false(dom_finish(dom));                                                             \
        dom->nodes[id] = sound;                                                                    \
    } while (0)

static void test_a_dom_with_any_one_fault_is_refused(void **state) {
    enum { DOCUMENT, ELEMENT, ATTRIBUTE, TEXT, PAST_NODES };
    struct dom *dom =
        parsers_parse(parsers, span_of("<a b='c'>d</a>"), true, &(struct diagnostics){0});
    uint32_t past_strings = (char *)dom + dom->size - dom->strings;
    assert_refused_with(DOCUMENT, kind, NODE_ELEMENT);
    assert_refused_with(DOCUMENT, parent, ELEMENT);
    assert_refused_with(DOCUMENT, previous, ELEMENT);
    assert_refused_with(DOCUMENT, is_html, 1);
    assert_refused_with(DOCUMENT, length, 2);
    assert_refused_with(ELEMENT, end, PAST_NODES + 1);
    assert_refused_with(ELEMENT, name.qualified, past_strings);
    assert_refused_with(ELEMENT, name.local, past_strings);
    assert_refused_with(ELEMENT, name.uri, past_strings);
    assert_refused_with(ATTRIBUTE, kind, NODE_COMMENT);
    assert_refused_with(ATTRIBUTE, value, past_strings - 1);
    assert_refused_with(TEXT, kind, NODE_ATTRIBUTE);
    assert_refused_with(TEXT, kind, NODE_DOCUMENT);
    assert_refused_with(TEXT, kind, NODE_INSTRUCTION + 1);
    assert_refused_with(TEXT, is_html, 1);
    assert_refused_with(TEXT, end, TEXT);
    assert_true(dom_finish(dom));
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

static void test_the_limits_on_a_selector(void **state) {
    assert_scrapes("<a>1", page_of("css: a", " ", MAX_SELECTOR_BYTES - 6, ""), "1");
    assert_contains(scrape("", page_of("css: a", " ", MAX_SELECTOR_BYTES - 5, ""), NULL),
                    "longer than the limit of 16384 bytes");
    assert_scrapes("<a b>1", page_of("css: ", "[b]", MAX_SELECTOR_DEPTH + 1, ""), "1");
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
    assert_scrapes(page_of(XML "<a>1</a>", " ", MAX_PAGE_BYTES - strlen(XML "<a>1</a>"), ""),
                   "css: a", "1");
    buffer_add(&page, " ");
    assert_refused(buffer_text(&page), "css: a", "limit of 12 MiB");
    assert_refused(page_of("", "<div>", MAX_PAGE_DEPTH - 1, ""), "css: a", "limit of 1024 levels");
    assert_refused(page_of("", "<div>", 200000, ""), "css: a", "limit of 1024 levels");
    assert_refused(page_of(XML, "<a>", 200000, ""), "css: a", "limit of 1024 levels");
    assert_refused(page_of(XML "<a>", "<b/>1", MAX_PAGE_NODES / 2, "</a>"), "css: a",
                   "limit of 3000000 nodes");
    assert_scrapes(page_of(XML "<a>", "<b/>1", MAX_PAGE_NODES / 2 - 1, "<b/></a>"),
                   "xpath: name(/*)", "a");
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

static void test_the_limit_on_a_string_of_xpath(void **state) {
    struct buffer selector = {0};
    page_of(XML "<a>", "0123456789abcdef", MIB / 64, "</a>");
    buffer_add(&selector, "xpath: boolean(concat(");
    repeat(&selector, ".,", 32 * 4);
    buffer_add(&selector, "''))");
    assert_scrapes(buffer_text(&page), buffer_text(&selector), "true");
    selector.size -= strlen("'))");
    buffer_add(&selector, "1'))");
    assert_refused(buffer_text(&page), buffer_text(&selector), "limit of 32 MiB");
    buffer_free(&selector);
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

static size_t steps_on_list(const char *path, size_t count, size_t period, const char **found) {
    page_of("<body>", "", 0, "");
    for (size_t i = 1; i <= count; i++)
        buffer_format(&page,
                      i % period
                          ? "<link href=l%zu><li><a href=a%zu></a></li>"
                          : "<link href=%zu><h1 id=x>X</h1><li class=c><a href=%zu></a></li>",
                      i, i);
    char selector[200];
    struct selector_cost cost = {0};
    snprintf(selector, sizeof selector, "xpath: count(%s)", path);
    *found = scrape_at_cost(buffer_text(&page), selector, NULL, &cost);
    return cost.steps;
}

static void test_paths_along_a_list_take_steps_in_proportion(void **state) {
    /* Of 10,000 items every one is marked, or every 2,500th, or none. */
    static const struct {
        const char *path, *counts[3];
    } cases[] = {
        {"//li/following-sibling::li[@class='c'][1]", {"9999", "4", "0"}},
        {"//li/preceding-sibling::li[@class='c'][1]", {"9999", "3", "0"}},
        {"//a/preceding::h1[1]", {"10000", "4", "0"}},
        {"//a/following::h1[position()=1]", {"9999", "4", "0"}},
        {"//li/following-sibling::h1[position()<3]", {"9999", "4", "0"}},
        {"//li/following-sibling::h1[position()>1 and position()<=3]", {"9998", "3", "0"}},
        {"//li/following-sibling::*[@class or @id][1][self::h1]", {"9999", "4", "0"}},
        {"//li/following-sibling::li[@class='c'][last()]", {"1", "1", "0"}},
        {"//li/preceding-sibling::h1[last()-1]", {"1", "1", "0"}},
        {"//a/following::h1[position()=last()]", {"1", "1", "0"}},
        {"//a/preceding::h1[last()]", {"1", "1", "0"}},
        {"//li[preceding-sibling::h1[1]='X']", {"10000", "7501", "0"}},
        {"//a[preceding::h1[1]/@id='x']", {"10000", "7501", "0"}},
        {"//li[not(following-sibling::li[@class='c'])]", {"1", "1", "10000"}},
        {"//a[ancestor::*/following-sibling::h1]", {"9999", "9999", "0"}},
        {"//li[contains(preceding-sibling::h1, 'X')]", {"10000", "7501", "0"}},
        {"//a[@href=//link/@href]", {"10000", "4", "0"}},
        {"//a[//link/@href=@href]", {"10000", "4", "0"}},
        {"//li[../li[@class='c']]", {"10000", "10000", "0"}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t j = 0; j < 3; j++) {
            const char *found;
            size_t few = steps_on_list(cases[i].path, 1000, (size_t[]){1, 250, 1001}[j], &found);
            size_t many =
                steps_on_list(cases[i].path, 10000, (size_t[]){1, 2500, 10001}[j], &found);
            if (strcmp(found, cases[i].counts[j]) != 0 || many > 11 * few)
                fail_msg("%s gave %s, in %zu and %zu steps", cases[i].path, found, few, many);
        }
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
        cmocka_unit_test(test_css),
        cmocka_unit_test(test_xpath),
        cmocka_unit_test(test_pages),
        cmocka_unit_test(test_errors),
        cmocka_unit_test(test_the_names_that_css_knows),
        cmocka_unit_test(test_how_many_arguments_each_function_of_xpath_takes),
        cmocka_unit_test(test_the_doctypes_that_mean_quirks),
        cmocka_unit_test(test_many_unknown_elements_are_closed_by_their_own_end_tags),
        cmocka_unit_test(test_what_is_not_markup_stays_as_it_is_written),
        cmocka_unit_test(test_a_page_on_which_gumbo_aborts_is_refused),
        cmocka_unit_test(test_a_damaged_dom_is_refused_or_harmless),
        cmocka_unit_test(test_a_dom_with_any_one_fault_is_refused),
        cmocka_unit_test(test_the_base_and_the_size),
        cmocka_unit_test(test_the_limits_on_a_selector),
        cmocka_unit_test(test_the_deepest_page_and_selector_fit_a_workers_stack),
        cmocka_unit_test(test_the_limits_on_the_shape_of_a_page),
        cmocka_unit_test(test_the_limits_on_what_bad_nesting_repeats),
        cmocka_unit_test(test_the_limit_on_the_time_to_parse),
        cmocka_unit_test(test_the_selectors_of_a_request_share_its_limits),
        cmocka_unit_test(test_nested_text_and_nested_paths_are_counted),
        cmocka_unit_test(test_the_limit_on_a_string_of_xpath),
        cmocka_unit_test(test_long_lists_cost_in_proportion),
        cmocka_unit_test(test_paths_along_a_list_take_steps_in_proportion),
        cmocka_unit_test(test_threads_share_a_page_and_a_selector),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
