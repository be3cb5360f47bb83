/* libwdsclient on a libcurl that raises SIGPIPE, as 7.81 does when a TLS peer resets. tests.mk has
 * the linker send these two of its functions here. */
#include "tests/support/testing.h"

#include <curl/curl.h>
#include <signal.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
CURLcode __real_curl_easy_perform(CURL *curl), __wrap_curl_easy_perform(CURL *curl);
void __real_curl_easy_cleanup(CURL *curl), __wrap_curl_easy_cleanup(CURL *curl);

static int raised;

CURLcode __wrap_curl_easy_perform(CURL *curl) {
    raised += raise(SIGPIPE) == 0;
    return __real_curl_easy_perform(curl);
}

void __wrap_curl_easy_cleanup(CURL *curl) {
    raised += raise(SIGPIPE) == 0;
    __real_curl_easy_cleanup(curl);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static volatile sig_atomic_t received;

static void on_sigpipe(int number) { received++; }

static void use_a_client(wdsmock *mock) {
    raised = 0;
    received = 0;
    signal(SIGPIPE, on_sigpipe);
    wds_client *client = client_of(mock, WDS_API_V3, false);
    assert_string_equal(poll_state(client, "deleted"), "Deleted");
    wds_client_free(client);
    assert_int_equal(raised, 2);
}

static void the_host_never_gets_it(void **state) {
    use_a_client(*state);
    assert_int_equal(received, 0);
    raise(SIGPIPE);
    assert_int_equal(received, 1);
}

static void one_that_the_host_was_holding_is_still_there(void **state) {
    sigset_t sigpipe;
    sigemptyset(&sigpipe);
    sigaddset(&sigpipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &sigpipe, NULL);
    raise(SIGPIPE);
    use_a_client(*state);
    assert_int_equal(received, 0);
    pthread_sigmask(SIG_UNBLOCK, &sigpipe, NULL);
    assert_int_equal(received, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MOCK_TEST(the_host_never_gets_it),
        MOCK_TEST(one_that_the_host_was_holding_is_still_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
