/* The public calls that give the journal. */
#include "server/library/public_call.h"

#include "contract/fields.h"
#include "server/service/journal.h"

static wdsmock_header_list copy_headers(struct span headers, struct arena *arena) {
    wdsmock_header_list list = {0};
    const char *name, *value;
    while (outcome_next_header(&headers, &name, &value)) {
        wdsmock_header *header = arena_alloc(arena, sizeof *header);
        if (header)
            *header = (wdsmock_header){arena_text(arena, name), arena_text(arena, value)};
        field_list_append(arena, &list, header);
    }
    return list;
}

static bool keep_request(void *list, const struct logged_request *request) {
    const struct request_facts *facts = &request->facts;
    struct arena *arena = arena_of_owner(list);
    char reply[OUTCOME_TEXT_SIZE];
    wdsmock_request *copy = arena_alloc(arena, sizeof *copy);
    if (!copy)
        return false;
    *copy = (wdsmock_request){.number = facts->number,
                              .connection = facts->connection,
                              .time = (double)(facts->time - WDS_UNIX_EPOCH) / WDS_TICKS_PER_SEC,
                              .method = arena_text(arena, request->method),
                              .path = arena_text(arena, request->path),
                              .query = arena_text(arena, request->query),
                              .headers = copy_headers(request->headers, arena),
                              .body = arena_text(arena, request->body),
                              .body_bytes = facts->body_size,
                              .task = arena_text(arena, request->task),
                              .step = facts->outcome.step,
                              .route_step = facts->route_step,
                              .code = facts->outcome.code,
                              .reply = arena_text(arena, outcome_text(reply, &facts->outcome))};
    field_list_append(arena, list, copy);
    return true;
}

static bool gather(const struct call *call, void *out) {
    wdsmock_request_list *list = arena_owner_new(sizeof *list);
    *(wdsmock_request_list **)out = list;
    if (!list)
        return FAIL_NO_MEMORY(call->diag);
    if (!service_each_request(&list->dropped, call, (struct request_filter){0}, keep_request, list))
        return false;
    if (arena_of_owner(list)->failed)
        return FAIL_NO_MEMORY(call->diag);
    return true;
}

int wdsmock_requests(wdsmock_request_list **out, wdsmock *mock, const char *tenant,
                     wdsmock_error *error) {
    *out = NULL;
    if (public_call_in_turn(mock, tenant, gather, out, error) == 0)
        return 0;
    arena_owner_free(*out);
    *out = NULL;
    return -1;
}

const char *wdsmock_request_header(const wdsmock_request *request, const char *name) {
    for (size_t i = 0; i < request->headers.count; i++)
        if (ascii_same_word(request->headers.items[i]->name, name))
            return request->headers.items[i]->value;
    return NULL;
}

void wdsmock_request_list_free(wdsmock_request_list *requests) { arena_owner_free(requests); }
