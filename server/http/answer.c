#include "server/http/answer.h"

#include <stdlib.h>

struct answer *answer_take(struct answer **spare) {
    struct answer *answer = *spare ? *spare : calloc(1, sizeof *answer);
    *spare = NULL;
    if (!answer)
        return NULL;
    answer->diag = (struct diagnostics){0};
    answer->request = (struct request){.call = {.arena = &answer->arena, .diag = &answer->diag},
                                       .body_start = &answer->body_start,
                                       .fields = &answer->fields};
    answer->reply = (struct reply){.body = &answer->body, .warnings = &answer->warnings};
    return answer;
}

static void clear_buffer(struct buffer *buffer) {
    if (buffer->capacity > MIB || buffer->failed)
        buffer_free(buffer);
    buffer->size = 0;
}

void answer_give_back(struct answer **spare, struct answer *answer) {
    service_end_poll(&answer->reply.poll);
    if (answer->reply.route_step)
        service_end_poll(answer->reply.route_step);
    if (*spare) {
        answer_free(answer);
        return;
    }
    arena_clear(&answer->arena);
    clear_buffer(&answer->body);
    clear_buffer(&answer->warnings);
    buffer_free(&answer->body_start);
    clear_buffer(&answer->fields);
    *spare = answer;
}

void answer_free(struct answer *answer) {
    if (!answer)
        return;
    arena_free(&answer->arena);
    buffer_free(&answer->body);
    buffer_free(&answer->warnings);
    buffer_free(&answer->body_start);
    buffer_free(&answer->fields);
    free(answer);
}
