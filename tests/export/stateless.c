// A program that forgets the stored state of two exports.
#include <stdio.h>

#include "gru_model.h"
#include "my_net_model.h"

int main(void) {
    static char memory[1];
    const GruProblem problem = {.steps = 1, .batch = 1, .tokens = 1, .cores = 1};
    const GruTensors tensors = {.x = memory};
    const int refused = gru_launch(&problem, &tensors, memory, 1, NULL) == GRU_NULL_POINTER;
    printf("%d|%s\n", refused, gru_last_error());

    const MyNetProblem other = {.steps = 1, .batch = 1, .tokens = 1, .cores = 1};
    const MyNetTensors others = {.x = memory};
    const int also_refused = my_net_launch(&other, &others, memory, 1, NULL) == MY_NET_NULL_POINTER;
    printf("%d|%s\n", also_refused, my_net_last_error());
    puts(my_net_get_stored_state(memory, 2, memory));
    return 0;
}
