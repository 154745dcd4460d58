//! Conditional writes to an atomic word, by the shortest means that the processor has.

use super::{AtomicPtr, AtomicUsize, Ordering};

/// Each call orders nothing unless it writes.
pub(crate) trait Modify<V> {
    /// As `fetch_update`. `change` is a few instructions that write no memory.
    fn modify(&self, order: Ordering, change: impl Fn(V) -> Option<V>) -> Result<V, V>;

    /// As `compare_exchange`.
    fn replace(&self, old: V, new: V, order: Ordering) -> Result<V, V>;
}

cfg_select! {
    // A Cortex-M with exclusive accesses. Its compare-and-swap is made of those, so a loop around one
    // loads and compares twice. An unoptimised build would store to its stack between the two accesses,
    // which the architecture allows to make the second fail every time.
    all(
        target_arch = "arm",
        target_os = "none",
        target_has_atomic = "32",
        not(any(target_has_atomic = "64", debug_assertions)),
    ) => {
        macro_rules! execute {
            ($($operands:tt)*) => {
                // SAFETY: it is a barrier, or an exclusive access to the word of an atomic.
                unsafe { core::arch::asm!($($operands)*, options(nostack, preserves_flags)) }
            };
        }

        macro_rules! methods {
            ($value:ty) => {
                #[inline(always)]
                fn modify(
                    &self,
                    order: Ordering,
                    change: impl Fn($value) -> Option<$value>,
                ) -> Result<$value, $value> {
                    match order {
                        Ordering::Relaxed | Ordering::Acquire => {}
                        _ => execute!("dmb sy"),
                    }
                    let old = loop {
                        let (word, old, has_failed): (_, $value, u32);
                        word = self.as_ptr();
                        execute!("ldrex {}, [{}]", lateout(reg) old, in(reg) word);
                        let new = change(old).ok_or(old)?;
                        // It fails if another core has written the word since, or an interrupt has come.
                        execute!("strex {}, {}, [{}]", out(reg) has_failed, in(reg) new, in(reg) word);
                        if has_failed == 0 {
                            break old;
                        }
                    };
                    match order {
                        Ordering::Relaxed | Ordering::Release => {}
                        _ => execute!("dmb sy"),
                    }
                    Ok(old)
                }

                #[inline(always)]
                fn replace(&self, old: $value, new: $value, order: Ordering) -> Result<$value, $value> {
                    self.modify(order, |value| (value == old).then_some(new))
                }
            };
        }
    }
    _ => {
        macro_rules! methods {
            ($value:ty) => {
                #[inline(always)]
                fn modify(
                    &self,
                    order: Ordering,
                    change: impl Fn($value) -> Option<$value>,
                ) -> Result<$value, $value> {
                    self.fetch_update(order, Ordering::Relaxed, change)
                }

                #[inline(always)]
                fn replace(&self, old: $value, new: $value, order: Ordering) -> Result<$value, $value> {
                    self.compare_exchange(old, new, order, Ordering::Relaxed)
                }
            };
        }
    }
}

impl Modify<usize> for AtomicUsize {
    methods!(usize);
}

impl<T> Modify<*mut T> for AtomicPtr<T> {
    methods!(*mut T);
}
