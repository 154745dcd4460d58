"""Shows threadbare-kernel's threads in gdb. Load it with `source threads.py`.

    threads           lists them
    threads bt        gives each one's backtrace
    threads bt NAME   gives that thread's

It reads the offsets that the kernel exports, so the firmware needs no more than line tables.
"""

import struct

import gdb

STATES = ["ready", "parked", "joining", "ended"]


def symbol(name):
    return int(gdb.parse_and_eval(f"(unsigned long) &threadbare_kernel{name}")) & 0xFFFFFFFF


def read(address, size):
    return bytes(gdb.selected_inferior().read_memory(address, size))


def words(address, count):
    return struct.unpack(f"<{count}I", read(address, 4 * count))


class Thread:
    def __init__(self, address, running):
        text, length, number, self.older, bit = words(address + symbol("_name"), 5)
        self.address = address
        self.name = read(text, length).decode() + (f"-{number - 1}" if number else "")
        self.priority = bit.bit_length() - 1
        self.core = running.index(address) if address in running else None
        state = STATES[read(address + symbol("_state"), 1)[0]]
        self.state = state if self.core is None else f"on core {self.core}"
        (self.bottom,) = words(address + symbol("_bottom"), 1)

    def registers(self):
        """The registers of a thread that is on no core."""
        if "riscv" in gdb.selected_inferior().architecture().name():
            saved = words(self.address, 32)
            return {"pc": saved[0], **{f"x{n}": saved[n] for n in [1, 2, *range(5, 32)]}}
        stack, *saved, exception_return = words(self.address, 10)
        *pushed, status = words(stack, 8)
        # The processor's frame is longer if it has the FPU's registers, and may have been aligned.
        stack += (32 if exception_return & 0x10 else 104) + (4 if status & 0x200 else 0)
        registers = dict(zip(["r0", "r1", "r2", "r3", "r12", "lr", "pc"], pushed))
        return {**registers, **{f"r{n + 4}": it for n, it in enumerate(saved)}, "sp": stack}

    def backtrace(self):
        """Borrows a core's registers for as long as that takes."""
        if self.core is not None:
            cores = sorted(gdb.selected_inferior().threads(), key=lambda core: core.num)
            cores[min(self.core, len(cores) - 1)].switch()
            return gdb.execute("backtrace")
        registers = self.registers()
        own = {name: int(gdb.newest_frame().read_register(name)) for name in registers}
        try:
            load(registers)
            gdb.execute("backtrace")
        finally:
            load(own)


def load(registers):
    for name, value in registers.items():
        gdb.newest_frame().select()
        gdb.execute(f"set ${name} = {value & 0xFFFFFFFF}")


def threads():
    """The threads that have not been joined, oldest first."""
    kernel, newest = symbol(""), symbol("_newest")
    running = [words(kernel + core, 1)[0] for core in range(0, newest, symbol("_core_size"))]
    found, (address,) = [], words(kernel + newest, 1)
    while address and all(address != thread.address for thread in found):
        found.insert(0, Thread(address, running))
        address = found[0].older
    return found


class Threads(gdb.Command):
    """Lists threadbare's threads. `threads bt [NAME]` gives their backtraces."""

    def __init__(self):
        super().__init__("threads", gdb.COMMAND_STACK)

    def invoke(self, argument, from_tty):
        verb, _, name = argument.partition(" ")
        if verb not in ["", "bt"]:
            raise gdb.GdbError("usage: threads [bt [NAME]]")
        language, core, frame = gdb.parameter("language"), gdb.selected_thread(), gdb.selected_frame().level()
        gdb.execute("set language c", to_string=True)
        try:
            chosen = [thread for thread in threads() if name in ["", thread.name]]
            if not chosen:
                raise gdb.GdbError(f"no thread is named {name}" if name else "the kernel has not started")
            for thread in chosen:
                print(
                    f"{thread.name:<16} {thread.state:<10} priority {thread.priority:<3}"
                    f"stack {thread.bottom:#x}..{thread.address:#x}"
                )
                if verb:
                    thread.backtrace()
        finally:
            gdb.execute(f"set language {language}", to_string=True)
            core.switch()
            gdb.execute(f"select-frame level {frame}")


Threads()
