/* What the checks of check-server share: asking and reading as strictly as the vendor's client. */
#ifndef CLIENT_CLI_CHECKER_H
#define CLIENT_CLI_CHECKER_H

#include "client/library/transport.h"
#include "util/program/checks.h"

struct checker {
    wds_client *client;
    struct checks checks;
    struct arena arena; /* owns what is read */
};

/* transport_fetch, which also tells `diag` of each code that the vendor's client would not follow.
 * The caller decides whether an error fails the check. */
wds_error_kind checker_fetch(wds_client *client, struct http_request request, bool allows_202,
                             struct diagnostics *diag, wds_error *error);

/* message_read, in strict mode, of the client's last reply. */
bool checker_read_reply(struct checker *checker, const struct record_type *type, bool is_list,
                        void *out, struct diagnostics *diag);

#endif
