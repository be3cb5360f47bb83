#include "server/service/fixtures.h"

#include "server/fixtures/loader.h"
#include "server/service/changes.h"

struct seeder {
    struct change change;
    const struct seeding *seeding;
    bool has_fixture;
};

static bool take_fixture(void *context, const struct fixture *fixture) {
    struct seeder *seeder = context;
    const struct seeding *seeding = seeder->seeding;
    struct diagnostics *diag = seeder->change.call->diag;
    bool is_task = fixture->kind == KIND_TASK;
    if (seeding->only_name && (!is_task || strcmp(fixture->id, seeding->name) != 0))
        return FAIL(diag, "\"%.80s\" is not the task in the URL, \"%.80s\"", fixture->id,
                    seeding->name);
    if (seeding->ids && is_task) {
        buffer_append(seeding->ids, fixture->id, strlen(fixture->id) + 1);
        if (seeding->ids->failed)
            return FAIL_NO_MEMORY(diag);
    }
    if (seeding->counts)
        seeding->counts[fixture->kind]++;
    seeder->has_fixture = true;
    return change_add_fixture(&seeder->change, fixture);
}

bool service_seed(const struct call *call, const struct seeding *seeding) {
    struct seeder seeder = {.change.call = call, .seeding = seeding};
    struct loader_options loader = {.take = take_fixture,
                                    .context = &seeder,
                                    .diag = call->diag,
                                    .keep_secrets = seeding->keep_secrets,
                                    .text_is_yaml = seeding->is_yaml,
                                    .is_stopping = &call->service->is_stopping};
    bool ok = loader_read_text(&loader, seeding->text, seeding->name);
    if (ok && seeding->only_name && !seeder.has_fixture) {
        FAIL(call->diag, "the body holds no task");
        ok = false;
    }
    if (ok)
        change_forget_refusals(call);
    return change_end(&seeder.change, ok);
}
