/* GET /_mock/inspect/selector. */
#include "server/http/handlers.h"

#include "server/service/queries.h"

enum { MOST_VALUES = 100 };

bool handler_inspect_selector(const struct request *request, struct reply *reply) {
    const char *id;
    int64_t step = 0;
    struct selection selection = {0};
    wds_string_list values;
    if (!request_require_query(&id, request, "id") ||
        !request_query_number(&step, request, "step", 0) ||
        !request_require_query(&selection.selector, request, "selector") ||
        !request_query(&selection.attribute, request, "attributeName") ||
        !service_try_selection(&values, &request->call, id, (size_t)step, &selection))
        return false;
    struct emitter json = reply_json(reply);
    reply->is_as_written = true;
    emit_open(emit_key(&json, "Values"), '[');
    for (size_t i = 0; i < values.count && i < MOST_VALUES; i++)
        emit_text(&json, values.items[i]);
    emit_close(&json, ']');
    emit_int(emit_key(&json, "Total"), (int64_t)values.count);
    emit_close(&json, '}');
    return true;
}
