/* The CMSIS-RTOS2 calls that threadbare makes. Each is as harsh as the harshest real kernel, and traps
 * where that would refuse:
 *
 * - As on RTX5, control blocks have exact sizes, and few calls are legal with interrupts masked.
 * - As on ThreadX, a thread's release of a semaphore lifts its mask for a moment. */

#include <stdbool.h>

#include "FreeRTOS.h"
#include "semphr.h"
#include "task.h"

/* As in src/lib.rs. */
#define THREAD_BYTES 80
#define SEMAPHORE_BYTES 72
_Static_assert(sizeof(StaticTask_t) <= THREAD_BYTES && sizeof(StaticSemaphore_t) <= SEMAPHORE_BYTES,
               "the kernel's control blocks have grown");

enum { OK = 0, TIMEOUT = -2, RESOURCE = -3 };
enum { KERNEL_READY = 1, KERNEL_RUNNING = 2, KERNEL_LOCKED = 3 };
enum { PRIORITY_NORMAL = 24 };

typedef struct {
    const char *name;
    uint32_t attr_bits;
    void *cb_mem;
    uint32_t cb_size;
    /* Only a thread's attributes have the rest. */
    void *stack_mem;
    uint32_t stack_size;
    int32_t priority;
} Attributes;

static bool in_handler(void) { return xPortIsInsideInterrupt(); }

static bool is_masked(void) {
    uint32_t primask, basepri;
    __asm__ volatile("mrs %0, primask\nmrs %1, basepri" : "=r"(primask), "=r"(basepri));
    return primask || basepri;
}

#define ONLY_FOR_THREADS() configASSERT(!in_handler() && !is_masked())

int32_t osKernelGetState(void) {
    BaseType_t state = xTaskGetSchedulerState();
    return state == taskSCHEDULER_RUNNING     ? KERNEL_RUNNING
           : state == taskSCHEDULER_SUSPENDED ? KERNEL_LOCKED
                                              : KERNEL_READY;
}

uint32_t osKernelGetTickCount(void) { return xTaskGetTickCount(); }

uint32_t osKernelGetTickFreq(void) { return configTICK_RATE_HZ; }

int32_t osKernelLock(void) {
    ONLY_FOR_THREADS();
    bool was_locked = osKernelGetState() == KERNEL_LOCKED;
    vTaskSuspendAll();
    return was_locked;
}

int32_t osKernelUnlock(void) {
    ONLY_FOR_THREADS();
    xTaskResumeAll();
    return 1;
}

TaskHandle_t osThreadNew(TaskFunction_t entry, void *argument, const Attributes *given) {
    ONLY_FOR_THREADS();
    configASSERT(given->cb_size == THREAD_BYTES && given->priority >= 1);
    configASSERT((uintptr_t)given->stack_mem % 8 == 0 && given->stack_size % 8 == 0);
    return xTaskCreateStatic(entry, given->name, given->stack_size / sizeof(StackType_t), argument,
                             given->priority, given->stack_mem, given->cb_mem);
}

TaskHandle_t osThreadGetId(void) { return xTaskGetCurrentTaskHandle(); }

int32_t osThreadGetPriority(TaskHandle_t thread) {
    ONLY_FOR_THREADS();
    return uxTaskPriorityGet(thread);
}

int32_t osThreadSetPriority(TaskHandle_t thread, int32_t priority) {
    ONLY_FOR_THREADS();
    configASSERT(thread && priority >= 1);
    vTaskPrioritySet(thread, priority);
    return OK;
}

int32_t osThreadTerminate(TaskHandle_t thread) {
    ONLY_FOR_THREADS();
    configASSERT(thread && thread != osThreadGetId());
    vTaskDelete(thread);
    return OK;
}

int32_t osThreadYield(void) {
    ONLY_FOR_THREADS();
    taskYIELD();
    return OK;
}

int32_t osDelay(uint32_t ticks) {
    ONLY_FOR_THREADS();
    vTaskDelay(ticks);
    return OK;
}

SemaphoreHandle_t osSemaphoreNew(uint32_t most, uint32_t initial, const Attributes *given) {
    ONLY_FOR_THREADS();
    configASSERT(given->cb_size == SEMAPHORE_BYTES && most <= UINT16_MAX);
    return xSemaphoreCreateCountingStatic(most, initial, given->cb_mem);
}

int32_t osSemaphoreAcquire(SemaphoreHandle_t semaphore, uint32_t ticks) {
    ONLY_FOR_THREADS();
    return xSemaphoreTake(semaphore, ticks) ? OK : ticks == 0 ? RESOURCE : TIMEOUT;
}

int32_t osSemaphoreRelease(SemaphoreHandle_t semaphore) {
    BaseType_t woken = pdFALSE;
    BaseType_t given = xSemaphoreGiveFromISR(semaphore, &woken);
    portYIELD_FROM_ISR(woken);
    if (!in_handler()) {
        __asm__ volatile("mrs r0, primask\ncpsie i\nisb\nmsr primask, r0" ::: "r0", "memory");
    }
    return given ? OK : RESOURCE;
}

int32_t osSemaphoreDelete(SemaphoreHandle_t semaphore) {
    ONLY_FOR_THREADS();
    vSemaphoreDelete(semaphore);
    return OK;
}

void adapter_start(TaskFunction_t main, void *argument) {
    static StackType_t stack[64 << 10];
    static StaticTask_t task;
    xTaskCreateStatic(main, "main", sizeof stack / sizeof *stack, argument, PRIORITY_NORMAL, stack,
                      &task);
    vTaskStartScheduler();
    __builtin_trap();
}

void vApplicationIdleHook(void) { __asm__ volatile("wfi"); }

void vApplicationStackOverflowHook(TaskHandle_t task, char *name) {
    (void)task, (void)name;
    __builtin_trap();
}
