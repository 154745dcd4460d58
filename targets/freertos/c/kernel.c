/* The kernel's macros and configured types, behind signatures that no setting changes.
 * src/kernel.rs declares these functions and says what each does. */

#include "exclusion.h"
#include "priority.h"
#include "tickless.h"
#include "tokens.h"

bool threadbare_can_block(void) {
    return !in_handler_or_masked() && xTaskGetSchedulerState() == taskSCHEDULER_RUNNING;
}

void threadbare_yield(void) { taskYIELD(); }

/* The lock */

/* The lock's holder may change priorities and affinities. Those calls end by leaving the kernel's
 * critical section, which would lift any mask that the kernel has not counted. */
#if HAS_BASEPRI && !SMP

uint32_t threadbare_lock(void) {
    check_interrupt_priority();
    return exclude();
}

void threadbare_unlock(uint32_t state) { admit(state); }

bool threadbare_set_priority(TaskHandle_t task, uint32_t priority) {
    if (in_handler()) {
        return false;
    }
    uint32_t state = exclude();
    KEEPING_MASK(taskENTER_CRITICAL(); set_base_priority(task, priority));
    /* PRIMASK covers the moment in which the kernel has cleared BASEPRI. */
    uint32_t cover = threadbare_mask();
    taskEXIT_CRITICAL();
    admit(state);
    threadbare_unmask(cover);
    return true;
}

#else

/* With one mask, a task takes the lock as the kernel's critical section, and elsewhere the calls are
 * refused. Volatile, because the kernel's RISC-V masks are no barrier to other accesses. */
static volatile bool held_by_task;

uint32_t threadbare_lock(void) {
    if (!threadbare_can_block()) {
        return exclude();
    }
#if !SWITCH_IS_PENDED
    vTaskSuspendAll();
#endif
    taskENTER_CRITICAL();
    held_by_task = true;
    return 0;
}

void threadbare_unlock(uint32_t state) {
    if (!held_by_task) {
        admit(state);
        return;
    }
    held_by_task = false;
    taskEXIT_CRITICAL();
#if !SWITCH_IS_PENDED
    xTaskResumeAll();
#endif
}

static bool can_reschedule(void) { return !in_handler_or_masked() || held_by_task; }

bool threadbare_set_priority(TaskHandle_t task, uint32_t priority) {
    if (!can_reschedule()) {
        return false;
    }
    taskENTER_CRITICAL();
    set_base_priority(task, priority);
    taskEXIT_CRITICAL();
    return true;
}

#endif

/* Time */

uint64_t threadbare_ticks(void) {
    TimeOut_t now;
    uint32_t state = exclude();
    /* The kernel counts the wraps of its tick count, and only this call shows them to a handler. */
    vTaskInternalSetTimeOutState(&now);
    admit(state);
    uint64_t ticks_per_wrap = (uint64_t)(TickType_t)-1 + 1;
    return (UBaseType_t)now.xOverflowCount * ticks_per_wrap + now.xTimeOnEntering;
}

bool threadbare_tick_is_held_back(void) { return tick_is_held_back(); }

/* Tasks */

void threadbare_create(TaskFunction_t entry, const char *name, uint32_t words, void *argument,
                       uint32_t priority, StackType_t *stack, StaticTask_t *task) {
    xTaskCreateStatic(entry, name, words, argument, priority, stack, task);
}

void threadbare_delete(TaskHandle_t task) {
#if SMP
    /* The kernel would leave a running task to the idle task. This one is on its way to sleep. */
    for (bool running = true; running;) {
        taskENTER_CRITICAL();
        running = false;
        for (BaseType_t core = 0; core < configNUMBER_OF_CORES; core++) {
            running |= xTaskGetCurrentTaskHandleForCore(core) == task;
        }
        if (!running) {
            vTaskDelete(task);
        }
        taskEXIT_CRITICAL();
    }
#else
    vTaskDelete(task);
#endif
}

#ifndef THREADBARE_STOCK_CONFIG
void *threadbare_local(void) {
    return pvTaskGetThreadLocalStoragePointer(NULL, threadbareSTORAGE_INDEX);
}

void threadbare_set_local(void *pointer) {
    vTaskSetThreadLocalStoragePointer(NULL, threadbareSTORAGE_INDEX, pointer);
}
#endif

uint32_t threadbare_priority(TaskHandle_t task) { return BASE_PRIORITY(task); }

uint32_t threadbare_effective_priority(TaskHandle_t task) { return EFFECTIVE_PRIORITY(task); }

#if SMP
/* The kernel's own getter is illegal in a handler. */
uint32_t threadbare_affinity(TaskHandle_t task) { return TASK_FIELD(task, uxDummy26); }

bool threadbare_set_affinity(TaskHandle_t task, uint32_t cores) {
    if (!can_reschedule()) {
        return false;
    }
    vTaskCoreAffinitySet(task, cores);
    return true;
}
#endif
