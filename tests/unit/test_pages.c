/* The spellings of a URL, the type of a page, and which page a URL finds. */
#include "tests/support/testing.h"

#include "server/web/address.h"
#include "server/web/page.h"

#define HTML "text/html; charset=utf-8"
#define XML "application/xml; charset=utf-8"

static struct arena arena;

static const char *or_null(const char *text) { return text ? text : "NULL"; }

static void a_url_is_normalised_as_a_browser_sends_it(void **state) {
    static const char *const cases[][2] = {
        {"HTTP://A.Test", "http://a.test/"},
        {"http://a.test:80/A", "http://a.test/A"},
        {"https://a.test:443/", "https://a.test/"},
        {"http://a.test:443/", "http://a.test:443/"},
        {"https://a.test:080/", "https://a.test:80/"},
        {"http://[::1]:8/", "http://[::1]:8/"},
        {"http://u:P@%41.test/", "http://u:P@a.test/"},
        {"http://@a.test/", "http://a.test/"},
        {"http://é:p@:@a.test/", "http://%C3%A9:p%40%3A@a.test/"},
        {"http://u:@a.test:000080/", "http://u@a.test/"},
        {"http://BÜcher。test/", "http://xn--bcher-kva.test/"},
        {"http://faß.-a_.test/", "http://xn--fa-hia.-a_.test/"},
        {"http://☃.test/", "http://xn--n3h.test/"},
        {"http://0x7F.1./", "http://127.0.0.1/"},
        {"http://010.0x.257/", "http://8.0.1.1/"},
        {"http://[0:0::FFFF:1.2.3.4]/", "http://[::ffff:102:304]/"},
        {"http://A.1/", "http://a.1/"},
        {"http://a.test/a/b/%2e%2E/.%2e/c/.", "http://a.test/c/"},
        {"http://a.test/../a//.../^?'", "http://a.test/a//.../%5E?%27"},
        {"https:/a.test/", "NULL"},
        {"http://[1.2.3.4]/", "NULL"},
        {"http://a.test/a/./b/../c#d", "http://a.test/a/c"},
        {"http://a.test?", "http://a.test/?"},
        {" http://a.test/a\t\r\nb c ", "http://a.test/ab%20c"},
        {"http:\\\\a.test\\b?c\\d", "http://a.test/b?c\\d"},
        {"http://a.test/é%41\"<>`{}", "http://a.test/%C3%A9%41%22%3C%3E%60%7B%7D"},
        {"http://a.test/?é%41\"<>`{}", "http://a.test/?%C3%A9%41%22%3C%3E`{}"},
        {"ftp://a.test/", "NULL"},
        {"//a.test/", "NULL"},
        {"http://", "NULL"},
        {"http://a.test:65536/", "NULL"},
        {"http://a b/", "NULL"},
        {"http://a\xFF/", "NULL"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(or_null(address_normalise(&arena, cases[i][0])), cases[i][1]);
}

static void a_host_has_no_forbidden_character_even_as_an_escape(void **state) {
    for (const char *at = "\x01 <>^|%#/:?@[\\]"; *at; at++)
        assert_null(address_normalise(&arena, arena_format(&arena, "http://a%%%02Xb/", *at)));
    assert_null(address_normalise(&arena, "http://a^b/"));
    assert_string_equal(address_authority(&arena, span_of("%C3%9C.Test:8")), "xn--tda.test:8");
}

static void a_link_is_resolved_against_its_base(void **state) {
    static const char *const cases[][2] = {
        {"", "https://a.test/b/c?d"},
        {"#e", "https://a.test/b/c?d"},
        {"?e", "https://a.test/b/c?e"},
        {" e\n", "https://a.test/b/e"},
        {"..\\e", "https://a.test/e"},
        {"//E.test", "https://e.test/"},
        {"mailto:a@a.test", "NULL"},
        {"https:/e", "https://a.test/e"},
        {"HTTPS:e", "https://a.test/b/e"},
        {"http:e", "http://e/"},
        {"\x01///e/\x1F", "https://e/"},
        {"d/%2e%2e/e", "https://a.test/b/e"},
        {"//a.1", "NULL"},
        {"//1.2.3.256", "NULL"},
        {"//256.1", "NULL"},
        {"//1.2.3.4.5", "NULL"},
        {"//1.09", "NULL"},
        {"//a\u2100b", "NULL"},
        {"//\u00AD", "NULL"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(
            or_null(address_of_link(&arena, "https://a.test/b/c?d", cases[i][0], NULL)),
            cases[i][1]);
}

static void a_query_is_in_the_encoding_of_its_page(void **state) {
    static const char *const cases[][3] = {
        {"windows-1251", "ч?чай&é", "%D1%87?%F7%E0%E9&%26%23233%3B"},
        {"euc-jp", "?～", "?%A1%C1"},
        {"iso-2022-jp", "?日本a", "?%1B$BF|K\\%1B(Ba"},
        {"utf-16", "?é", "?%C3%A9"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct encoding *encoding = encoding_find(span_of(cases[i][0]));
        const char *url = address_of_link(&arena, "http://a/", cases[i][1], encoding);
        assert_string_equal(url + strlen("http://a/"), cases[i][2]);
    }
}

static void every_spelling_of_a_url_has_one_key(void **state) {
    static const char *const cases[][2] = {
        {"HTTP://u:p@A.test:8#f", "http://a.test:8/"},
        {"http://a.test/%41%7e%c3%a9?%61", "http://a.test/A~%C3%A9?a"},
        {"http://a.test/a%2fb/c?d=%26&e", "http://a.test/a%2Fb/c?d=%26&e"},
        {"http://a.test/%'[]|^", "http://a.test/%25%27%5B%5D%7C%5E"},
        {"http://a.test/a/%2E%2e/b", "http://a.test/b"},
        {"a.test", "NULL"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(or_null(address_page_key(&arena, cases[i][0])), cases[i][1]);
}

static const char *mirror_key(const char *file) {
    return address_mirror_key(&arena, span_of("a.test"), span_of(file));
}

static void a_mirrors_key_is_the_name_that_wget_gives(void **state) {
    static const char *const cases[][2] = {
        {"/A%20b%2Fc", "//a.test/A%20b/c"},
        {"/%252541", "//a.test/A"},
        {"%2Fa", "//a.test/a"},
        {"/%#\"<>é", "//a.test/%25%23%22%3C%3E%C3%A9"},
        {"//a///b?c//d", "//a.test/a/b?c//d"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(mirror_key(cases[i][0]), cases[i][1]);
    assert_string_equal(mirror_key(arena_format(&arena, "/%0237d/%0235d?/a", 0, 0)),
                        arena_format(&arena, "//a.test/%0236d/%0235d?", 0, 0));
    assert_true(address_is_mirror_key("//a"));
    assert_false(address_is_mirror_key("/a") || address_is_mirror_key("a/"));
}

static void the_extension_gives_the_type(void **state) {
    static const char *const cases[][2] = {
        {"html", HTML},
        {"HTM", HTML},
        {"xhtml", HTML},
        {"xml", XML},
        {"rss", XML},
        {"atom?a.png", XML},
        {"svg", "image/svg+xml"},
        {"txt", "text/plain; charset=utf-8"},
        {"csv", "text/csv; charset=utf-8"},
        {"css", "text/css; charset=utf-8"},
        {"js", "text/javascript; charset=utf-8"},
        {"json", "application/json"},
        {"pdf", "application/pdf"},
        {"zip", "application/zip"},
        {"gz", "application/gzip"},
        {"png", "image/png"},
        {"gif", "image/gif"},
        {"jpg", "image/jpeg"},
        {"jpeg", "image/jpeg"},
        {"webp", "image/webp"},
        {"php", "NULL"},
        {"html/", "NULL"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *url = arena_format(&arena, "http://a.test/a.%s", cases[i][0]);
        assert_string_equal(or_null(page_type(url, NULL)), cases[i][1]);
    }
}

static void the_content_gives_the_type_where_the_name_does_not(void **state) {
    static const char *const cases[][3] = {
        {"http://a.test/", "text", HTML},
        {"http://a.test/", "\xEF\xBB\xBF\n<?xml version", XML},
        {"http://a.test/", "<urlset>", XML},
        {"http://a.test/", "<sitemapindex>", XML},
        {"http://a.test/", "<rss>", XML},
        {"http://a.test/", "<feed>", XML},
        {"http://a.test/", "<p><feed>", HTML},
        {"http://a.test/", "<?xml version='1.0'?><HTML>", HTML},
        {"http://a.test/a.html", "<rss>", HTML},
        {"http://a.test/a.png", "<p>", "image/png"},
        /* wget chooses the names in a mirror. */
        {"//a.test/index.html", "<rss>", XML},
        {"//a.test/a.png", "<p>", HTML},
        {"//a.test/a.xml", "<p>", XML},
        {"//a.test/a.xml", "<metadata>", XML},
        {"//a.test/a.xml", "<!-- a > b -->\n<!doctype HTML>", HTML},
        {"http://a.test/a.xml", "<html lang=en>", HTML},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(page_type(cases[i][0], cases[i][1]), cases[i][2]);
    assert_false(page_is_xml(NULL, arena_format(&arena, "<?xml%1019s", "<html")));
    assert_true(page_is_xml(NULL, arena_format(&arena, "<?xml%1020s", "<html")));
}

static void a_content_type_is_binary_xml_or_html(void **state) {
    static const char *const cases[][2] = {
        {"image/png", "binary"},          {" Audio/ogg", "binary"},
        {"video/mp4", "binary"},          {"font/woff", "binary"},
        {"application/pdf", "binary"},    {"application/zip", "binary"},
        {"application/gzip", "binary"},   {"image/svg+xml ; a=b", "xml"},
        {"text/xml; a=html", "xml"},      {"text/html", "html"},
        {"text/plain", "html"},           {"application/xml-dtd", "html"},
        {"application/xhtml+xml", "xml"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *as_text = page_is_xml(cases[i][0], "<a/>") ? "xml" : "html";
        assert_string_equal(page_type_is_binary(cases[i][0]) ? "binary" : as_text, cases[i][1]);
    }
    assert_true(page_is_xml("text/plain", "<rss>"));
    assert_false(page_is_xml("text/html", "<rss>"));
}

/* A page is its key here. One with "folder" in its key has a folder's redirect. */
static void *find_key(void *context, const char *key) {
    for (const char **keys = context; *keys; keys++)
        if (strcmp(*keys, key) == 0)
            return (void *)*keys;
    return NULL;
}

static bool is_folder(void *page) { return strstr(page, "folder") != NULL; }

static void a_url_finds_its_page_or_else_the_file_that_wget_saved(void **state) {
    static const struct {
        const char *url, *found, *passed_over;
    } cases[] = {
        {"http://a/b", "http://a/b", "//a/b"},
        {"https://a:8/b", "//a:8/b", "//a:8/b.html"},
        {"http://a/b", "//a/b.html", "//a/b.css"},
        {"http://a/b", "//a/b.css", "https://a/b"},
        {"http://a/b?c", "//a/b?c.html", "//a/b@c"},
        {"http://a/b?c", "//a/b@c.css", "//a/b"},
        {"http://a/b/", "//a/b/index.html", "//a/b"},
        {"http://a/b/?c", "//a/b/index.html?c", "//a/b/index.html"},
        {"http://a/b/", "//a/b", "//a/b.html"},
        {"http://a/folder", "//a/folder", "//a/folder.html"},
        {"http://a/folder/", "//a/folder/index.html", "//a/folder"},
        {"http://a/folder/", NULL, "//a/folder"},
        {"http://a/b", NULL, "//a/b/index.html"},
        {"//a/b", NULL, "//a/b"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *keys[] = {cases[i].passed_over, cases[i].found, NULL};
        struct site site = {find_key, is_folder, .context = keys};
        assert_string_equal(or_null(page_find(&site, cases[i].url, &arena)),
                            or_null(cases[i].found));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_url_is_normalised_as_a_browser_sends_it),
        cmocka_unit_test(a_host_has_no_forbidden_character_even_as_an_escape),
        cmocka_unit_test(a_link_is_resolved_against_its_base),
        cmocka_unit_test(a_query_is_in_the_encoding_of_its_page),
        cmocka_unit_test(every_spelling_of_a_url_has_one_key),
        cmocka_unit_test(a_mirrors_key_is_the_name_that_wget_gives),
        cmocka_unit_test(the_extension_gives_the_type),
        cmocka_unit_test(the_content_gives_the_type_where_the_name_does_not),
        cmocka_unit_test(a_content_type_is_binary_xml_or_html),
        cmocka_unit_test(a_url_finds_its_page_or_else_the_file_that_wget_saved),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
