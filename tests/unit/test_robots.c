/* robots.txt. The cases that name a section are the examples of RFC 9309. */
#include "tests/support/testing.h"

#include "server/web/robots.h"

static bool allows(const char *text, const char *user_agent, const char *target) {
    struct arena arena = {0};
    struct robots robots = robots_read(&arena, span_of(text), user_agent);
    bool is_allowed = !robots_forbidding_line(&robots, span_of(target), &arena);
    arena_free(&arena);
    return is_allowed;
}

static bool pattern_fits(const char *pattern, const char *target) {
    char text[256];
    snprintf(text, sizeof text, "User-agent: *\nDisallow: %s", pattern);
    return !allows(text, NULL, target);
}

static void
section_2_2_1_groups_of_one_crawler_are_merged_and_the_star_is_a_fallback(void **state) {
    const char *twice = "user-agent: ExampleBot\ndisallow: /foo\ndisallow: /bar\n\n"
                        "user-agent: ExampleBot\ndisallow: /baz\n";
    const char *header =
        "Mozilla/5.0 (compatible; ExampleBot/0.1; https://www.example.com/bot.html)";
    assert_false(allows(twice, header, "/foo"));
    assert_false(allows(twice, "examplebot", "/baz"));
    assert_true(allows(twice, "Example", "/baz"));

    const char *other =
        "user-agent: *\ndisallow: /foo\ndisallow: /bar\n\nuser-agent: BazBot\ndisallow: /baz\n";
    assert_false(allows(other, header, "/bar"));
    assert_true(allows(other, header, "/baz"));
    assert_true(allows(other, "BazBot", "/bar"));
}

static void section_2_2_2_escapes_are_compared_by_their_meaning(void **state) {
    static const char *const same[][2] = {
        {"/foo/bar?baz=quz", "/foo/bar?baz=quz"},
        {"/foo/bar?baz=https://foo.bar", "/foo/bar?baz=https%3A%2F%2Ffoo.bar"},
        {"/foo/bar/\xE3\x83\x84", "/foo/bar/%E3%83%84"},
        {"/foo/bar/%E3%83%84", "/foo/bar/%e3%83%84"},
        {"/foo/bar/%62%61%7A", "/foo/bar/baz"},
    };
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        assert_true(pattern_fits(same[i][0], same[i][1]));
        assert_true(pattern_fits(same[i][1], same[i][0]));
    }
    assert_false(pattern_fits("/a/b", "/a%2Fb"));
    assert_false(pattern_fits("/a", "/A"));
    assert_false(pattern_fits("/", "/robots.txt"));
}

static void section_2_2_3_special_characters(void **state) {
    assert_true(pattern_fits("/ # comment in line", "/a"));
    assert_true(pattern_fits("/this/path/exactly$", "/this/path/exactly"));
    assert_false(pattern_fits("/this/path/exactly$", "/this/path/exactly/not"));
    assert_false(pattern_fits("/exactly$", "/not/exactly"));
    assert_true(pattern_fits("/this/*/exactly", "/this/a/b/exactly/so"));
    assert_false(pattern_fits("/this/*/exactly", "/this/exactly"));
    assert_true(pattern_fits("/path/file-with-a-%2A.html", "/path/file-with-a-*.html"));
    assert_false(pattern_fits("/path/file-with-a-%2A.html", "/path/file-with-a-b.html"));
    assert_true(pattern_fits("/path/foo-%24", "/path/foo-$"));
    assert_true(pattern_fits("/*.php$", "/a.php/b.php"));
    assert_false(pattern_fits("/a*a$", "/a"));
}

static void section_5_1_the_simple_example(void **state) {
    const char *text =
        "User-Agent: *\nDisallow: *.gif$\nDisallow: /example/\nAllow: /publications/\n\n"
        "User-Agent: foobot\nDisallow:/\nAllow:/example/page.html\nAllow:/example/allowed.gif\n\n"
        "User-Agent: barbot\nUser-Agent: bazbot\nDisallow: /example/page.html\n\n"
        "User-Agent: quxbot\n";
    static const char *const targets[] = {"/",
                                          "/a.gif",
                                          "/publications/a",
                                          "/example/page.html",
                                          "/example/allowed.gif",
                                          "/example/other"};
    static const char *const verdicts[][2] = {{NULL, "y-y---"},     {"other", "y-y---"},
                                              {"foobot", "---yy-"}, {"barbot", "yyy-yy"},
                                              {"bazbot", "yyy-yy"}, {"quxbot", "yyyyyy"}};
    for (size_t i = 0; i < COUNT_OF(verdicts); i++)
        for (size_t t = 0; t < COUNT_OF(targets); t++)
            assert_int_equal(allows(text, verdicts[i][0], targets[t]), verdicts[i][1][t] == 'y');
}

static void section_5_2_the_longest_match_wins_and_allow_wins_a_tie(void **state) {
    const char *text =
        "User-Agent: foobot\nAllow: /example/page/\nDisallow: /example/page/disallowed.gif\n";
    assert_false(allows(text, "foobot", "/example/page/disallowed.gif"));
    assert_true(allows(text, "foobot", "/example/page/other.gif"));
    assert_false(allows("User-agent: *\nDisallow: /ツ\nAllow: /*.html", NULL, "/%E3%83%84.html"));
    assert_true(allows("User-agent: *\nAllow: /a\nDisallow: /a", NULL, "/a"));
    assert_true(allows("User-agent: *\nDisallow: /a\nAllow: /a", NULL, "/a"));
}

