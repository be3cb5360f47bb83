/* The yardstick for seeding: Jansson parses each line of stdin, and nothing is kept. */
#include <jansson.h>
#include <stdlib.h>

int main(void) {
    char *line = NULL;
    size_t size = 0;
    int code = 0;
    for (ssize_t length; code == 0 && (length = getline(&line, &size, stdin)) > 0;) {
        json_t *value = json_loadb(line, (size_t)length, 0, NULL);
        code = value == NULL;
        json_decref(value);
    }
    free(line);
    return code;
}
