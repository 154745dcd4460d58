/* A task's base priority, and the one that it runs at after inheriting through kernel mutexes.
 *
 * Kernel 10 has no getter for the first, and no kernel tells whether a task holds a mutex. So these
 * use StaticTask_t, which mirrors the control block. */
#pragma once

#include "config.h"

/* The access is volatile because the kernel knows the same word by another structure's name. */
#define TASK_FIELD(task, field) (*(volatile UBaseType_t *)&((StaticTask_t *)(task))->field)

#define EFFECTIVE_PRIORITY(task) TASK_FIELD(task, uxDummy5)
#if configUSE_MUTEXES
#define BASE_PRIORITY(task) TASK_FIELD(task, uxDummy12[0])
#define MUTEXES_HELD(task) TASK_FIELD(task, uxDummy12[1])
#else
#define BASE_PRIORITY(task) EFFECTIVE_PRIORITY(task)
#endif

/* Sets a task's base priority, and never leaves the task below one that waits for its kernel mutex.
 * The caller is in the kernel's critical section. */
static inline void set_base_priority(TaskHandle_t task, UBaseType_t priority) {
#if configUSE_MUTEXES
    /* The kernel keeps no record of a waiter that was no more urgent than the holder, so any holder
     * may have one. The kernel lowers the task to its base as it gives back its last mutex. */
    if (MUTEXES_HELD(task) != 0 && priority <= EFFECTIVE_PRIORITY(task)) {
        BASE_PRIORITY(task) = priority;
        return;
    }
    /* Kernel 10 moves only a task whose two priorities are equal. */
    BASE_PRIORITY(task) = EFFECTIVE_PRIORITY(task);
#endif
    vTaskPrioritySet(task, priority);
}
