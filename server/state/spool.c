#include "server/state/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool spool_put(struct spooled *out, struct spool *spool, const void *bytes, size_t size) {
    if (!spool->file) {
        spool->file = tmpfile();
        if (!spool->file)
            return false;
        fcntl(fileno(spool->file), F_SETFD, FD_CLOEXEC);
    }
    if (pwrite(fileno(spool->file), bytes, size, spool->size) != (ssize_t)size)
        return false;
    *out = (struct spooled){spool, spool->size, size};
    spool->size += (off_t)size;
    return true;
}

bool spool_get(void *out, const struct spooled *spooled, struct diagnostics *diag) {
    ssize_t size = pread(fileno(spooled->spool->file), out, spooled->size, spooled->offset);
    if (size != (ssize_t)spooled->size)
        return FAIL_AS(diag, CAUSE_STORAGE, "cannot read the temporary copy of a site: %s",
                       size < 0 ? strerror(errno) : "it is cut short");
    return true;
}

bool spool_holds(const struct spooled *spooled, const void *bytes, size_t size) {
    void *copy = spooled->spool && spooled->size == size ? malloc(size) : NULL;
    bool is_same = copy && spool_get(copy, spooled, &(struct diagnostics){0}) &&
                   memcmp(copy, bytes, size) == 0;
    free(copy);
    return is_same;
}

void spool_close(struct spool *spool) {
    if (spool->file)
        fclose(spool->file);
    *spool = (struct spool){0};
}
