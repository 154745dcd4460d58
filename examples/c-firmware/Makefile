# `make run FREERTOS=/path/to/FreeRTOS-Kernel` builds the firmware, and runs it under QEMU.
FREERTOS ?= $(error set FREERTOS to the folder of the kernel's tasks.c)
CARGO_TARGET_DIR ?= target

# The firmware, as it was before it had any Rust.
PORT = $(FREERTOS)/portable/GCC/ARM_CM3
HEADERS = $(abspath firmware $(FREERTOS)/include $(PORT))
SOURCES = firmware/main.c firmware/board.c firmware/memory.c $(PORT)/port.c \
          $(addprefix $(FREERTOS)/,list.c queue.c tasks.c timers.c portable/MemMang/heap_4.c)
FLAGS = -mcpu=cortex-m3 -Os -Wall $(addprefix -I,$(HEADERS) include) \
        -T firmware/mps2.ld -nostartfiles --specs=nano.specs --specs=rdimon.specs -Wl,--gc-sections
FIRMWARE = $(CARGO_TARGET_DIR)/firmware.elf

# What the Rust adds: one library, which is built against the same headers. Cargo knows when it is stale.
TARGET = thumbv7m-none-eabi
LIBRARY = $(CARGO_TARGET_DIR)/$(TARGET)/release/libfilter.a

$(FIRMWARE): library
	arm-none-eabi-gcc $(FLAGS) $(SOURCES) $(LIBRARY) -o $@

library:
	THREADBARE_FREERTOS_INCLUDE=$(subst $() ,:,$(HEADERS)) cargo build --release --target $(TARGET)

run: $(FIRMWARE)
	qemu-system-arm -machine mps2-an385 -icount shift=4,sleep=off -display none -monitor none \
	    -serial none -semihosting -kernel $<

.PHONY: library run
