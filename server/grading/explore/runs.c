/* Each run has a port of its own, which chooses its tenant. A path would not do, since the vendor's
 * v1 client drops it, as does many a program. */
#include "server/grading/explore/explore.h"

#include "server/service/reports.h"
#include "server/service/tasks.h"
#include "util/stopwatch.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static void add_replaced(struct buffer *out, struct span text, const char *old, const char *new) {
    size_t length = strlen(old);
    for (const char *found; (found = memmem(text.start, text.length, old, length));) {
        buffer_append(out, text.start, (size_t)(found - text.start));
        buffer_add(out, new);
        text = span_from(text, (size_t)(found - text.start) + length);
    }
    buffer_append(out, text.start, text.length);
}

/* NULL after an error. */
static const char *make_folder(const char *parent, const char *name, struct run *run,
                               struct diagnostics *diag) {
    const char *path = parent ? arena_format(&run->arena, "%s/%s", parent, name) : NULL;
    if (!path || mkdir(path, S_IRWXU) == 0)
        return path;
    FAIL(diag, "cannot make the folder %s: %s", path, strerror(errno));
    return NULL;
}

/* Ends with NULL. Sets run->out if the command uses it. */
static const char **arguments_of(struct run *run, struct strings command, const char *out) {
    const char **argv = arena_array(&run->arena, command.count + 1, sizeof *argv);
    for (size_t i = 0; argv && i < command.count; i++) {
        struct buffer argument = {0};
        add_replaced(&argument, span_of(command.items[i]), OUT_MARK, out);
        argv[i] = arena_take(&run->arena, &argument);
        if (strstr(command.items[i], OUT_MARK))
            run->out = out;
    }
    return argv;
}

static const char *authority_of(const struct run *run, struct arena *arena) {
    return arena_format(arena, "%s:%d", run->port.listener.host, run->port.listener.port);
}

/* With a TMPDIR of its own, a command that is killed leaves no file behind. */
static char **environment_of(struct run *run, const struct explorer *explorer, const char *tmp) {
    struct arena *arena = &run->arena;
    const char *authority = authority_of(run, arena);
    const char *url = arena_format(arena, "%.*s://%s",
                                   SPAN_ARGS(span_up_to_any(span_of(explorer->mock->url), ":")),
                                   authority ? authority : "");
    struct strings variables = child_addresses(url ? url : "", explorer->options->auth, arena);
    field_list_append(arena, &variables, arena_format(arena, "TMPDIR=%s", tmp));
    return child_environment(variables, arena);
}

bool run_start(struct run *out, struct explorer *explorer, struct trial *trial,
               const char *fixture) {
    struct diagnostics *diag = &explorer->grader.diag;
    wdsmock *mock = explorer->mock;
    wdsmock_error error;
    *out = (struct run){0};
    if (!daemon_open_port(&out->port, mock->daemon, mock->listener.host, diag))
        return false;
    /* An earlier run may have had this port, and a request of it may have ended late. */
    if (wdsmock_reset(mock, out->port.tenant, &error) != 0 ||
        (fixture && wdsmock_seed(mock, out->port.tenant, fixture, &error) != 0))
        return FAIL(diag, "%s", error.message);
    out->folder = make_folder(explorer->folder, out->port.tenant, out, diag);
    const char *output = make_folder(out->folder, "out", out, diag);
    const char *tmp = make_folder(output ? out->folder : NULL, "tmp", out, diag);
    const char **argv = tmp ? arguments_of(out, explorer->options->grading.command, output) : NULL;
    char **environment = tmp ? environment_of(out, explorer, tmp) : NULL;
    if (out->arena.failed)
        return FAIL_NO_MEMORY(diag);
    trial->mock = mock;
    return tmp && trial_spawn(&explorer->grader, trial, argv, environment);
}

size_t run_measure(struct run *run, const struct trial *trial) {
    const double pause_sec = 0.1;
    if (run->out && (trial->state != TRIAL_RUNS || trial->seconds >= run->next_measure)) {
        double start = stopwatch_seconds();
        run->out_size = folders_measure(run->out);
        run->next_measure = trial->seconds + pause_sec + 20 * (stopwatch_seconds() - start);
    }
    return run->out_size;
}

/* What the command wrote */

struct reading {
    struct output_reader reader;
    const struct run *run;
    struct diagnostics *diag;
};

/* The run's own address and folder must not make its output differ from that of other runs. */
static void add_output(const struct reading *reading, const char *name, struct span text) {
    struct arena *arena = reading->reader.arena;
    const char *authority = authority_of(reading->run, arena);
    struct buffer first = {0}, second = {0};
    add_replaced(&first, text, authority ? authority : "?", "SERVER");
    add_replaced(&second, span_of_buffer(&first), reading->run->folder, "FOLDER");
    output_add(&reading->reader, name, span_of_buffer(&second));
    arena->failed |= first.failed || second.failed;
    buffer_free(&first);
    buffer_free(&second);
}

static void add_to_log(struct buffer *log, struct span text) {
    buffer_append(log, text.start, text.length);
    buffer_put(log, '\n');
}

