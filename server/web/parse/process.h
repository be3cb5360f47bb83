/* A child process that parses pages, so that nothing a parser does can reach the server.
 *
 * The program that embeds us never hears of it: it sends no SIGCHLD, wait() does not see it, and no
 * pthread_atfork handler runs. That rules out exec, which would bring SIGCHLD back. So the child is
 * a copy of one thread of the server, and must not call malloc, whose lock another thread may have
 * held at that moment. */
#ifndef SERVER_WEB_PARSE_PROCESS_H
#define SERVER_WEB_PARSE_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* The child reads this and then the page from its socket. It answers with a struct parse_result
 * and, if that is PARSE_DONE, with the dom's nodes, text and strings. */
struct parse_request {
    size_t size;
    double seconds; /* of processor time, after which SIGPROF ends the child */
    bool is_xml;
};

/* Zeroed: there is none. */
struct process {
    pid_t pid;
    int socket;
};

/* On failure, errno says why. */
bool process_start(struct process *process, size_t memory_limit);
/* Kills it if need be. Returns its status, as from waitpid; 0 if there was none. */
int process_end(struct process *process);

#endif
