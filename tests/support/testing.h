/* cmocka, and what the C tests share. */
#ifndef TESTS_SUPPORT_TESTING_H
#define TESTS_SUPPORT_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "client/wdsclient.h"
#include "server/wdsmock.h"
#include "util/macros.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* JSON without backslashes. */
#define JSON(...) #__VA_ARGS__

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            assert_string_equal(text, part);                                                       \
    } while (0)

/* cmocka 2 deprecates assert_in_range, and cmocka 1 lacks its successors. */
#define assert_between(value, least, most)                                                         \
    do {                                                                                           \
        long long actual_ = (long long)(value);                                                    \
        if (actual_ < (long long)(least) || actual_ > (long long)(most))                           \
            fail_msg("%s is %lld, not from %s to %s", #value, actual_, #least, #most);             \
    } while (0)

/* The bytes that malloc has handed out. Only glibc tells; elsewhere it is 0. */
size_t heap_in_use(void);
/* A file's text; free() releases it. */
char *read_text_file(const char *path);

/* cmocka fixtures that keep a running server in *state. */
int start_mock(void **state);
int stop_mock(void **state);
#define MOCK_TEST(test) cmocka_unit_test_setup_teardown(test, start_mock, stop_mock)

void seed(wdsmock *mock, const char *fixtures);
wds_client *client_of(const wdsmock *mock, wds_api api, bool xml);
/* The status of a task that must have one. */
wds_status *status_of(wds_client *client, const char *id);
/* The state that the next poll gets, by name. */
const char *poll_state(wds_client *client, const char *id);

/* Sends one request over a plain socket. 0 if no reply came. */
int http_code_of(const wdsmock *mock, const char *method, const char *path, const char *body);

#endif
