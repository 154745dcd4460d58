//! The table of boards.

use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::{
    board::{Board, Runner},
    system::{linux, musl, sysroot, wine},
};

pub const ALL: &[Board] = &[
    STD,
    PTHREAD,
    PTHREAD_AARCH64,
    PTHREAD_ARMV7,
    PTHREAD_MUSL,
    LINUX_RT_AARCH64,
    WINDOWS,
    SIM,
    FREERTOS_M0,
    FREERTOS_M3,
    FREERTOS_M4F,
    FREERTOS_M33,
    FREERTOS_RV32,
    CMSIS_M3,
    KERNEL_M0,
    KERNEL_M3,
    KERNEL_M4F,
    KERNEL_M33,
    KERNEL_M33X2,
    KERNEL_RV32,
    BARE_M3,
    BARE_A53,
    BARE_PI3,
];

pub const STD: Board = Board {
    name: "std",
    target: None,
    features: &[],
    packages: &[],
    linker: None,
    freertos: &[],
    cflags: "",
    rustflags: &[],
    variables: &[],
    has_threads: true,
    is_tiny: false,
    is_variant: false,
    runner: Runner::Native,
};

pub const PTHREAD: Board = Board { name: "pthread", features: &["pthread"], ..STD };

pub const SIM: Board = Board { name: "sim", features: &["sim"], ..STD };

pub const PTHREAD_AARCH64: Board = Board {
    name: "pthread-aarch64",
    target: Some("aarch64-unknown-linux-gnu"),
    packages: &["qemu-user", "gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross"],
    linker: Some("aarch64-linux-gnu-gcc"),
    runner: Runner::Emulator("qemu-aarch64 -L /usr/aarch64-linux-gnu"),
    ..PTHREAD
};

pub const PTHREAD_ARMV7: Board = Board {
    name: "pthread-armv7",
    target: Some("armv7-unknown-linux-gnueabihf"),
    packages: &["qemu-user", "gcc-arm-linux-gnueabihf", "libc6-dev-armhf-cross"],
    linker: Some("arm-linux-gnueabihf-gcc"),
    runner: Runner::Emulator("qemu-arm -L /usr/arm-linux-gnueabihf"),
    ..PTHREAD
};

pub const PTHREAD_MUSL: Board = Board {
    name: "pthread-musl",
    target: Some(musl::TARGET),
    packages: &["musl-tools"],
    linker: Some(musl::LINKER),
    is_variant: true,
    ..PTHREAD
};

pub const LINUX_RT_AARCH64: Board = Board {
    name: "linux-rt-aarch64",
    packages: &["qemu-system-arm", "gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross", "cpio"],
    linker: Some(linux::COMPILER),
    is_variant: true,
    runner: Runner::Linux(
        "qemu-system-aarch64 -machine virt -cpu cortex-a53 -smp 4 -m 512 -nic none",
    ),
    ..PTHREAD_AARCH64
};

pub const WINDOWS: Board = Board {
    name: "windows",
    target: Some(sysroot::WINDOWS),
    packages: &["gcc-mingw-w64-x86-64-win32", "wine", "wine64"],
    linker: Some(wine::LINKER),
    runner: Runner::Emulator("wine"),
    ..STD
};

// With `-icount`, time is counted in instructions: runs repeat exactly, and sleeps cost nothing.
pub const FREERTOS_M3: Board = Board {
    name: "freertos-m3",
    target: Some("thumbv7m-none-eabi"),
    features: &["freertos-m3"],
    packages: &["qemu-system-arm", "gcc-arm-none-eabi", "libnewlib-arm-none-eabi"],
    freertos: &["GCC/ARM_CM3"],
    runner: Runner::Machine("qemu-system-arm -machine mps2-an385 -icount shift=4,sleep=off"),
    ..STD
};

// These boards also differ in their kernels' ticks, so that the suite meets each kind.
pub const FREERTOS_M0: Board = Board {
    name: "freertos-m0",
    target: Some("thumbv6m-none-eabi"),
    features: &["freertos-m0"],
    freertos: &["GCC/ARM_CM0"],
    cflags: "-DconfigTICK_TYPE_WIDTH_IN_BITS=TICK_TYPE_WIDTH_16_BITS",
    is_tiny: true,
    runner: Runner::Machine("qemu-system-arm -machine microbit -icount shift=4,sleep=off"),
    ..FREERTOS_M3
};

