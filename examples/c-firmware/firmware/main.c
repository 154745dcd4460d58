/* A C firmware that has gained a Rust thread. An interrupt handler and a task each exchange data with it. */

#include <stdio.h>
#include <stdlib.h>

#include "FreeRTOS.h"
#include "board.h"
#include "filter.h"
#include "task.h"

/* These stand in for the registers of two converters. The input alternates between 500 and 524. */
static volatile uint16_t adc = 500, dac;

static void on_sample_clock(void) {
    adc = 1024 - adc;
    filter_push_sample(adc);

    uint16_t output;
    if (filter_pop_output(&output)) {
        dac = output;
    }
}

static void run_display(void *unused) {
    board_start_timer(1000, on_sample_clock);
    for (int round = 1; round <= 2; round++) {
        dac = 0;
        configASSERT(filter_start());
        uint32_t mean;
        for (int line = 0; line < 3; line++) {
            configASSERT(filter_wait_mean(&mean, 1000));
            printf("mean %lu, output %u\n", mean, dac);
        }
        configASSERT(filter_stop());
        printf("round %d stopped cleanly\n", round);
    }
    exit(0);
}

void filter_panicked(const char *file, uint32_t line) { board_fail(file); }

int main(void) {
    xTaskCreate(run_display, "display", 1024, NULL, 24, NULL);
    vTaskStartScheduler();
    board_fail("starting the scheduler");
}
