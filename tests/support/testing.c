#include "tests/support/testing.h"

#include <arpa/inet.h>
#include <malloc.h>
#include <unistd.h>

size_t heap_in_use(void) {
#ifdef __GLIBC__
    return mallinfo2().uordblks;
#else
    return 0;
#endif
}

char *read_text_file(const char *path) {
    char *text = NULL;
    size_t size = 0;
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    assert_true(getdelim(&text, &size, '\0', file) > 0);
    fclose(file);
    return text;
}

int start_mock(void **state) { return wdsmock_start((wdsmock **)state, NULL, NULL); }

int stop_mock(void **state) {
    wdsmock_stop(*state);
    return 0;
}

void seed(wdsmock *mock, const char *fixtures) {
    wdsmock_error error;
    wdsmock_seed(mock, NULL, fixtures, &error);
    assert_string_equal(error.message, "");
}

wds_client *client_of(const wdsmock *mock, wds_api api, bool xml) {
    wds_client *client;
    wds_client_options options = {WDS_CLIENT_OPTIONS_VERSION, api, xml};
    assert_int_equal(wds_client_new(&client, wdsmock_url(mock), &options, NULL), WDS_OK);
    return client;
}

wds_status *status_of(wds_client *client, const char *id) {
    wds_status *status;
    wds_error error;
    wds_task_status(&status, client, &(wds_download_task){.id = id}, &error);
    assert_string_equal(error.message, "");
    return status;
}

const char *poll_state(wds_client *client, const char *id) {
    wds_status *status = status_of(client, id);
    const char *name = wds_state_name(status->state);
    wds_status_free(status);
    return name;
}

int http_code_of(const wdsmock *mock, const char *method, const char *path, const char *body) {
    struct sockaddr_in address = {AF_INET, htons(wdsmock_port(mock)), {htonl(INADDR_LOOPBACK)}};
    char text[1024];
    int code = 0, connection = socket(AF_INET, SOCK_STREAM, 0);
    int length = snprintf(text, sizeof text, "%s %s HTTP/1.0\r\nContent-Length: %zu\r\n\r\n%s",
                          method, path, strlen(body), body);
    assert_int_equal(connect(connection, (struct sockaddr *)&address, sizeof address), 0);
    send(connection, text, length, MSG_NOSIGNAL);
    ssize_t size = recv(connection, text, sizeof text - 1, MSG_WAITALL);
    text[size > 0 ? size : 0] = '\0';
    sscanf(text, "HTTP/%*s %d", &code);
    close(connection);
    return code;
}
