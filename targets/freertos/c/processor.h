/* What the kernel's ports do not tell: where the caller runs, whether interrupts are masked, and
 * whether a tick waits to be counted. */
#pragma once

#include <stdbool.h>

#include "config.h"

#define INLINE static inline __attribute__((always_inline))

#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'

/* A switch is a pended exception, which waits for handlers to return and for masks to lift. */
#define SWITCH_IS_PENDED 1
/* After this instruction, a switch that nothing holds back has happened. */
#define SWITCH_BARRIER "isb"
#define HAS_BASEPRI (__ARM_ARCH_ISA_THUMB >= 2)

#define READ(name)                                                                                 \
    __extension__({                                                                                \
        uint32_t value;                                                                            \
        __asm__ volatile("mrs %0, " #name : "=r"(value));                                          \
        value;                                                                                     \
    })

INLINE bool in_handler(void) { return READ(ipsr) != 0; }

INLINE bool in_handler_or_masked(void) {
#if HAS_BASEPRI
    return (READ(ipsr) | READ(primask) | READ(basepri) | READ(faultmask)) != 0;
#else
    return (READ(ipsr) | READ(primask)) != 0;
#endif
}

/* Masks every interrupt, and returns whether this call was the one to do so. */
INLINE bool mask(void) {
    bool was_masked = READ(primask) & 1;
    __asm__ volatile("cpsid i" ::: "memory");
    return !was_masked;
}

INLINE void unmask(void) { __asm__ volatile("cpsie i\nisb" ::: "memory"); }

/* SysTick is pending, or the caller has preempted its handler. Armv6-M does not show the second. */
INLINE bool tick_is_held_back(void) {
    const volatile uint32_t *icsr = (uint32_t *)0xe000ed04, *shcsr = (uint32_t *)0xe000ed24;
    const uint32_t pendstset = 1 << 26, systickact = 1 << 11;
    return (*icsr & pendstset) || (HAS_BASEPRI && (*shcsr & systickact));
}

#elif defined(__riscv) && configNUMBER_OF_CORES == 1

/* A switch is a trap, which happens at once even with interrupts masked. */
#define SWITCH_IS_PENDED 0
#define SWITCH_BARRIER ""
#define HAS_BASEPRI 0

#define MSTATUS_MIE 8

extern const StackType_t xISRStackTop;

INLINE bool in_handler(void) {
    StackType_t sp;
    __asm__ volatile("mv %0, sp" : "=r"(sp));
    return xISRStackTop - sp <=
           (configISR_STACK_SIZE_WORDS & ~portBYTE_ALIGNMENT_MASK) * sizeof(StackType_t);
}

/* The kernel's port does not nest interrupts, so handlers run masked. */
INLINE bool in_handler_or_masked(void) {
    unsigned long status;
    __asm__ volatile("csrr %0, mstatus" : "=r"(status));
    return !(status & MSTATUS_MIE);
}

INLINE bool mask(void) {
    unsigned long status;
    __asm__ volatile("csrrci %0, mstatus, %1" : "=r"(status) : "i"(MSTATUS_MIE) : "memory");
    return status & MSTATUS_MIE;
}

INLINE void unmask(void) { __asm__ volatile("csrsi mstatus, %0" ::"i"(MSTATUS_MIE) : "memory"); }

/* The machine timer's interrupt is enabled and pending. */
INLINE bool tick_is_held_back(void) {
    const unsigned long timer = 1 << 7;
    unsigned long enabled, pending;
    __asm__ volatile("csrr %0, mie\ncsrr %1, mip" : "=r"(enabled), "=r"(pending));
    return enabled & pending & timer;
}

#else
#error "threadbare runs on FreeRTOS for Cortex-M, and for RISC-V with one core"
#endif
