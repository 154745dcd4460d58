/* The kernel's settings on our boards. C flags can override those under #ifndef. */
#pragma once

/* What threadbare needs. */
#define configSUPPORT_STATIC_ALLOCATION 1
#define configUSE_TASK_NOTIFICATIONS 1
#ifndef configTASK_NOTIFICATION_ARRAY_ENTRIES
#define configTASK_NOTIFICATION_ARRAY_ENTRIES 2
#endif
#define configNUM_THREAD_LOCAL_STORAGE_POINTERS 1
#define INCLUDE_vTaskDelete 1
#define INCLUDE_vTaskSuspend 1
#define INCLUDE_vTaskPrioritySet 1
#define INCLUDE_uxTaskPriorityGet 1
#define INCLUDE_xTaskGetCurrentTaskHandle 1
#define INCLUDE_xTaskGetSchedulerState 1

#define configSUPPORT_DYNAMIC_ALLOCATION 0
#define configKERNEL_PROVIDED_STATIC_MEMORY 1
#define configUSE_PREEMPTION 1
#define configUSE_IDLE_HOOK 1
#define configUSE_TICK_HOOK 0
#define INCLUDE_vTaskDelay 1

#ifndef configMAX_PRIORITIES
#define configMAX_PRIORITIES 12
#define threadbareNORMAL_PRIORITY 3
#endif
#ifndef configTICK_RATE_HZ
#define configTICK_RATE_HZ 1000
#endif
#ifndef configTICK_TYPE_WIDTH_IN_BITS
#define configTICK_TYPE_WIDTH_IN_BITS TICK_TYPE_WIDTH_32_BITS
#endif
/* So that every program meets the wrap of the tick count. */
#ifndef configINITIAL_TICK_COUNT
#define configINITIAL_TICK_COUNT -20
#endif

/* -DNDEBUG leaves the kernel's checks out. */
#ifndef NDEBUG
#define configCHECK_FOR_STACK_OVERFLOW 2
#ifndef __ASSEMBLER__
_Noreturn void board_assertion_failed(const char *file, int line);
#endif
#define configASSERT(holds) ((holds) ? (void)0 : board_assertion_failed(__FILE_NAME__, __LINE__))
#endif

/* -DBOARD_RUN_TIME adds CPU time, and a fine clock for traces. Only the MPS2 has the counter. */
#if defined(BOARD_RUN_TIME) && __ARM_ARCH == 7
#define configGENERATE_RUN_TIME_STATS 1
#define configRUN_TIME_COUNTER_TYPE uint64_t
#define threadbareRUN_TIME_HZ 25000000
uint64_t board_run_time(void);
#define portCONFIGURE_TIMER_FOR_RUN_TIME_STATS()
#define portGET_RUN_TIME_COUNTER_VALUE() board_run_time()
#define traceTASK_INCREMENT_TICK(count) board_run_time()
#endif

/* -DBOARD_TICKLESS stops the tick while the program's own `board_sleep` runs. */
#ifdef BOARD_TICKLESS
#define configUSE_TICKLESS_IDLE 1
#undef configUSE_IDLE_HOOK
#define configUSE_IDLE_HOOK 0
void board_sleep(void);
#define configPRE_SLEEP_PROCESSING(ticks) (board_sleep(), (ticks) = 0)
#endif

#if defined(__riscv)

#define configCPU_CLOCK_HZ 10000000
#define configMTIME_BASE_ADDRESS 0x0200bff8
#define configMTIMECMP_BASE_ADDRESS 0x02004000
#define configISR_STACK_SIZE_WORDS 1024
#define configMINIMAL_STACK_SIZE 80

#else

#define configENABLE_MPU 0
#define configMINIMAL_STACK_SIZE 64

#if __ARM_ARCH == 6
#define configCPU_CLOCK_HZ 16000000
/* The check reads VTOR, which a Cortex-M0 lacks. */
#define configCHECK_HANDLER_INSTALLATION 0
#elif __ARM_ARCH == 7
#define configCPU_CLOCK_HZ 25000000
#else
/* The processor starts in the secure state, and stays there. */
#define configCPU_CLOCK_HZ 20000000
#define configRUN_FREERTOS_SECURE_ONLY 1
#define configENABLE_TRUSTZONE 0
#ifdef __ARM_FP
#define configENABLE_FPU 1
#else
#define configENABLE_FPU 0
#endif
#endif
#define configMAX_SYSCALL_INTERRUPT_PRIORITY 0xa0

/* The names in cortex-m-rt's vector table. */
#if __ARM_ARCH == 7
#define vPortSVCHandler SVCall
#define xPortPendSVHandler PendSV
#define xPortSysTickHandler SysTick
#else
#define SVC_Handler SVCall
#define PendSV_Handler PendSV
#define SysTick_Handler SysTick
#endif

#endif
