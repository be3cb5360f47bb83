#include "server/smoothcrawler/zookeeper/ensemble.h"

#include "server/smoothcrawler/names.h"
#include "server/stated_limits.h"
#include "util/text/numbers.h"

#define DEFAULT_PORT "2181"

static bool is_port(struct span text) {
    int port;
    return number_parse_port(&port, text) && ascii_is_digit(text.start[0]) && port > 0;
}

static bool add_server(struct buffer *hosts, struct span server) {
    bool has_brackets = span_starts_with(server, "[");
    struct span host =
        has_brackets ? span_up_to_any(span_from(server, 1), "]") : span_up_to_any(server, ": ");
    size_t host_end = host.length + (has_brackets ? 2 : 0);
    if (host.length == 0 || host_end > server.length)
        return false;
    struct span rest = span_from(server, host_end);
    struct span port = rest.length ? span_from(rest, 1) : span_of(DEFAULT_PORT);
    buffer_format(hosts, "%s%.*s:%.*s", hosts->size ? "," : "", SPAN_ARGS(host), SPAN_ARGS(port));
    return (rest.length == 0 || rest.start[0] == ':') && is_port(port);
}

static bool add_servers(struct buffer *hosts, struct span servers) {
    for (struct span server; span_split(&servers, ',', &server);)
        if (!add_server(hosts, span_trim(server)))
            return false;
    return true;
}

static bool check_chroot(struct span chroot, struct arena *arena, struct diagnostics *diag) {
    struct span name;
    span_split(&chroot, '/', &name);
    while (span_split(&chroot, '/', &name)) {
        const char *text = span_copy(arena, name);
        if (!text)
            return FAIL_NO_MEMORY(diag);
        struct diagnostics why = {0};
        if (!names_check_node(text, &why))
            return FAIL(diag, "in the ZooKeeper's chroot, %s", why.first);
    }
    return true;
}

bool ensemble_parse(struct ensemble *out, const char *text, struct arena *arena,
                    struct diagnostics *diag) {
    struct span whole = span_trim(span_of(text));
    if (whole.length > MAX_ZOOKEEPER_ADDRESS_BYTES)
        return FAIL(diag, "the ZooKeeper's address is over the limit of %d bytes",
                    MAX_ZOOKEEPER_ADDRESS_BYTES);
    struct span servers = span_up_to_any(whole, "/");
    struct span chroot = span_from(whole, servers.length);
    if (span_ends_with(chroot, "/"))
        chroot.length--;
    struct buffer hosts = {0};
    bool is_valid = add_servers(&hosts, servers);
    *out = (struct ensemble){arena_take(arena, &hosts), span_copy(arena, chroot)};
    if (!is_valid)
        return FAIL(diag,
                    "\"%.200s\" is no ZooKeeper's address; write HOST[:PORT], or several with "
                    "commas, and then any /chroot",
                    text);
    if (arena->failed)
        return FAIL_NO_MEMORY(diag);
    return check_chroot(chroot, arena, diag);
}
