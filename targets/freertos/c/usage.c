/* What the kernel knows of a task's stack and CPU time. src/kernel.rs declares these functions.
 *
 * The kernel's own getters leave its critical section, which would lift the port's lock, and are
 * illegal in a handler. So these read StaticTask_t, which mirrors the control block. */

#include "config.h"

void *threadbare_painted_stack(TaskHandle_t task) {
#if portSTACK_GROWTH < 0 &&                                                                        \
    (configCHECK_FOR_STACK_OVERFLOW > 1 || configUSE_TRACE_FACILITY == 1 ||                        \
     INCLUDE_uxTaskGetStackHighWaterMark == 1 || INCLUDE_uxTaskGetStackHighWaterMark2 == 1)
    return ((StaticTask_t *)task)->pxDummy6;
#else
    (void)task;
    return NULL;
#endif
}

#if HAS_RUN_TIME
uint64_t threadbare_run_time(TaskHandle_t task) { return ((StaticTask_t *)task)->ulDummy16; }

uint64_t threadbare_run_time_now(void) {
    configRUN_TIME_COUNTER_TYPE now;
#ifdef portALT_GET_RUN_TIME_COUNTER_VALUE
    portALT_GET_RUN_TIME_COUNTER_VALUE(now);
#else
    now = portGET_RUN_TIME_COUNTER_VALUE();
#endif
    return now;
}
#endif
