/* What the port needs of FreeRTOSConfig.h, and the port's own settings, which go there too. */
#pragma once

#include "FreeRTOS.h"
#include "task.h"

#define KERNEL_VERSION (tskKERNEL_VERSION_MAJOR * 100 + tskKERNEL_VERSION_MINOR)

#if KERNEL_VERSION < 1003
#error "threadbare needs FreeRTOS 10.3 or later"
#endif
#if portUSING_MPU_WRAPPERS
#error "threadbare does not run on the kernel's MPU ports: set configENABLE_MPU to 0"
#endif

#ifndef configNUMBER_OF_CORES
#define configNUMBER_OF_CORES 1
#endif

/* The task notification that parks our threads. Stream buffers and most applications use 0. */
#ifndef threadbareNOTIFICATION_INDEX
#define threadbareNOTIFICATION_INDEX (configTASK_NOTIFICATION_ARRAY_ENTRIES - 1)
#endif

/* The thread-local storage pointer that leads from a task to its thread. */
#ifndef threadbareSTORAGE_INDEX
#define threadbareSTORAGE_INDEX (configNUM_THREAD_LOCAL_STORAGE_POINTERS - 1)
#endif

/* The task priority of `Priority::Normal`. The other named ones lie two steps to either side.
 * CMSIS-RTOS2 demands 56 priorities, and names every eighth, from osPriorityLow to osPriorityHigh. */
#ifdef threadbareNORMAL_PRIORITY
#define PRIORITY_STEP 1
#else
#define IS_CMSIS_RTOS2 (configMAX_PRIORITIES == 56)
#define threadbareNORMAL_PRIORITY (IS_CMSIS_RTOS2 ? 24 : configMAX_PRIORITIES / 2)
#define PRIORITY_STEP (IS_CMSIS_RTOS2 ? 8 : 1)
#endif

/* 1 where the application replaces the kernel's weak vPortSuppressTicksAndSleep, as tickless.h does. */
#ifndef threadbareOWN_TICKLESS_SLEEP
#define threadbareOWN_TICKLESS_SLEEP 0
#endif

/* 1 where `start` runs under another vector table than cortex-m-rt's, or one that reaches the kernel's
 * handlers in a way of its own. The handlers' names are then not checked. */
#ifndef threadbareOWN_VECTOR_TABLE
#define threadbareOWN_VECTOR_TABLE 0
#endif

/* The rate of the kernel's run-time counter. With it, statistics have CPU time, and traces a clock
 * finer than the tick. */
#ifndef threadbareRUN_TIME_HZ
#define threadbareRUN_TIME_HZ 0
#define HAS_RUN_TIME 0
#elif configGENERATE_RUN_TIME_STATS != 1
#error "set configGENERATE_RUN_TIME_STATS to 1 in FreeRTOSConfig.h, for threadbareRUN_TIME_HZ"
#else
#define HAS_RUN_TIME 1
_Static_assert(sizeof(configRUN_TIME_COUNTER_TYPE) == 8,
               "set configRUN_TIME_COUNTER_TYPE to uint64_t, so that the counter never wraps");
#endif

#if configSUPPORT_STATIC_ALLOCATION != 1
#error "set configSUPPORT_STATIC_ALLOCATION to 1 in FreeRTOSConfig.h"
#endif
#if defined(THREADBARE_STOCK_CONFIG)
#if configNUMBER_OF_CORES > 1
#error "the feature `stock-config` of threadbare-freertos is for one core: turn it off"
#endif
#elif KERNEL_VERSION < 1004
#error "this kernel has one notification a task: enable the feature `stock-config` of threadbare-freertos"
#else
#if configUSE_TASK_NOTIFICATIONS != 1
#error "set configUSE_TASK_NOTIFICATIONS to 1 in FreeRTOSConfig.h, or enable the feature `stock-config`"
#endif
#if configTASK_NOTIFICATION_ARRAY_ENTRIES < 2
#error "set configTASK_NOTIFICATION_ARRAY_ENTRIES to 2 or more in FreeRTOSConfig.h, or enable the \
feature `stock-config`"
#elif threadbareNOTIFICATION_INDEX < 1 || \
    threadbareNOTIFICATION_INDEX >= configTASK_NOTIFICATION_ARRAY_ENTRIES
