/* The lines of --verbose and --watch, and a running server's warnings. They go to stderr, but a
 * reader that has stopped never stops the server. */
#ifndef SERVER_CLI_VERBOSE_H
#define SERVER_CLI_VERBOSE_H

#define VERBOSE_WARNING "wdsmock: warning: "

/* For any thread. Drops the line if stderr has no room for it. */
void verbose_print(const char *prefix, const char *line);
/* Once the server has stopped: says how many lines were dropped since it last did, if any, and if
 * stderr has room. */
void verbose_report_dropped(void);

#endif
