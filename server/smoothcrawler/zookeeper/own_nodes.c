#include "server/smoothcrawler/zookeeper/own_nodes.h"

#include <stdlib.h>

struct own_node {
    struct map_link link;
    int64_t created_ms; /* tells it from one that someone else has made in its place */
};

/* "" at the root; NULL without memory. */
static const char *parent_of(const struct visit *visit, const char *path) {
    const char *parent = arena_copy(visit->arena, path, (size_t)(strrchr(path, '/') - path));
    if (!parent)
        FAIL_NO_MEMORY(visit->diag);
    return parent;
}

/* Without memory to note it in, the node is only left behind. */
static enum answer perform_and_note(const struct visit *visit, struct operation *operation) {
    enum answer answer = session_perform(visit, operation);
    if (answer != ANSWER_OK)
        return answer;
    struct own_node *node = map_find(visit->own_nodes, operation->path);
    if (!node)
        node = map_add_new(visit->own_nodes, operation->path, sizeof *node);
    if (node)
        node->created_ms = operation->stamp.created_ms;
    return answer;
}

enum answer own_nodes_adopt(const struct visit *visit, const char *path) {
    return perform_and_note(visit, &(struct operation){.verb = NODE_STAT, .path = path});
}

static enum answer create_parents(const struct visit *visit, const char *path) {
    for (const char *end = strchr(path + 1, '/'); end; end = strchr(end + 1, '/')) {
        struct operation create = {.verb = NODE_CREATE,
                                   .path = arena_copy(visit->arena, path, (size_t)(end - path))};
        if (!create.path) {
            FAIL_NO_MEMORY(visit->diag);
            return ANSWER_FAILED;
        }
        /* Asked first: where we may not write, a create fails even if the node exists. */
        struct operation look = {.verb = NODE_STAT, .path = create.path};
        enum answer answer = session_perform(visit, &look);
        if (answer == ANSWER_NO_NODE)
            answer = perform_and_note(visit, &create);
        if (answer != ANSWER_OK && answer != ANSWER_CONFLICT)
            return answer;
    }
    return ANSWER_OK;
}

enum answer own_nodes_create(const struct visit *visit, struct operation *create) {
    enum answer answer = perform_and_note(visit, create);
    if (answer != ANSWER_NO_NODE)
        return answer;
    answer = create_parents(visit, create->path);
    return answer == ANSWER_OK ? perform_and_note(visit, create) : answer;
}

/* ANSWER_NO_NODE also if another has taken its place. */
static enum answer delete_node(const struct visit *visit, const struct own_node *node) {
    struct operation look = {.verb = NODE_STAT, .path = node->link.key};
    enum answer answer = session_perform(visit, &look);
    if (answer != ANSWER_OK)
        return answer;
    if (look.stamp.created_ms != node->created_ms)
        return ANSWER_NO_NODE;
    return session_perform(visit, &(struct operation){.verb = NODE_DELETE, .path = look.path});
}

bool own_nodes_remove(const struct visit *visit, const char *path) {
    for (; path && *path; path = parent_of(visit, path)) {
        struct own_node *node = map_find(visit->own_nodes, path);
        enum answer answer = node ? delete_node(visit, node) : ANSWER_NO_NODE;
        if (answer != ANSWER_OK && answer != ANSWER_NO_NODE)
            return answer != ANSWER_AWAY;
        if (node)
            map_remove(visit->own_nodes, &node->link);
        free(node);
    }
    return true;
}
