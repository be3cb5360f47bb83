/* Each tenant's SmoothCrawler nodes, and the download tasks that their items are. A submitted
 * document is stored; how far its Runner has come lives in memory, as a script's position does. */
#ifndef SERVER_SERVICE_CRAWLERS_H
#define SERVER_SERVICE_CRAWLERS_H

#include "contract/json/write.h"
#include "server/service/task_view.h"
#include "server/state/state.h"

/* Writes the node's document; if `moves`, after the Runner's next write. */
bool crawler_get(struct emitter *out, const struct call *call, const char *name, bool moves);
bool crawler_put(const struct call *call, const char *name, const json_t *document);
/* Stops the Runner where it is, and gives its batch to the node `by`; or changes nothing. */
bool crawler_take_over(const struct call *call, const char *name, const char *by);

/* The item whose id is {name}.{task_id}, or the error of an unknown task. */
bool crawler_find_item(struct task_view *out, const struct call *call, const char *id,
                       bool is_poll);
/* Visits every item that no stored task hides. The views have no `item`. */
bool crawler_each_item(const struct call *call,
                       void (*visit)(void *context, const struct task_view *view), void *context);

/* Puts the Runner back to its stored document. */
void crawler_forget(struct tenant *tenant, const char *name);
void crawlers_free(struct tenant *tenant);

#endif
