/* threadbare's conformance suite, for your own kernel on your own chip. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    /* Prints text, which has no NUL at its end. A failure is printed with interrupts masked, and may be
     * printed from a handler. */
    void (*print)(const char *text, size_t length);
    /* Called once a failure has been printed. It must not return. */
    void (*halt)(void);

    /* Has a hardware timer's interrupt call `handler` once each period, from one period on. The interrupt
     * must be one that may call the kernel. With both of these NULL, the tests of handlers are skipped. */
    void (*start_timer)(uint32_t period_us, void (*handler)(void));
    /* Stops the timer. The handler is not running when this returns, and does not run again. */
    void (*stop_timer)(void);
} threadbare_board;

/* Runs each test whose name contains `filter`, or all for NULL, printing a line for each. Returns how many
 * passed: the first failure halts.
 *
 * Call it from one thread of the kernel's, at the port's normal priority and with 8 KiB of stack. `board`
 * must last for good. */
uint32_t threadbare_conformance(const threadbare_board *board, const char *filter);

#ifdef __cplusplus
}
#endif
