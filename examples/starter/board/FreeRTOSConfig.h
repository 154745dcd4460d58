#pragma once

/* The board. */
#define configCPU_CLOCK_HZ 25000000
/* Handlers that use threadbare must be no more urgent than this. */
#define configMAX_SYSCALL_INTERRUPT_PRIORITY 0xa0

/* Your choice. */
#define configTICK_RATE_HZ 1000
#define configTICK_TYPE_WIDTH_IN_BITS TICK_TYPE_WIDTH_32_BITS
#define configMAX_PRIORITIES 7
#define configMINIMAL_STACK_SIZE 64
#define configUSE_PREEMPTION 1
/* With nothing to run, the processor sleeps and the tick stops. */
#define configUSE_TICKLESS_IDLE 1
#define configUSE_IDLE_HOOK 0
#define configUSE_TICK_HOOK 0
#define configSUPPORT_DYNAMIC_ALLOCATION 0
#define configKERNEL_PROVIDED_STATIC_MEMORY 1
#define configCHECK_FOR_STACK_OVERFLOW 2
#define configASSERT(holds) ((holds) ? (void)0 : __builtin_trap())

/* What threadbare needs. */
#define configSUPPORT_STATIC_ALLOCATION 1
#define configTASK_NOTIFICATION_ARRAY_ENTRIES 2
#define configNUM_THREAD_LOCAL_STORAGE_POINTERS 1
#define INCLUDE_vTaskDelete 1
#define INCLUDE_vTaskSuspend 1
#define INCLUDE_vTaskPrioritySet 1
#define INCLUDE_uxTaskPriorityGet 1
#define INCLUDE_xTaskGetSchedulerState 1

/* The names in cortex-m-rt's vector table. If your processor needs others, the build says which. */
#define vPortSVCHandler SVCall
#define xPortPendSVHandler PendSV
#define xPortSysTickHandler SysTick
