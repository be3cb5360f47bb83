/* The lines of --verbose. They go to stderr, but a reader that has stopped never stops the server.
 */
#ifndef SERVER_CLI_VERBOSE_H
#define SERVER_CLI_VERBOSE_H

/* For one thread at a time. Drops the line if stderr has no room for it. */
void verbose_print(const char *line);
/* Says how many lines were dropped since it last did, if any, and if stderr has room. */
void verbose_report_dropped(void);

#endif
