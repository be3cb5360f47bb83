/* The public calls that give the journal. */
#include "server/library/public_call.h"

#include "contract/fields.h"
#include "server/service/journal.h"

struct gathering {
    const wdsmock *mock;
    wdsmock_request_list *list;
};

static wdsmock_header_list copy_headers(const wdsmock *mock, struct span headers,
                                        struct arena *arena) {
    wdsmock_header_list list = {0};
    const char *name, *value;
    while (outcome_next_header(&headers, &name, &value)) {
        wdsmock_header *header = arena_alloc(arena, sizeof *header);
        value = mock->keeps_secrets ? arena_text(arena, value)
                                    : masking_copy_header(arena, name, value);
        if (header)
            *header = (wdsmock_header){arena_text(arena, name), value};
        field_list_append(arena, &list, header);
    }
    return list;
}

static bool keep_request(void *context, const struct logged_request *request) {
    const struct gathering *gathering = context;
    const wdsmock *mock = gathering->mock;
    const struct request_facts *facts = &request->facts;
    struct arena *arena = arena_of_owner(gathering->list);
    char reply[OUTCOME_TEXT_SIZE];
    wdsmock_request *copy = arena_alloc(arena, sizeof *copy);
    if (!copy)
        return false;
    *copy =
        (wdsmock_request){.number = facts->number,
                          .connection = facts->connection,
                          .time = (double)(facts->time - WDS_UNIX_EPOCH) / WDS_TICKS_PER_SEC,
                          .method = arena_text(arena, request->method),
                          .path = instance_show(mock, arena, request->path, masking_add_text),
                          .query = instance_show(mock, arena, request->query, masking_add_text),
                          .headers = copy_headers(mock, request->headers, arena),
                          .body = instance_show(mock, arena, request->body, masking_add_document),
                          .body_bytes = facts->body_size,
                          .task = instance_show(mock, arena, request->task, masking_add_text),
                          .step = facts->outcome.step,
                          .route_step = facts->route_step,
                          .code = facts->outcome.code,
                          .reply = arena_text(arena, outcome_text(reply, &facts->outcome))};
    field_list_append(arena, gathering->list, copy);
    return true;
}

static bool gather(const struct call *call, void *context) {
    struct gathering *gathering = context;
    wdsmock_request_list *list = arena_owner_new(sizeof *list);
    gathering->list = list;
    if (!list)
        return FAIL_NO_MEMORY(call->diag);
    if (!service_each_request(&list->dropped, call, (struct request_filter){0}, keep_request,
                              gathering))
        return false;
    if (arena_of_owner(list)->failed)
        return FAIL_NO_MEMORY(call->diag);
    return true;
}

int wdsmock_requests(wdsmock_request_list **out, wdsmock *mock, const char *tenant,
                     wdsmock_error *error) {
    struct gathering gathering = {.mock = mock};
    int result = public_call_in_turn(mock, tenant, gather, &gathering, error);
    *out = result == 0 ? gathering.list : NULL;
    if (result != 0)
        arena_owner_free(gathering.list);
    return result;
}

const char *wdsmock_request_header(const wdsmock_request *request, const char *name) {
    for (size_t i = 0; i < request->headers.count; i++)
        if (ascii_same_word(request->headers.items[i]->name, name))
            return request->headers.items[i]->value;
    return NULL;
}

void wdsmock_request_list_free(wdsmock_request_list *requests) { arena_owner_free(requests); }
