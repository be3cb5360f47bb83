/* The input's first line is a URL's path, the second a User-Agent, and the rest a robots.txt. */
#include "tests/fuzz/fuzz.h"

#include "server/web/robots.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct span text = {(const char *)data, size}, target, user_agent;
    struct arena arena = {0};
    span_split(&text, '\n', &target);
    span_split(&text, '\n', &user_agent);
    struct robots robots = robots_read(&arena, text, span_copy(&arena, user_agent));
    robots_forbidding_line(&robots, target, &arena);
    assert(robots.crawl_delay_sec >= 0);
    assert(!robots_forbidding_line(&robots, span_of("/robots.txt"), &arena));
    arena_free(&arena);
    return 0;
}
