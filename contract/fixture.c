#include "contract/fixture.h"

const char *const fixture_kind_names[KIND_COUNT] = {"task", "match", "crawler", "page", "job"};
const char *const fixture_drop_names[DROP_COUNT] = {"reset", "close", "hang"};
