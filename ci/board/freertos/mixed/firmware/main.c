/* A C firmware with its own tasks and kernel objects, which links a Rust library. */

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "FreeRTOS.h"
#include "task.h"
#include "timers.h"

/* From src/lib.rs. */
bool squares_start(void);
bool squares_feed(bool (*next)(uint32_t *number));
bool squares_drain(void (*show)(uint32_t square));

#define READINGS 1000

static TaskHandle_t sensor;
static uint32_t shown, sum;

static void on_timer(TimerHandle_t timer) { xTaskNotifyGive(sensor); }

/* Readings come in bursts, paced by the sensor's own notification. */
static bool read_sensor(uint32_t *number) {
    static uint32_t readings;
    if (readings % 100 == 0) {
        ulTaskNotifyTake(pdTRUE, portMAX_DELAY);
    }
    configASSERT(pvTaskGetThreadLocalStoragePointer(NULL, 0) == &sensor);
    *number = ++readings;
    return readings <= READINGS;
}

static void run_sensor(void *unused) {
    vTaskSetThreadLocalStoragePointer(NULL, 0, &sensor);
    configASSERT(squares_feed(read_sensor));
    vTaskSuspend(NULL);
}

static void show(uint32_t square) {
    shown++;
    configASSERT(square == shown * shown);
    sum += square;
}

static void run_display(void *unused) {
    size_t heap = xPortGetFreeHeapSize();
    configASSERT(squares_start());
    configASSERT(xPortGetFreeHeapSize() == heap);

    configASSERT(xTaskCreate(run_sensor, "sensor", 256, NULL, 3, &sensor) == pdPASS);
    configASSERT(xTimerStart(xTimerCreate("pace", 1, pdTRUE, NULL, on_timer), 0) == pdPASS);
    configASSERT(squares_drain(show));
    printf("%lu squares, which add up to %lu\n", shown, sum);
    exit(0);
}

/* From the port. Some calls that are legal before the scheduler starts take its lock. */
uint32_t threadbare_lock(void);
void threadbare_unlock(uint32_t state);

/* Start-up code for a chip with four bits of priority sets this grouping. The kernel's check of
 * interrupt priorities refuses any but 0 until the scheduler has started. */
static void lock_with_grouped_priorities(void) {
    volatile uint32_t *aircr = (uint32_t *)0xe000ed0c;
    const uint32_t key = 0x05fa0000;
    *aircr = key | 3 << 8;
    threadbare_unlock(threadbare_lock());
    *aircr = key;
}

int main(void) {
    lock_with_grouped_priorities();
    /* There is no task to attach yet. */
    configASSERT(!squares_start());
    configASSERT(xTaskCreate(run_display, "display", 1024, NULL, 1, NULL) == pdPASS);
    vTaskStartScheduler();
    board_fail("starting the scheduler");
}
