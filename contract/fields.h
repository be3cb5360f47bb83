/* The contract's records as tables. They drive reading, writing, comparing and storing, so a field
 * is named here and in the database schema, and nowhere else. */
#ifndef CONTRACT_FIELDS_H
#define CONTRACT_FIELDS_H

#include "contract/wdscontract.h"
#include "util/arena.h"

enum field_kind {
    FIELD_TEXT,   /* const char * */
    FIELD_BOOL,   /* bool */
    FIELD_INT,    /* int32_t */
    FIELD_REAL,   /* double */
    FIELD_DATE,   /* wds_date */
    FIELD_STATE,  /* wds_state */
    FIELD_RECORD, /* a pointer to a record of `type` */
    FIELD_LIST    /* a list of records of `type`; of strings if that is NULL */
};

enum field_flag {
    REQUIRED = 1,     /* must be present and not null */
    NULLABLE = 2,     /* for a date; text, records and lists are nullable unless required */
    NOT_NEGATIVE = 4, /* a length of time */
    ALIAS = 8,        /* the next field again, in JSON only */
    EXTRAS = 16,      /* a text that holds a JSON object; on the wire, its members are fields */
};

struct field {
    const char *name;
    const char *column; /* in the database */
    size_t offset;
    enum field_kind kind;
    unsigned flags;
    const struct record_type *type;
};

struct record_type {
    const char *name; /* its element in XML */
    size_t size;
    const struct field *fields; /* in wire order */
    size_t count;
};

enum { MAX_FIELDS = 32 };

/* A bit for each field of a record, in the order of its table. */
typedef uint32_t field_set;
#define ALL_FIELDS UINT32_MAX

static inline bool field_set_has(field_set fields, size_t index) { return fields >> index & 1; }

/* The bit of the field that is stored in this member of a record. */
#define HEADER_FIELD(member) field_bit(&fields_of_header, offsetof(wds_http_header, member))
#define ATTEMPT_FIELD(member) field_bit(&fields_of_attempt, offsetof(wds_download_info, member))
#define STATUS_FIELD(member) field_bit(&fields_of_status, offsetof(wds_status, member))
field_set field_bit(const struct record_type *type, size_t offset);

/* The fields of a status that hold its attempts. */
#define STATUS_HISTORY (STATUS_FIELD(result) | STATUS_FIELD(intermed_results))
/* Those that each step holds, beyond its state and its task's URL. */
#define STATUS_DETAILS (~(STATUS_FIELD(url) | STATUS_FIELD(state)))

/* The layout of every wds_*_list. */
struct list {
    const void **items;
    size_t count;
};

/* What the server needs of the vendor's JobConfig. */
struct job_config {
    const char *job_name;
    wds_string_list start_urls;
};

/* What a crawl or a scrape asks for. CrawlParams has only the selector and the attribute. */
struct selection {
    const char *name, *selector, *attribute, *convert;
};

struct scrape_result {
    const char *name;
    wds_string_list values;
};

/* The name under which v3 asks for the values of a single scrape. */
#define SOLE_SCRAPE_NAME "Data"

extern const struct record_type fields_of_status, fields_of_attempt, fields_of_header,
    fields_of_cookie, fields_of_task, fields_of_job_config, fields_of_crawl_params,
    fields_of_scrape_params, fields_of_scrape_result;

static inline const void *field_in(const void *record, const struct field *field) {
    return (const char *)record + field->offset;
}

/* What each item of a FIELD_LIST is. */
static inline struct field item_field(const struct field *list) {
    return (struct field){
        .kind = list->type ? FIELD_RECORD : FIELD_TEXT, .flags = REQUIRED, .type = list->type};
}

static inline struct list list_at(const void *member) {
    struct list list;
    memcpy(&list, member, sizeof list);
    return list;
}

static inline const void *pointer_at(const void *member) {
    const void *pointer;
    memcpy(&pointer, member, sizeof pointer);
    return pointer;
}

/* Appends to any wds_*_list that only this function has grown. A NULL item is left out, and `arena`
 * records any lack of memory. */
void field_list_append(struct arena *arena, void *member, const void *item);

/* The field that has this name on the wire, in any case; or NULL. */
const struct field *field_named(const struct record_type *type, const char *name);
/* The field that holds the fields that the contract lacks; or NULL. */
const struct field *field_of_extras(const struct record_type *type);
bool field_can_be_null(const struct field *field);
bool field_is_null(const struct field *field, const void *member);

#endif
