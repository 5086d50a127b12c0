/* Three exports in one program. Each runs one step on zeros, in buffers of exactly the sizes that it reports. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ascend_sim_runtime.h"
#include "gru_model.h"
#include "kept_model.h"
#include "my_net_model.h"

static void* session;

static void* buffer(uint64_t bytes, AscendSimRole role) {
    char* memory = calloc(bytes + 32, 1);
    memory += 32 - (uintptr_t)memory % 32;
    ascend_sim_add_buffer(session, "buffer", memory, bytes, role);
    return memory;
}

#define RUN(name, Name)                                                                               \
    do {                                                                                              \
        const Name##Info* info = name##_get_info();                                                   \
        const Name##Problem problem = {.steps = 1, .batch = 1, .tokens = 1, .cores = 24};             \
        const int sublayers = info->layers * info->directions, width = info->directions * info->hidden;   \
        const int column = 3 * info->hidden * info->element_bytes;                                    \
        Name##Tensors tensors = {.x = buffer(info->input * info->element_bytes, ASCEND_SIM_INPUT)};   \
        uint64_t size = 0;                                                                            \
        for (int sublayer = 0; sublayer < sublayers; ++sublayer) {                                                    \
            tensors.weight_ih[sublayer] =                                                                 \
                buffer(column * (sublayer < info->directions ? info->input : width), ASCEND_SIM_INPUT);   \
            tensors.weight_hh[sublayer] = buffer(column * info->hidden, ASCEND_SIM_INPUT);                \
            tensors.bias_ih[sublayer] = tensors.bias_hh[sublayer] = buffer(column, ASCEND_SIM_INPUT);         \
        }                                                                                             \
        tensors.y = buffer(width * info->element_bytes, ASCEND_SIM_OUTPUT);                           \
        tensors.hn = buffer(sublayers * info->hidden * info->state_bytes, ASCEND_SIM_OUTPUT);             \
        if (name##_get_workspace_size(&problem, &size) ||                                             \
            name##_launch(&problem, &tensors, buffer(size, ASCEND_SIM_WORKSPACE), size, session) ||   \
            ascend_sim_finish(session)) {                                                             \
            return puts(ascend_sim_fault_message(session)), 1;                                        \
        }                                                                                             \
        printf("%s: %s, %d to %d, %d bytes\n", info->variant, info->dtype, info->input, info->hidden, \
               (int)info->weight_bytes);                                                              \
    } while (0)

int main(void) {
    const AscendSimOptions options = ascend_sim_default_options();
    session = ascend_sim_create(&options);
    RUN(gru, Gru);
    RUN(my_net, MyNet);
    RUN(kept, Kept);
    return strcmp(my_net_get_info()->variant, MY_NET_VARIANT) != 0;
}
