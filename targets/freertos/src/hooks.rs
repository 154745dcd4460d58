//! What the optional features supply to the rest of the firmware.

#[cfg(feature = "critical-section")]
const _: () = {
    struct Section;
    critical_section::set_impl!(Section);

    // SAFETY: it masks even the interrupts that the kernel does not, and excludes other cores by
    // the kernel's lock. Both nest, and both order memory as a lock does.
    unsafe impl critical_section::Impl for Section {
        unsafe fn acquire() -> u32 {
            // SAFETY: the caller pairs it with `release`.
            unsafe { crate::kernel::mask() }
        }

        unsafe fn release(state: u32) {
            // SAFETY: the caller got `state` from the matching `acquire`.
            unsafe { crate::kernel::unmask(state) }
        }
    }
};

/// The kernel calls this if `configCHECK_FOR_STACK_OVERFLOW` is set.
#[cfg(feature = "overflow-hook")]
#[unsafe(export_name = "vApplicationStackOverflowHook")]
unsafe extern "C" fn overflow(_: crate::kernel::Task, name: *const core::ffi::c_char) {
    // SAFETY: the kernel passes the task's name, which it keeps with a NUL at the end.
    let name = unsafe { core::ffi::CStr::from_ptr(name) };
    let name = name.to_bytes().utf8_chunks().next().map_or("", |chunk| chunk.valid());
    panic!("thread '{name}' overflowed its stack: give it a larger one");
}