#error "set threadbareNOTIFICATION_INDEX to a notification's index other than 0"
#endif
#if configNUM_THREAD_LOCAL_STORAGE_POINTERS < 1
#error "set configNUM_THREAD_LOCAL_STORAGE_POINTERS to 1 or more in FreeRTOSConfig.h, or enable the \
feature `stock-config`"
#elif threadbareSTORAGE_INDEX < 0 || \
    threadbareSTORAGE_INDEX >= configNUM_THREAD_LOCAL_STORAGE_POINTERS
#error "set threadbareSTORAGE_INDEX to a thread-local storage pointer's index"
#endif
#endif
#if INCLUDE_vTaskDelete != 1
#error "set INCLUDE_vTaskDelete to 1 in FreeRTOSConfig.h"
#endif
/* Without it, the kernel cannot sleep for ever. */
#if INCLUDE_vTaskSuspend != 1
#error "set INCLUDE_vTaskSuspend to 1 in FreeRTOSConfig.h"
#endif
#if INCLUDE_vTaskPrioritySet != 1
#error "set INCLUDE_vTaskPrioritySet to 1 in FreeRTOSConfig.h"
#endif
#if INCLUDE_uxTaskPriorityGet != 1
#error "set INCLUDE_uxTaskPriorityGet to 1 in FreeRTOSConfig.h"
#endif
#if INCLUDE_xTaskGetCurrentTaskHandle != 1
#error "set INCLUDE_xTaskGetCurrentTaskHandle to 1 in FreeRTOSConfig.h"
#endif
#if INCLUDE_xTaskGetSchedulerState != 1 && configUSE_TIMERS != 1
#error "set INCLUDE_xTaskGetSchedulerState to 1 in FreeRTOSConfig.h"
#endif
#if configNUMBER_OF_CORES > 1 && configUSE_CORE_AFFINITY != 1
#error "set configUSE_CORE_AFFINITY to 1 in FreeRTOSConfig.h"
#endif
/* Without it, a ready thread stays off an idle core while a more urgent one runs on another. */
#if configNUMBER_OF_CORES > 1 && configRUN_MULTIPLE_PRIORITIES != 1
#error "set configRUN_MULTIPLE_PRIORITIES to 1 in FreeRTOSConfig.h"
#endif
/* Armv8-M's default memory map shares no RAM, so an exclusive access excludes no other core. Only
 * the board knows which cure its memory system supports, and each core must apply it for itself. */
#if configNUMBER_OF_CORES > 1 && __ARM_ARCH >= 8 && !threadbareATOMICS_SPAN_CORES
#error "atomics need ACTLR.EXTEXCLALL set on every core, or RAM that the MPU marks as shareable: \
see to that at start-up, and set threadbareATOMICS_SPAN_CORES to 1 in FreeRTOSConfig.h"
#endif
/* An Armv8-M kernel saves the floating-point and vector registers only if it is told to. */
#if __ARM_ARCH >= 8 && defined(__ARM_FP) && defined(configENABLE_FPU) && configENABLE_FPU != 1
#error "set configENABLE_FPU to 1 in FreeRTOSConfig.h, since this target's code uses that unit"
#endif
/* Only its stack tells a RISC-V interrupt handler from a task that has masked interrupts. */
#if defined(__riscv) && !defined(configISR_STACK_SIZE_WORDS)
#error "set configISR_STACK_SIZE_WORDS to the size of the interrupt stack in FreeRTOSConfig.h"
#endif

/* These settings often hold casts, which the preprocessor cannot read. */
_Static_assert(configTICK_RATE_HZ >= 1 && configTICK_RATE_HZ <= 1000000,
               "set configTICK_RATE_HZ to a constant from 1 to 1000000");
_Static_assert(configMAX_PRIORITIES <= 256, "set configMAX_PRIORITIES to 256 or less");
_Static_assert((UBaseType_t)threadbareNORMAL_PRIORITY < configMAX_PRIORITIES,
               "set threadbareNORMAL_PRIORITY below configMAX_PRIORITIES");
