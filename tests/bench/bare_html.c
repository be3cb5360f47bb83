/* The yardstick for crawling: Gumbo parses each file that is named, and nothing is kept. */
#include <gumbo.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    GumboOptions options = kGumboDefaultOptions;
    options.max_errors = 0;
    char *text = NULL;
    size_t size = 0;
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "r");
        if (!file)
            abort();
        ssize_t length = getdelim(&text, &size, '\0', file);
        fclose(file);
        if (length > 0)
            gumbo_destroy_output(&options, gumbo_parse_with_options(&options, text, length));
    }
    free(text);
    return 0;
}
