/* What a step answers, in a few words. */
#ifndef SERVER_SERVICE_LABELS_H
#define SERVER_SERVICE_LABELS_H

#include "contract/fixture.h"
#include "server/service/service.h"

enum { LABEL_TEXT_SIZE = 64 };

struct step_label {
    char text[LABEL_TEXT_SIZE]; /* such as "InProgress", "Handled 404" or "HTTP 503" */
    /* Static: "unfinished", "downloaded", "failed", "unclear" for Handled with no Result, or
     * "fault" for a reply that a script spoils. */
    const char *kind;
};

/* In the turn. `plan` is that of the task's step. */
bool service_label_step(struct step_label *out, const struct call *call, const char *id,
                        size_t step, const struct step_plan *plan);

#endif
