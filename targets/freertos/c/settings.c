/* Never assembled: the build script reads these values from the compiler's output. */

#include "config.h"

#define SETTING(name, value) __asm__ volatile("\n/* SETTING " #name " %0 */" ::"i"((long)(value)))

/* What kernel 11.3 saves on a RISC-V stack beyond the integer registers, for which each has room. */
#if defined(__riscv_flen) && configENABLE_FPU
#define FPU_BYTES (33 * __riscv_flen / 8)
#else
#define FPU_BYTES 0
#endif
#if defined(__riscv_v_min_vlen) && configENABLE_VPU
#define VPU_BYTES (32 * __riscv_v_min_vlen / 8 + 4 * sizeof(StackType_t))
#else
#define VPU_BYTES 0
#endif

/* An Armv8-M kernel also saves the stack's limit, and with TrustZone the secure context. */
#if __ARM_ARCH >= 8
#define LIMIT_BYTES 8
#else
#define LIMIT_BYTES 0
#endif

/* Reports the name that FreeRTOSConfig.h gives a handler, beside the one in cortex-m-rt's table. */
#define TEXT(name) #name
#define HANDLER(name, vector)                                                                      \
    __asm__ volatile("\n/* HANDLER " #name " " TEXT(name) " " #vector " */")

/* The size of `Control` in src/task.rs. */
#define CONTROL_BLOCK_BYTES ((sizeof(StaticTask_t) + sizeof(void *) + 7) & ~7)

void settings(void) {
    SETTING(CONTROL_BYTES, CONTROL_BLOCK_BYTES + LIMIT_BYTES + ((FPU_BYTES + VPU_BYTES + 7) & ~7));
    SETTING(CORES, configNUMBER_OF_CORES);
    SETTING(MAX_STACK_WORDS, sizeof(configSTACK_DEPTH_TYPE) < 4 ? (configSTACK_DEPTH_TYPE)-1
                                                                : 0x7fffffff);
    SETTING(MAX_WAIT, sizeof(TickType_t) < 4 ? 0xfffe : 0x7fffffff);
    SETTING(MIN_STACK_WORDS, configMINIMAL_STACK_SIZE);
    SETTING(NAME_BYTES, configMAX_TASK_NAME_LEN);
    SETTING(NORMAL_PRIORITY, threadbareNORMAL_PRIORITY);
    SETTING(PREEMPTION, configUSE_PREEMPTION);
    SETTING(PRIORITIES, configMAX_PRIORITIES);
    SETTING(PRIORITY_STEP, PRIORITY_STEP);
    SETTING(RUN_TIME_HZ, threadbareRUN_TIME_HZ);
    SETTING(TASK_BYTES, sizeof(StaticTask_t));
    SETTING(TICK_HZ, configTICK_RATE_HZ);
    SETTING(TIME_SLICING, configUSE_PREEMPTION && configUSE_TIME_SLICING);
    SETTING(WORD_BYTES, sizeof(StackType_t));

#if configUSE_TICKLESS_IDLE == 1 && configNUMBER_OF_CORES == 1 && !threadbareOWN_TICKLESS_SLEEP
    /* Only the build script reads this one. */
    SETTING(KERNELS_TICKLESS_SLEEP, 1);
#endif

#if defined(__ARM_ARCH) && !threadbareOWN_VECTOR_TABLE
    /* The kernel's ports have two sets of names. The build script looks up which this port uses. */
    HANDLER(vPortSVCHandler, SVCall);
    HANDLER(xPortPendSVHandler, PendSV);
    HANDLER(xPortSysTickHandler, SysTick);
    HANDLER(SVC_Handler, SVCall);
    HANDLER(PendSV_Handler, PendSV);
    HANDLER(SysTick_Handler, SysTick);
#endif

    /* The build script also looks whether this enables interrupts. */
    (void)taskENTER_CRITICAL_FROM_ISR();
}
