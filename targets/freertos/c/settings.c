/* Never assembled: the build script reads these values from the compiler's output. */

#include "config.h"

#define SETTING(name, value) __asm__ volatile("\n/* SETTING " #name " %0 */" ::"i"((long)(value)))

void settings(void) {
    SETTING(CORES, configNUMBER_OF_CORES);
    SETTING(MAX_STACK_WORDS, sizeof(configSTACK_DEPTH_TYPE) < 4 ? (configSTACK_DEPTH_TYPE)-1
                                                                : 0x7fffffff);
    SETTING(MAX_WAIT, sizeof(TickType_t) < 4 ? 0xfffe : 0x7fffffff);
    SETTING(MIN_STACK_WORDS, configMINIMAL_STACK_SIZE);
    SETTING(NAME_BYTES, configMAX_TASK_NAME_LEN);
    SETTING(NORMAL_PRIORITY, threadbareNORMAL_PRIORITY);
    SETTING(PREEMPTION, configUSE_PREEMPTION);
    SETTING(PRIORITIES, configMAX_PRIORITIES);
    SETTING(RUN_TIME_HZ, threadbareRUN_TIME_HZ);
    SETTING(TASK_BYTES, sizeof(StaticTask_t));
    SETTING(TICK_HZ, configTICK_RATE_HZ);
    SETTING(TIME_SLICING, configUSE_PREEMPTION && configUSE_TIME_SLICING);
    SETTING(WORD_BYTES, sizeof(StackType_t));

    /* The build script also checks that this does not enable interrupts. */
    (void)taskENTER_CRITICAL_FROM_ISR();
}
