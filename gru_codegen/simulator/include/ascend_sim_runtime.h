/* The simulator's runtime library: create a session, describe global memory, launch kernels with the session as
 * their stream, finish, destroy. A session serves one thread at a time. */
#pragma once

#include <stdint.h>

#define ASCEND_SIM_EXPORT __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef struct AscendSimOptions {
    uint64_t seed; /* of the order in which cores run */
    uint64_t instruction_limit; /* per launch; more is a `runaway` fault */
    uint32_t cube_cores; /* each comes with two vector cores */
    uint32_t clock_mhz;
    uint32_t l2_mib;
    uint8_t arithmetic; /* move and compute values */
    uint8_t hazards; /* check ordering, overlap and use of unwritten memory */
    uint8_t timing; /* needs every constant of timing_constants.py, through ascend_sim_set_constant */
    uint8_t trace; /* keep the start of the timeline; needs `timing` */
    uint8_t flush_subnormals; /* in fp16 cube operands that do not come from an input */
    uint8_t ragged_fixpipe; /* accept an nSize that is not a multiple of 16 */
} AscendSimOptions;

typedef enum AscendSimRole {
    ASCEND_SIM_INPUT, /* written, read-only */
    ASCEND_SIM_OUTPUT, /* unwritten; must be wholly written by ascend_sim_finish */
    ASCEND_SIM_WORKSPACE /* unwritten */
} AscendSimRole;

/* An Ascend910B2 with arithmetic and all checks, and no timing. */
ASCEND_SIM_EXPORT AscendSimOptions ascend_sim_default_options(void);

/* Returns null if the options describe no chip, or memory has run out. */
ASCEND_SIM_EXPORT void* ascend_sim_create(const AscendSimOptions* options);
ASCEND_SIM_EXPORT void ascend_sim_destroy(void* session);

/* Returns nonzero, and adds nothing, if the buffer overlaps another and they are not both inputs. */
ASCEND_SIM_EXPORT int ascend_sim_add_buffer(void* session, const char* name, const void* address, uint64_t bytes,
                                            AscendSimRole role);

/* Names part of "UB", "L1", "L0A", "L0B" or "L0C" in fault messages. Returns nonzero for any other memory. */
ASCEND_SIM_EXPORT int ascend_sim_name_region(void* session, const char* memory, uint64_t offset, uint64_t bytes,
                                             const char* name);

/* Makes one synchronisation site, as the report names it, do nothing. Call it before the first launch. */
ASCEND_SIM_EXPORT void ascend_sim_skip_sync(void* session, const char* file, uint32_t line, const char* what);
ASCEND_SIM_EXPORT void ascend_sim_set_constant(void* session, const char* name, double value);

/* Another thread may call these two during a launch. The first counts the latest launch's calls so far. The second
 * ends that launch, and any later one, with a `stopped` fault. */
ASCEND_SIM_EXPORT uint64_t ascend_sim_calls(void* session);
ASCEND_SIM_EXPORT void ascend_sim_stop(void* session);

/* Checks the outputs. Returns nonzero if that or any launch faulted. */
ASCEND_SIM_EXPORT int ascend_sim_finish(void* session);

/* The texts belong to the session. The first two are empty if there was no fault.
   The report is JSON, or null if memory has run out. */
ASCEND_SIM_EXPORT const char* ascend_sim_fault_kind(void* session);
ASCEND_SIM_EXPORT const char* ascend_sim_fault_message(void* session);
ASCEND_SIM_EXPORT const char* ascend_sim_report(void* session);

#ifdef __cplusplus
}
#endif
