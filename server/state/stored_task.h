/* A stored task, as a struct task. */
#ifndef SERVER_STATE_STORED_TASK_H
#define SERVER_STATE_STORED_TASK_H

#include "server/state/task.h"

struct task stored_task_of(struct entry *entry);

#endif
