/* All that is particular to QEMU's MPS2. Your firmware has its own. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Has the timer's interrupt, which may call the kernel, call `handler` once each period. */
void board_start_timer(uint32_t period_us, void (*handler)(void));
void board_stop_timer(void);

/* These two are legal in a handler. */
void board_print(const char *text, size_t length);
_Noreturn void board_fail(const char *why);