pub const FREERTOS_M4F: Board = Board {
    name: "freertos-m4f",
    target: Some("thumbv7em-none-eabihf"),
    features: &["freertos-m4f"],
    freertos: &["GCC/ARM_CM4F"],
    cflags: "-DconfigTICK_RATE_HZ=1024",
    runner: Runner::Machine("qemu-system-arm -machine mps2-an386 -icount shift=4,sleep=off"),
    ..FREERTOS_M3
};

pub const FREERTOS_M33: Board = Board {
    name: "freertos-m33",
    target: Some("thumbv8m.main-none-eabihf"),
    features: &["freertos-m33"],
    freertos: &["GCC/ARM_CM33_NTZ/non_secure"],
    is_variant: true,
    runner: Runner::Machine("qemu-system-arm -machine mps2-an505 -icount shift=4,sleep=off"),
    ..FREERTOS_M3
};

pub const FREERTOS_RV32: Board = Board {
    name: "freertos-rv32",
    target: Some("riscv32imac-unknown-none-elf"),
    features: &["freertos-rv32"],
    // This compiler comes without a C library, and the kernel needs only a few of newlib's headers.
    packages: &["qemu-system-misc", "gcc-riscv64-unknown-elf", "libnewlib-dev"],
    freertos: &[
        "GCC/RISC-V",
        "GCC/RISC-V/chip_specific_extensions/RISCV_MTIME_CLINT_no_extensions",
    ],
    cflags: "-march=rv32imac_zicsr -isystem /usr/include/newlib",
    runner: Runner::Machine(
        "qemu-system-riscv32 -machine virt -bios none -rtc clock=vm -icount shift=4,sleep=off",
    ),
    ..FREERTOS_M3
};

pub const CMSIS_M3: Board = Board {
    name: "cmsis-m3",
    features: &["cmsis-m3"],
    freertos: &[],
    variables: &[("THREADBARE_CONTROL_BYTES", "176")],
    is_variant: true,
    ..FREERTOS_M3
};

pub const KERNEL_M3: Board =
    Board { name: "kernel-m3", features: &["kernel-m3"], has_threads: true, ..BARE_M3 };

pub const KERNEL_M0: Board = Board {
    name: "kernel-m0",
    features: &["kernel-m0"],
    target: FREERTOS_M0.target,
    is_tiny: true,
    runner: FREERTOS_M0.runner,
    ..KERNEL_M3
};

pub const KERNEL_M4F: Board = Board {
    name: "kernel-m4f",
    features: &["kernel-m4f"],
    target: FREERTOS_M4F.target,
    runner: FREERTOS_M4F.runner,
    is_variant: true,
    ..KERNEL_M3
};

pub const KERNEL_M33: Board = Board {
    name: "kernel-m33",
    features: &["kernel-m33"],
    target: FREERTOS_M33.target,
    runner: FREERTOS_M33.runner,
    is_variant: true,
    ..KERNEL_M3
};

// Its cores run in parallel, and on the host's clock. The first has no FPU.
pub const KERNEL_M33X2: Board = Board {
    name: "kernel-m33x2",
    features: &["kernel-m33x2"],
    target: Some("thumbv8m.main-none-eabi"),
    runner: Runner::Machine("qemu-system-arm -machine mps2-an521"),
    ..KERNEL_M3
};

pub const KERNEL_RV32: Board = Board {
    name: "kernel-rv32",
    features: &["kernel-rv32"],
    target: FREERTOS_RV32.target,
    packages: &["qemu-system-misc"],
    runner: FREERTOS_RV32.runner,
    ..KERNEL_M3
};

pub const BARE_M3: Board = Board {
    name: "bare-m3",
    features: &["bare-m3"],
    has_threads: false,
    packages: &["qemu-system-arm"],
    freertos: &[],
    ..FREERTOS_M3
};

// Without `-icount` the cores run in parallel, and on the host's clock.
pub const BARE_A53: Board = Board {
    name: "bare-a53",
    target: Some("aarch64-unknown-none"),
    features: &["bare-a53"],
    has_threads: true,
    runner: Runner::Machine(
        "qemu-system-aarch64 -machine virt,gic-version=2 -cpu cortex-a53 -smp 8 -nic none",
    ),
    ..BARE_M3
};

pub const BARE_PI3: Board = Board {
    name: "bare-pi3",
    features: &["bare-pi3"],
    is_variant: true,
    runner: Runner::Machine("qemu-system-aarch64 -machine raspi3b"),
    ..BARE_A53
};

/// Parses a board's name on the command line.
pub fn parser() -> impl TypedValueParser<Value = &'static Board> {
    PossibleValuesParser::new(ALL.iter().map(|board| board.name))
        .try_map(|name| ALL.iter().find(|board| board.name == name).ok_or("no such board"))
}
