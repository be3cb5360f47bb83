#include "client/cli/checker.h"

#include "contract/errors.h"

wds_error_kind checker_fetch(wds_client *client, struct http_request request, bool allows_202,
                             struct diagnostics *diag, wds_error *error) {
    if (!request.url)
        return error_no_memory(error);
    /* As a warning, the request is shown only if the check fails. */
    diagnostics_warn(diag, "%s %s", request.body ? "POST" : "GET", request.url);
    if (!allows_202)
        request.is_patient = false;
    wds_error_kind kind = transport_fetch(client, request, error);
    if (client->met_202 && !allows_202)
        FAIL(diag, "answered 202, from which the vendor's v1 and v2 clients never return");
    if (client->met_new_redirect)
        FAIL(diag, "answered 303 or 308; the vendor's client follows only 301, 302 and 307");
    const char *encoding = client->reply.content_encoding;
    if (encoding && *encoding && !ascii_same_word(encoding, "identity"))
        FAIL(diag, "sent Content-Encoding: %.40s, which the vendor's client never asks for",
             encoding);
    return kind;
}

bool checker_read_reply(struct checker *checker, const struct record_type *type, bool is_list,
                        void *out, struct diagnostics *diag) {
    wds_client *client = checker->client;
    struct reader reader = {.arena = &checker->arena, .diag = diag, .mode = READ_STRICT};
    struct span body = transport_reply_body(client);
    bool wants_xml = client->format == WIRE_XML;
    bool ok = message_read(&reader, body, type, is_list, out);
    if (span_trim(body).length && message_is_xml(body) != wants_xml)
        FAIL(diag, "the body is not %s, which Accept asked for", wants_xml ? "XML" : "JSON");
    return ok;
}
