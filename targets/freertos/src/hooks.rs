//! What the optional features supply to the rest of the firmware.

#[cfg(feature = "critical-section")]
const _: () = {
    #[cfg(target_arch = "arm")]
    use core::arch::asm;

    struct Section;
    critical_section::set_impl!(Section);

    // SAFETY: it masks even the interrupts that the kernel does not, and excludes other cores by
    // the kernel's lock. Both nest, and both order memory as a lock does.
    unsafe impl critical_section::Impl for Section {
        #[inline]
        unsafe fn acquire() -> u32 {
            // Without compare-and-swap each atomic operation is a section, so a call would tell.
            #[cfg(target_arch = "arm")]
            if const { crate::settings::CORES == 1 } {
                let mask;
                // SAFETY: masking breaks nothing. Without `nomem`, no access moves across it.
                unsafe {
                    asm!("mrs {}, primask", "cpsid i", out(reg) mask, options(nostack, preserves_flags));
                }
                return mask;
            }
            // SAFETY: the caller pairs it with `release`.
            unsafe { crate::kernel::mask() }
        }

        #[inline]
        unsafe fn release(state: u32) {
            #[cfg(target_arch = "arm")]
            if const { crate::settings::CORES == 1 } {
                // SAFETY: this restores what `acquire` found. The barrier lets a pended switch in.
                return unsafe {
                    asm!("msr primask, {}", "isb", in(reg) state, options(nostack, preserves_flags))
                };
            }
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
