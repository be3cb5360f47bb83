#include "server/web/select/meter.h"

#include <stdlib.h>

void meter_fail_steps(struct meter *meter) {
    if (!meter->failed)
        FAIL_AS(meter->diag, CAUSE_UNPROCESSABLE,
                "selecting on this page takes more than the limit of %d steps for one request",
                MAX_SELECTOR_STEPS);
    meter->failed = true;
}

void meter_fail_size(struct meter *meter) {
    if (!meter->failed)
        FAIL_AS(meter->diag, CAUSE_UNPROCESSABLE,
                "the result is larger than the limit of %zu MiB or %d values for one request",
                MAX_RESULT_BYTES / MIB, MAX_RESULT_VALUES);
    meter->failed = true;
}

void meter_fail_memory(struct meter *meter) {
    if (!meter->failed)
        FAIL_NO_MEMORY(meter->diag);
    meter->failed = true;
}

void *meter_alloc(struct meter *meter, size_t size) {
    if (!meter_charge(meter, size / BYTES_PER_STEP))
        return NULL;
    void *memory = calloc(1, size);
    if (!memory)
        meter_fail_memory(meter);
    return memory;
}
