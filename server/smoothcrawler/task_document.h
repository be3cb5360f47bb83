/* SmoothCrawler-Cluster's Task document. Much of it is free-form, so it stays a Jansson tree. */
#ifndef SERVER_SMOOTHCRAWLER_TASK_DOCUMENT_H
#define SERVER_SMOOTHCRAWLER_TASK_DOCUMENT_H

#include "contract/json/read.h"

#define RUNNING_CONTENT "running_content"
#define IN_PROGRESSING_ID "in_progressing_id"
#define RUNNING_RESULT "running_result"
#define RUNNING_STATUS "running_status"
#define RESULT_DETAIL "result_detail"
#define SUCCESS_COUNT "success_count"
#define FAIL_COUNT "fail_count"

/* Whether the object has any key of a Task document. */
bool task_document_has_key(const json_t *object);

/* A new, valid document that has every key, in the library's order and spelling; or NULL. */
json_t *task_document_read(struct reader *reader, const json_t *object);
/* That of a Runner that has had no batch; NULL without memory. */
json_t *task_document_fresh(struct reader *reader);

/* Reports what a real Runner cannot run in `given`, which task_document_read has made `task` of. */
bool task_document_check_as_real(const json_t *given, const json_t *task, struct diagnostics *diag);

/* A task_id or in_progressing_id, which may be an integer or text. */
bool task_document_item_number(int64_t *out, const json_t *value);

/* Of a valid document. */
const char *task_document_status(const json_t *task);
bool task_document_has_status(const json_t *task, const char *status);

#endif
