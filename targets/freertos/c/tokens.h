/* How a task sleeps until it is given a token. src/tokens.rs has the other half of each way. */
#pragma once

#include "exclusion.h"

/* Lets a more urgent task that the caller has woken run, as soon as masks and handlers allow. */
INLINE void switch_if(BaseType_t woken) {
    if (woken && ((configUSE_PREEMPTION && SWITCH_IS_PENDED) || in_handler())) {
        portYIELD_FROM_ISR(pdTRUE);
    }
#if configUSE_PREEMPTION && !SWITCH_IS_PENDED
    else if (woken) {
        yield_is_owed = true;
    }
#endif
}

#ifndef THREADBARE_STOCK_CONFIG

/* The tokens are the count of a notification that is the port's alone. */

uint32_t threadbare_take(int32_t ticks) {
    /* The conversion turns -1 into portMAX_DELAY, whatever the width of a tick. */
    return ulTaskGenericNotifyTake(threadbareNOTIFICATION_INDEX, pdTRUE, (TickType_t)ticks);
}

void threadbare_give(TaskHandle_t task) {
    /* On one Cortex-M core the handlers' call is also right for a task, and is the shorter. */
#if SMP || !SWITCH_IS_PENDED
    if (!in_handler_or_masked()) {
        xTaskNotifyGiveIndexed(task, threadbareNOTIFICATION_INDEX);
        return;
    }
#endif
    BaseType_t woken = pdFALSE;
    KEEPING_MASK(vTaskNotifyGiveIndexedFromISR(task, threadbareNOTIFICATION_INDEX, &woken));
    switch_if(woken);
}

#else

/* A task's only notification belongs to the application: stream buffers and CMSIS-RTOS2's thread flags
 * use it. So the task sleeps on an event list, as it does in the kernel's queues. That is a semaphore
 * without the other 70 bytes, and the list is on the task's stack only while the task sleeps. */
typedef struct {
    uint32_t count;
    List_t *sleeper;
} Tokens;

uint32_t threadbare_take_from(volatile Tokens *tokens, int32_t ticks) {
    List_t sleeper;
    taskENTER_CRITICAL();
    if (tokens->count == 0 && ticks != 0) {
        vListInitialise(&sleeper);
        tokens->sleeper = &sleeper;
        vTaskPlaceOnEventList(&sleeper, (TickType_t)ticks);
        taskYIELD();
        /* The task sleeps here at the latest. Whatever wakes it also takes it off the list. */
        taskEXIT_CRITICAL();
        __asm__ volatile(SWITCH_BARRIER ::: "memory");
        taskENTER_CRITICAL();
        tokens->sleeper = NULL;
    }
    uint32_t count = tokens->count;
    tokens->count = 0;
    taskEXIT_CRITICAL();
    return count;
}

void threadbare_give(volatile Tokens *tokens) {
    check_interrupt_priority();
    uint32_t state = exclude();
    tokens->count++;
    List_t *sleeper = tokens->sleeper;
    switch_if(sleeper && !listLIST_IS_EMPTY(sleeper) && xTaskRemoveFromEventList(sleeper));
    admit(state);
    __asm__ volatile(SWITCH_BARRIER ::: "memory");
}

#endif
