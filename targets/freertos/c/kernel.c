/* The kernel's macros and configured types, behind signatures that no setting changes.
 * src/kernel.rs declares these functions and says what each does. */

#include "priority.h"
#include "processor.h"
#include "tickless.h"

#define SMP (configNUMBER_OF_CORES > 1)

bool threadbare_can_block(void) {
    return !in_handler_or_masked() && xTaskGetSchedulerState() == taskSCHEDULER_RUNNING;
}

void threadbare_yield(void) { taskYIELD(); }

/* Exclusion */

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
#define EXCLUDE() taskENTER_CRITICAL_FROM_ISR()
#define ADMIT(state) taskEXIT_CRITICAL_FROM_ISR(state)
#else
#define EXCLUDE() threadbare_mask()
#define ADMIT(state) threadbare_unmask(state)
#endif

/* The lock's holder may change priorities and affinities. Those calls end by leaving the kernel's
 * critical section, which would lift any mask that the kernel has not counted. */
#if HAS_BASEPRI && !SMP

uint32_t threadbare_lock(void) {
#if configASSERT_DEFINED
    /* The check compares with limits that the kernel works out as its scheduler starts. */
    if (in_handler() && xTaskGetSchedulerState() != taskSCHEDULER_NOT_STARTED) {
        portASSERT_IF_INTERRUPT_PRIORITY_INVALID();
    }
#endif
    return EXCLUDE();
}

void threadbare_unlock(uint32_t state) { ADMIT(state); }

bool threadbare_set_priority(TaskHandle_t task, uint32_t priority) {
    if (in_handler()) {
        return false;
    }
    uint32_t state = EXCLUDE();
    taskENTER_CRITICAL();
    set_base_priority(task, priority);
    /* PRIMASK covers the moment in which the kernel has cleared BASEPRI. */
    uint32_t cover = threadbare_mask();
    taskEXIT_CRITICAL();
    ADMIT(state);
    threadbare_unmask(cover);
    return true;
}

#else

/* With one mask, a task takes the lock as the kernel's critical section, and elsewhere the calls are
 * refused. Volatile, because the kernel's RISC-V masks are no barrier to other accesses. */
static volatile bool held_by_task;

uint32_t threadbare_lock(void) {
    if (!threadbare_can_block()) {
        return EXCLUDE();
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
        ADMIT(state);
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

/* Time and wake-ups */

uint64_t threadbare_ticks(void) {
    TimeOut_t now;
    uint32_t state = EXCLUDE();
    /* The kernel counts the wraps of its tick count, and only this call shows them to a handler. */
    vTaskInternalSetTimeOutState(&now);
    ADMIT(state);
    uint64_t ticks_per_wrap = (uint64_t)(TickType_t)-1 + 1;
    return (UBaseType_t)now.xOverflowCount * ticks_per_wrap + now.xTimeOnEntering;
}

bool threadbare_tick_is_held_back(void) { return tick_is_held_back(); }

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
    vTaskNotifyGiveIndexedFromISR(task, threadbareNOTIFICATION_INDEX, &woken);
    if (woken && ((configUSE_PREEMPTION && SWITCH_IS_PENDED) || in_handler())) {
        portYIELD_FROM_ISR(pdTRUE);
    }
#if configUSE_PREEMPTION && !SWITCH_IS_PENDED
    else if (woken) {
        yield_is_owed = true;
    }
#endif
}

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

void *threadbare_local(void) {
    return pvTaskGetThreadLocalStoragePointer(NULL, threadbareSTORAGE_INDEX);
}

void threadbare_set_local(void *pointer) {
    vTaskSetThreadLocalStoragePointer(NULL, threadbareSTORAGE_INDEX, pointer);
}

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
