/* A parsed page. Once it is made, any number of threads may select on it at once. */
#ifndef SERVER_WEB_SELECT_DOM_H
#define SERVER_WEB_SELECT_DOM_H

#include "server/web/select/tree.h"

/* The caller fills in `nodes`, `text` and `strings`, and then calls dom_finish. NULL without
 * memory. */
struct dom *dom_new(struct dom_shape shape, bool is_xml);
/* False unless every link and offset in the dom is sound. Only then may it be used. */
bool dom_finish(struct dom *dom);
/* NULL is allowed. */
void dom_free(struct dom *dom);

#endif
