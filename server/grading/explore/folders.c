#include "server/grading/explore/explore.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

void folders_walk(const char *folder,
                  void (*visit)(void *context, const char *path, const struct stat *about),
                  void *context) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    struct buffer path = {0};
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        struct stat about;
        path.size = 0;
        buffer_format(&path, "%s/%s", folder, name);
        bool is_below = strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && !path.failed;
        if (is_below && lstat(buffer_text(&path), &about) == 0) {
            if (S_ISDIR(about.st_mode)) {
                /* The command may have made it read-only, and then nothing in it could be removed.
                 */
                if ((about.st_mode & S_IRWXU) != S_IRWXU)
                    chmod(buffer_text(&path), S_IRWXU);
                folders_walk(buffer_text(&path), visit, context);
            }
            visit(context, buffer_text(&path), &about);
        }
        free(entries[i]);
    }
    free(entries);
    buffer_free(&path);
}

/* An empty file counts too, so that endless files end a run. */
static void add_size(void *total, const char *path, const struct stat *about) {
    enum { BYTES_FOR_A_NAME = 512 };
    (void)path;
    *(size_t *)total += BYTES_FOR_A_NAME + (size_t)about->st_size;
}

size_t folders_measure(const char *folder) {
    size_t total = 0;
    folders_walk(folder, add_size, &total);
    return total;
}

static void remove_one(void *context, const char *path, const struct stat *about) {
    (void)context, (void)about;
    remove(path);
}

void folders_remove(const char *folder) {
    folders_walk(folder, remove_one, NULL);
    rmdir(folder);
}