static void files_as_people_save_them(void **state) {
    assert_false(
        allows("\xEF\xBB\xBF USER-AGENT :*\r\n\r\nnonsense\rDISALLOW\t: /a \r\n", NULL, "/a"));
    assert_false(allows("User-agent: a/1.0\nSitemap: /s\nUser-agent: b\nDisallow: /", "a", "/"));
    assert_true(allows("Disallow: /\nUser-agent: *\nDisallow:", NULL, "/"));
    assert_true(allows("<html>Not found</html>", NULL, "/"));
}

static void a_pattern_fits_at_its_edges(void **state) {
    static const struct {
        const char *pattern, *target;
        bool fits;
    } cases[] = {
        {"/a%3Fb", "/a?b", false}, {"/a%2Fb", "/ab", false},  {"/a%3F%2F", "/a%3F/", false},
        {"/a?%3F", "/a??", true},  {"/%252F", "/%2F", false}, {"/a%00b", "/axb", false},
        {"/a$b", "/a%24b", true},  {"/a*$", "/ab", true},     {"/*a*b", "/ba", false},
        {"/*a*a", "/a", false},    {"/*c", "/ab", false},     {"a", "/a", false},
        {"$", "/", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (pattern_fits(cases[i].pattern, cases[i].target) != cases[i].fits)
            fail_msg("%s and %s", cases[i].pattern, cases[i].target);
}

static void the_lines_of_a_file_at_their_edges(void **state) {
    static const struct {
        const char *text, *user_agent;
        bool allows_ab;
    } cases[] = {
        {"User-agent: *\nDisallow: /ab\nAllow: /a", NULL, false},
        {"User-agent: *\nAllow: /ab\nDisallow: /a", NULL, true},
        {"User-agent: *\nDisallow: /a\nAllow: /ab", NULL, true},
        {"User-agent: *\nAllow: /ab\nDisallow: /ab$", NULL, false},
        {"User-agent: * and a remark\nDisallow: /", NULL, false},
        {"User-agent: *\tand a remark\nDisallow: /", NULL, false},
        {"User-agent: *a\nDisallow: /", NULL, true},
        {"User-agent:\nDisallow: /", "a (b)", true},
        {"User-agent: a\nDisallow\nUser-agent: b\nDisallow: /", "a", false},
        {"User-agent: a\nCrawl-delay: 1\nUser-agent: b\nDisallow: /", "a", false},
        {"User-agent: a\nAllow: /x\nUser-agent: b\nDisallow: /", "a", true},
        {"User-agent: b 1\nDisallow: /", "a(b)", false},
        {"User-agent: b\t1\nDisallow: /", "a;b,c", false},
        {"User-agent: b\nDisallow: /", "a\tb/1", false},
        {"User-agent: b*\nDisallow: /", "b", false},
        {"User-agent: b2b\nDisallow: /", "b", true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (allows(cases[i].text, cases[i].user_agent, "/ab") != cases[i].allows_ab)
            fail_msg("%s", cases[i].text);
}

static void the_crawl_delay_is_for_the_user_agents_just_above_it(void **state) {
    static const struct {
        const char *text;
        int32_t seconds;
    } cases[] = {
        {"User-agent: *\nCrawl-delay: 0.1\nUser-agent: b\nCrawl-delay: 9", 1},
        {"User-agent: a\nCrawl-delay: 9\nUser-agent: *\nCrawl-delay: 1", 9},
        {"User-agent: a\nAllow: /\nUser-agent: b\nCrawl-delay: 9", 0},
        {"User-agent: a\nCrawl-delay: 2\nCrawl-delay: soon", 2},
        {"User-agent: a\nCrawl-delay: -2", 0},
        {"User-agent: a\nCrawl-delay: 1e10", INT32_MAX},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(robots_read(&arena, span_of(cases[i].text), "a").crawl_delay_sec,
                         cases[i].seconds);
    arena_free(&arena);
}

static void only_the_lines_within_512_kib_are_read(void **state) {
    struct arena arena = {0};
    const char *form = "User-agent: *\n%*s";
    int room = 512 * 1024 - (int)strlen("User-agent: *\n");
    assert_false(allows(arena_format(&arena, form, room, "Disallow: /"), NULL, "/"));
    assert_true(allows(arena_format(&arena, form, room + 1, "Disallow: /"), NULL, "/"));
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(section_2_2_1_groups_of_one_crawler_are_merged_and_the_star_is_a_fallback),
        cmocka_unit_test(section_2_2_2_escapes_are_compared_by_their_meaning),
        cmocka_unit_test(section_2_2_3_special_characters),
        cmocka_unit_test(section_5_1_the_simple_example),
        cmocka_unit_test(section_5_2_the_longest_match_wins_and_allow_wins_a_tie),
        cmocka_unit_test(files_as_people_save_them),
        cmocka_unit_test(a_pattern_fits_at_its_edges),
        cmocka_unit_test(the_lines_of_a_file_at_their_edges),
        cmocka_unit_test(the_crawl_delay_is_for_the_user_agents_just_above_it),
        cmocka_unit_test(only_the_lines_within_512_kib_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