static void read_file(void *context, const char *path, const struct stat *about) {
    const struct reading *reading = context;
    if (!S_ISREG(about->st_mode))
        return;
    struct buffer text = {0};
    FILE *file = fopen(path, "re");
    if (!file)
        FAIL(reading->diag, "cannot read %s: %s", path, strerror(errno));
    else if (buffer_reserve(&text, (size_t)about->st_size))
        text.size = fread(text.data, 1, (size_t)about->st_size, file);
    if (file)
        fclose(file);
    reading->reader.arena->failed |= text.failed;
    if (span_ends_with(span_of(path), ".log"))
        add_to_log(reading->reader.log, span_of_buffer(&text));
    else
        add_output(reading, path + strlen(reading->run->out) + 1, span_of_buffer(&text));
    buffer_free(&text);
}

static void read_writing(struct reading *reading, struct trial *trial) {
    if (reading->run->out)
        add_to_log(reading->reader.log, trial_output(trial));
    else if (trial->state == TRIAL_EXITED)
        add_output(reading, "", trial_output(trial));
    if (reading->run->out && trial->state == TRIAL_EXITED)
        folders_walk(reading->run->out, read_file, reading);
    add_to_log(reading->reader.log, trial_stderr(trial));
}

/* What the server saw */

static const char *text_or_empty(struct arena *arena, const char *text) {
    const char *copy = arena_text(arena, text);
    return copy ? copy : "";
}

static bool keep_call(void *context, const struct event *event) {
    struct record *record = context;
    struct arena *arena = &record->arena;
    record->has_requests = true;
    if (event->operation < OPERATION_START || event->only_looks)
        return true;
    char key[MAP_DIGEST_SIZE];
    struct buffer reply = {0};
    if (event->outcome == OUTCOME_ABANDONED)
        buffer_add(&reply, "no reply before the program stopped waiting");
    else
        event_explain_reply(&reply, event);
    const char *reply_text = arena_take(arena, &reply);
    const char *parts[] = {event_operation_names[event->operation], event->url, event->selectors};
    struct seen_call *call = arena_alloc(arena, sizeof *call);
    if (!call)
        return false;
    *call = (struct seen_call){.operation = event->operation,
                               .task = text_or_empty(arena, event->task),
                               .url = text_or_empty(arena, event->url),
                               .selectors = text_or_empty(arena, event->selectors),
                               .key = text_or_empty(arena, map_digest(key, parts, COUNT_OF(parts))),
                               .reply = reply_text ? reply_text : "",
                               .samples = text_or_empty(arena, event->samples),
                               .reply_size = event->reply_size,
                               .matches = event->matches,
                               .is_answered = event->code == 200 && event->fault == FAULT_NONE &&
                                              !event->was_cut,
                               .is_faulted = event->fault != FAULT_NONE};
    field_list_append(arena, &record->calls, call);
    return true;
}

static void keep_finding(const struct finding_sink *sink, const struct finding *finding) {
    struct record *record = sink->context;
    struct finding *copy = arena_alloc(&record->arena, sizeof *copy);
    if (copy)
        *copy = (struct finding){.rule = finding->rule,
                                 .message = text_or_empty(&record->arena, finding->message)};
    field_list_append(&record->arena, &record->findings, copy);
}

static bool read_tasks(struct record *record, const struct call *call) {
    struct task_filter filter = {KIND_TASK, .limit = 1};
    struct task_page page;
    if (!service_list_tasks(&page, call, &filter))
        return false;
    filter.limit += page.total;
    if (!service_list_tasks(&page, call, &filter))
        return false;
    struct arena *arena = &record->arena;
    for (const struct task_summary *each = page.items; each < page.items + page.count; each++) {
        struct seen_task *task =
            each->lineage.job || each->lineage.parent
                ? map_find_or_add(&record->tasks, arena_text(arena, each->id), sizeof *task, arena)
                : NULL;
        if (task)
            *task = (struct seen_task){task->link, text_or_empty(arena, each->url),
                                       text_or_empty(arena, each->lineage.parent), !each->is_copy,
                                       each->was_asked_about};
    }
    return true;
}

static bool read_tenant(const struct call *call, void *context) {
    struct record *record = context;
    uint64_t dropped;
    service_report(call, (struct finding_sink){keep_finding, record, .is_final = true});
    if (!service_each_event(&dropped, call, (struct event_filter){0}, keep_call, record))
        return false;
    record->has_lost_requests = dropped > 0;
    return read_tasks(record, call);
}

bool run_read(struct record *out, struct run *run, struct explorer *explorer, struct trial *trial,
              const struct record *clean) {
    struct diagnostics *diag = &explorer->grader.diag;
    *out = (struct record){.state = trial->state,
                           .exit_code = child_exit_code(&trial->child),
                           .seconds = trial->seconds};
    struct reading reading = {
        {&out->output, clean ? &clean->output : NULL, &out->log, &out->arena}, run, diag};
    read_writing(&reading, trial);
    struct call call = {explorer->mock->service, run->port.tenant, &run->arena, .diag = diag};
    if (!service_run_in_turn(&call, read_tenant, out))
        return false;
    if (out->arena.failed || out->log.failed || trial->text.failed)
        return FAIL_NO_MEMORY(diag);
    return diag->count == 0;
}

void run_close(struct run *run, wdsmock *mock) {
    if (!run->port.listener.port)
        return;
    daemon_close_port(&run->port);
    wdsmock_reset(mock, run->port.tenant, NULL);
    if (run->folder)
        folders_remove(run->folder);
    arena_free(&run->arena);
    *run = (struct run){0};
}

void run_free_record(struct record *record) {
    output_free(&record->output);
    map_free(&record->tasks, NULL);
    buffer_free(&record->log);
    arena_free(&record->arena);
}
