/* Keeping interrupts, and the kernel, out. Only kernel.c includes this file. */
#pragma once

#include "processor.h"

#define SMP (configNUMBER_OF_CORES > 1)

/* The kernel's port for the Cortex-M7 r0p1 works around erratum 837070 by setting PRIMASK as it raises
 * BASEPRI, and then clearing PRIMASK whether or not its caller had set it. FAULTMASK keeps such a caller's
 * critical section closed through a statement that calls the kernel, until PRIMASK is back. */
#ifdef THREADBARE_KERNEL_CLEARS_PRIMASK
#define KEEPING_MASK(...)                                                                          \
    do {                                                                                           \
        uint32_t primask = READ(primask), faultmask = READ(faultmask);                             \
        __asm__ volatile("msr faultmask, %0" ::"r"(primask | faultmask) : "memory");               \
        __VA_ARGS__;                                                                               \
        __asm__ volatile("msr primask, %0\nmsr faultmask, %1" ::"r"(primask), "r"(faultmask)       \
                         : "memory");                                                              \
    } while (0)
#else
#define KEEPING_MASK(...) __VA_ARGS__
#endif

#if !SWITCH_IS_PENDED
/* A task woke a more urgent one while it had interrupts masked. */
static bool yield_is_owed;
#endif

uint32_t threadbare_mask(void) {
    uint32_t state = mask();
#if SMP
    state |= taskENTER_CRITICAL_FROM_ISR() << 1;
#endif
    return state;
}

void threadbare_unmask(uint32_t state) {
#if SMP
    taskEXIT_CRITICAL_FROM_ISR(state >> 1);
#endif
    if (state & 1) {
#if !SWITCH_IS_PENDED
        if (yield_is_owed) {
            yield_is_owed = false;
            taskYIELD();
        }
#endif
        unmask();
    }
}

/* Keeps the kernel out, from any context. Where it can, it leaves the interrupts above
 * configMAX_SYSCALL_INTERRUPT_PRIORITY alone. */
#if SWITCH_IS_PENDED && !SMP
INLINE uint32_t exclude(void) {
    uint32_t state;
    KEEPING_MASK(state = taskENTER_CRITICAL_FROM_ISR());
    return state;
}

INLINE void admit(uint32_t state) { taskEXIT_CRITICAL_FROM_ISR(state); }
#else
INLINE uint32_t exclude(void) { return threadbare_mask(); }

INLINE void admit(uint32_t state) { threadbare_unmask(state); }
#endif

/* Has configASSERT catch a handler that is too urgent to call the kernel. */
INLINE void check_interrupt_priority(void) {
#if configASSERT_DEFINED && HAS_BASEPRI
    /* The check compares with limits that the kernel works out as its scheduler starts. */
    if (in_handler() && xTaskGetSchedulerState() != taskSCHEDULER_NOT_STARTED) {
        portASSERT_IF_INTERRUPT_PRIORITY_INVALID();
    }
#endif
}
