/* Tickless idle on SysTick, in place of the kernel's own.
 *
 * The kernel's sleep lets the interrupt that ends it run first, and counts the ticks afterwards. That
 * handler would read a clock that is stale by the whole sleep, and its deadlines would come early.
 * This one counts the ticks before it unmasks interrupts.
 *
 * kernel.c includes this file, because a linker would not take it from an archive in order to replace
 * the kernel's weak definition. */
#pragma once

#include "exclusion.h"

/* The build script defines this where the kernel would use its usual sleep. */
#if defined(THREADBARE_SLEEP_LINKAGE) && SWITCH_IS_PENDED

#define SYSTICK_CONTROL (*(volatile uint32_t *)0xe000e010)
#define SYSTICK_RELOAD (*(volatile uint32_t *)0xe000e014)
#define SYSTICK_CURRENT (*(volatile uint32_t *)0xe000e018)
#define SYSTICK_ENABLE_AND_INTERRUPT 3
#define SYSTICK_MAX_COUNTS (1ul << 24)

/* The counts in which the processor surely gets from one access of SysTick to the next: 64 cycles. */
#ifdef configSYSTICK_CLOCK_HZ
#define MARGIN ((int32_t)(2 + 64 / (configCPU_CLOCK_HZ / configSYSTICK_CLOCK_HZ)))
#else
#define MARGIN 64
#endif

/* Has SysTick interrupt after `counts`, and then once every `period` again. The counter never stops,
 * so the clock loses only the few cycles since the caller read it. */
INLINE void interrupt_after(int32_t counts, int32_t period) {
    SYSTICK_RELOAD = (counts > MARGIN ? counts : MARGIN) - 1;
    SYSTICK_CURRENT = 0;
    while (SYSTICK_CURRENT == 0) {
    }
    SYSTICK_RELOAD = period - 1;
}

/* Sleeps until an interrupt is pending, for `ticks` at most. Interrupts are masked. */
INLINE void sleep_without_ticks(TickType_t ticks) {
    int32_t period = SYSTICK_RELOAD + 1, margin = MARGIN;
    uint32_t most = SYSTICK_MAX_COUNTS / period;
    /* SysTick's interrupt counts the last tick. */
    int32_t skipped = (ticks < most ? ticks : most) - 1;
    int32_t left = SYSTICK_CURRENT;
    if (left < margin) {
        /* A tick that came during the change would count twice. The idle task will call again. */
        return;
    }
    interrupt_after(left + skipped * period, period);

    /* The first hook sets its argument to zero if it has slept by itself. */
    TickType_t expected = skipped + 1, modifiable = expected;
    configPRE_SLEEP_PROCESSING(modifiable);
    if (modifiable > 0) {
        __asm__ volatile("dsb\nwfi\nisb" ::: "memory");
    }
    configPOST_SLEEP_PROCESSING(expected);
    /* The kernel's sleep also restarts a SysTick that the hooks have stopped. */
    SYSTICK_CONTROL |= SYSTICK_ENABLE_AND_INTERRUPT;

    /* After a full sleep the counter is in an ordinary period, so none of the ticks is to come. */
    int32_t to_come = SYSTICK_CURRENT / period;
    if (to_come > 0) {
        interrupt_after((int32_t)SYSTICK_CURRENT - to_come * period, period);
    }
    KEEPING_MASK(vTaskStepTick(skipped - to_come));
}

THREADBARE_SLEEP_LINKAGE void vPortSuppressTicksAndSleep(TickType_t ticks) {
    /* An interrupt that only PRIMASK holds back still ends the sleep. */
    mask();
    if (eTaskConfirmSleepModeStatus() != eAbortSleep) {
        sleep_without_ticks(ticks);
    }
    unmask();
}

#endif
