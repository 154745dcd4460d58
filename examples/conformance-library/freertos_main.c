/* Runs the suite on FreeRTOS, with the board and the settings of ../c-firmware. */

#include <stdlib.h>

#include "FreeRTOS.h"
#include "board.h"
#include "task.h"
#include "threadbare_conformance.h"

static void halt(void) { board_fail("a test"); }

static void run_suite(void *unused) {
    static const threadbare_board board = {board_print, halt, board_start_timer, board_stop_timer};
    exit(threadbare_conformance(&board, NULL) == 0);
}

int main(void) {
    /* With 56 priorities, the port's normal one is 24. */
    xTaskCreate(run_suite, "suite", 8192 / sizeof(StackType_t), NULL, 24, NULL);
    vTaskStartScheduler();
    board_fail("starting the scheduler");
}
