/* Start-up code and a timer for QEMU's MPS2. The console is semihosting. */

#include "board.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TIMER ((volatile uint32_t *)0x40000000)
enum { CONTROL, VALUE, RELOAD, CLEAR_INTERRUPT };
#define TIMER_IRQ 8
#define MEGAHERTZ 25

#define NVIC_ENABLE (*(volatile uint32_t *)0xe000e100)
#define NVIC_DISABLE (*(volatile uint32_t *)0xe000e180)
#define NVIC_UNPEND (*(volatile uint32_t *)0xe000e280)
#define NVIC_PRIORITIES ((volatile uint8_t *)0xe000e400)

static void (*volatile timer_handler)(void);

void board_start_timer(uint32_t period_us, void (*handler)(void)) {
    timer_handler = handler;
    TIMER[RELOAD] = TIMER[VALUE] = period_us * MEGAHERTZ - 1;
    /* An interrupt starts out too urgent to call the kernel, or threadbare. */
    NVIC_PRIORITIES[TIMER_IRQ] = 0xa0;
    NVIC_UNPEND = NVIC_ENABLE = 1 << TIMER_IRQ;
    TIMER[CONTROL] = 0x9; /* Counts, and interrupts. */
}

void board_stop_timer(void) {
    NVIC_DISABLE = 1 << TIMER_IRQ;
    __asm__ volatile("dsb\nisb" ::: "memory");
    TIMER[CONTROL] = 0;
    TIMER[CLEAR_INTERRUPT] = 1;
}

static void on_timer(void) {
    TIMER[CLEAR_INTERRUPT] = 1;
    timer_handler();
}

void board_print(const char *text, size_t length) { write(STDOUT_FILENO, text, length); }

void board_fail(const char *why) {
    board_print(why, strlen(why));
    board_print(": failed\n", 9);
    _exit(1);
}

extern char stack_top[];
int main(void);
void initialise_monitor_handles(void);
void SVC_Handler(void), PendSV_Handler(void), SysTick_Handler(void);

/* QEMU has loaded .data, and RAM begins as zeros. */
void reset(void) {
    initialise_monitor_handles();
    exit(main());
}

static void hard_fault(void) { board_fail("a hard fault"); }

__attribute__((section(".vectors"), used)) static void *const vectors[] = {
    [0] = stack_top,       [1] = reset,            [3] = hard_fault,           [11] = SVC_Handler,
    [14] = PendSV_Handler, [15] = SysTick_Handler, [16 + TIMER_IRQ] = on_timer,
};
