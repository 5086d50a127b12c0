/* The exported header as C99: prints the status of each kind of bad call. */
#include <stdio.h>
#include <string.h>

#include "gru_api.h"

#define SHOW(what, call) printf("%s: %d\n", what, (int)(call))

int main(void) {
    static char memory[32];
    const GruProblem good = {.steps = 4, .batch = 2, .tokens = 8, .cores = 24};
    const GruProblem miscounted = {.steps = 4, .batch = 2, .tokens = 7, .cores = 24};
    const GruProblem coreless = {.steps = 4, .batch = 2, .tokens = 8, .cores = 0};
    GruTensors absent = {0}, present;
    uint64_t size = 0;

    memset(&present, 0x10, sizeof present); /* each call is refused before these addresses are used */
    SHOW("miscounted", gru_get_workspace_size(&miscounted, &size));
    SHOW("coreless", gru_get_workspace_size(&coreless, &size));
    SHOW("good", gru_get_workspace_size(&good, &size));
    SHOW("absent", gru_launch(&good, &absent, memory, size, NULL));
    SHOW("short", gru_launch(&good, &present, memory, size - 1, NULL));
    return 0;
}
