/* The memory of the kernel's own tasks. In STM32Cube, cmsis_os2.c supplies it. */

#include "FreeRTOS.h"
#include "task.h"

void vApplicationGetIdleTaskMemory(StaticTask_t **task, StackType_t **stack, uint32_t *words) {
    static StaticTask_t idle;
    static StackType_t idle_stack[configMINIMAL_STACK_SIZE];
    *task = &idle, *stack = idle_stack, *words = configMINIMAL_STACK_SIZE;
}

void vApplicationGetTimerTaskMemory(StaticTask_t **task, StackType_t **stack, uint32_t *words) {
    static StaticTask_t timer;
    static StackType_t timer_stack[configTIMER_TASK_STACK_DEPTH];
    *task = &timer, *stack = timer_stack, *words = configTIMER_TASK_STACK_DEPTH;
}
