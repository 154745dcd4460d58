/* A filter that runs on a Rust thread. src/lib.rs defines these functions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* For tasks. Each returns false in a handler, and before the scheduler has started. */

/* Starts the thread. False if it is running already. */
bool filter_start(void);
/* Stops the thread and waits for it to end. False if it is not running. */
bool filter_stop(void);
/* Waits for the mean of the next 16 samples. False at the timeout, or if the thread has stopped. */
bool filter_wait_mean(uint32_t *mean, uint32_t timeout_ms);

/* For tasks, and for handlers that may call the kernel. Neither waits. */

/* Gives the thread a sample. False if it has fallen behind or has stopped. */
bool filter_push_sample(uint16_t sample);
/* Takes the next smoothed sample. False if there is none yet. */
bool filter_pop_output(uint16_t *output);

/* The firmware defines this. A Rust panic ends here, with the name of its source file and its line. */
__attribute__((noreturn)) void filter_panicked(const char *file, uint32_t line);

#ifdef __cplusplus
}
#endif
