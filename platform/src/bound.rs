//! The link-time binding: [`port!`](crate::port) exports one symbol for each method of a port, and
//! this module calls them. One symbol each lets the linker drop what a program does not use.
//!
//! Only the `threadbare` crate uses this module. Each function has the contract of the
//! [`Port`](crate::Port) method of its name.
#![allow(missing_docs, clippy::missing_safety_doc, reason = "documented on `Port`")]

use core::{cell::UnsafeCell, mem::MaybeUninit, ptr::NonNull};

/// Room for the bound port's [`Thread`](crate::Port::Thread).
#[derive(Debug)]
#[repr(transparent)]
pub struct Native(UnsafeCell<MaybeUninit<[usize; crate::memory::THREAD_WORDS]>>);

// SAFETY: it only ever holds a `Port::Thread`, which is `Send` and `Sync`.
unsafe impl Sync for Native {}

impl Native {
    /// Room that [`create`] has yet to fill.
    pub const fn empty() -> Self {
        Self(UnsafeCell::new(MaybeUninit::uninit()))
    }
}

/// Binds a port to this program. A binary does so exactly once.
///
/// ```text
/// threadbare::port!(threadbare_pthread::Pthread);
/// ```
///
/// A port that relies on the program for something that it cannot check, as those for FreeRTOS and
/// a bare Cortex-M do, is bound with `unsafe`. Its documentation says what that promises.
///
/// ```text
/// // SAFETY: only the first core calls threadbare.
/// threadbare::port!(unsafe threadbare_cortex_m::CortexM<Ticks>);
/// ```
///
/// A shared library counts as a binary. Each in a process binds its own port, and has its own threads.
///
/// With none or with two, the build fails on symbols named `threadbare_needs_exactly_one_port_macro__*`.
#[macro_export]
macro_rules! port {
    (unsafe $port:ty) => {
        $crate::__port_calls!(__port_export $port);
    };
    ($port:ty) => {
        const _: () = if let ::core::option::Option::Some(text) = <$port as $crate::Port>::CONDITION {
            ::core::panic!("{}", text)
        };
        $crate::port!(unsafe $port);
    };
}

/// Hands the list of calls to the macro `$then`, so that both sides agree on each signature.
#[doc(hidden)]
#[macro_export]
macro_rules! __port_calls {
    ($then:ident $($port:ty)?) => {
        $crate::$then! {
            [$($port)?]
            safe {
                fn capabilities() -> $crate::Capabilities;
                fn can_block() -> bool;
                fn now() -> $crate::Instant;
                fn fine_now() -> $crate::Instant;
                fn clock_step() -> ::core::time::Duration;
                fn yield_now();
                fn spins() -> u32;
                fn cores() -> $crate::CoreSet;
                fn core_info(core: usize) -> $crate::CoreInfo;
                fn parallelism() -> usize;
                fn barrier(barrier: $crate::Barrier);
                fn catch_panic(body: &mut dyn FnMut()) -> bool;
                fn catch_payload(body: &mut dyn FnMut()) -> ::core::option::Option<$crate::Panic>;
            }
            unsafe {
                fn current() -> *const ();
                fn set_current(pointer: *const ());
                fn lock() -> usize;
                fn unlock(state: usize);
                fn unused_stack(part: *const [u8]) -> usize;
            }
            on_thread {
                fn spawn(spawn: &$crate::Spawn) -> ::core::result::Result<(), $crate::Error>;
                fn join();
                fn join_until(deadline: $crate::Instant) -> bool;
                fn is_caller() -> bool;
                fn attach();
                fn configure(priority: $crate::Priority, affinity: &$crate::Affinity)
                    -> ::core::result::Result<(), $crate::Error>;
                fn park(deadline: ::core::option::Option<$crate::Instant>) -> u32;
                fn set_priority(to: $crate::Priority) -> ::core::result::Result<(), $crate::Error>;
                fn priority() -> $crate::Priority;
                fn set_affinity(to: &$crate::Affinity) -> ::core::result::Result<(), $crate::Error>;
                fn affinity() -> $crate::CoreSet;
                fn rank() -> i16;
                fn effective_rank() -> i16;
                fn set_rank(rank: i16);
                fn set_priority_with_loan(to: $crate::Priority, loan: i16)
                    -> ::core::result::Result<i16, $crate::Error>;
                fn stack(
                    memory: ::core::option::Option<::core::ptr::NonNull<[::core::mem::MaybeUninit<u8>]>>
                ) -> ::core::option::Option<$crate::StackExtent>;
                fn cpu_time() -> ::core::option::Option<::core::time::Duration>;
            }
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __port_symbol {
    ($name:ident) => {
        ::core::concat!("threadbare_needs_exactly_one_port_macro__v1_", ::core::stringify!($name))
    };
}

cfg_select! {
    // The systems with ELF's symbols, on the processors for which `asm!` is stable.
    all(
        unix,
        not(any(target_vendor = "apple", target_os = "aix", target_os = "cygwin")),
        any(
            target_arch = "aarch64",
            target_arch = "arm",
            target_arch = "loongarch64",
            target_arch = "powerpc",
            target_arch = "powerpc64",
            target_arch = "riscv32",
            target_arch = "riscv64",
            target_arch = "s390x",
            target_arch = "x86",
            target_arch = "x86_64",
        ),
    ) => {
        /// Makes a shared library call its own port. By default, ELF's loader would send those calls
        /// to the first library that exports the same names. Hiding the symbols instead would keep
        /// them from a Rust `dylib` that holds the core.
        ///
        /// The directives are in a function, which is never called, because that puts them in the
        /// object file that defines the symbols.
        #[doc(hidden)]
        #[macro_export]
        macro_rules! __port_protect {
            ($($name:ident)*) => {
                #[unsafe(export_name = $crate::__port_symbol!(protect))]
                fn protect() {
                    // SAFETY: the directives make no instruction.
                    unsafe {
                        ::core::arch::asm!(
                            $(::core::concat!(".protected ", $crate::__port_symbol!($name)),)*
                            options(nomem, nostack, preserves_flags),
                        )
                    }
                }
            };
        }
    }
    // A library of Apple's systems or Windows always calls its own functions.
    _ => {
        #[doc(hidden)]
        #[macro_export]
        macro_rules! __port_protect {
            ($($name:ident)*) => {};
        }
    }
}

#[doc(hidden)]
#[macro_export]
macro_rules! __port_export {
    (
        [$port:ty]
        safe { $(fn $s:ident($($sa:ident: $st:ty),*) $(-> $sr:ty)?;)* }
        unsafe { $(fn $u:ident($($ua:ident: $ut:ty),*) $(-> $ur:ty)?;)* }
        on_thread { $(fn $t:ident($($ta:ident: $tt:ty),*) $(-> $tr:ty)?;)* }
    ) => {
        const _: () = {
            type __Native = $crate::bound::Native;
            type __Thread = <$port as $crate::Port>::Thread;
            ::core::assert!(
                ::core::mem::size_of::<__Thread>() <= ::core::mem::size_of::<__Native>()
                    && ::core::mem::align_of::<__Thread>() <= ::core::mem::align_of::<__Native>(),
                "`Port::Thread` is too large: keep the rest in the thread's control block",
            );

            $(
                #[unsafe(export_name = $crate::__port_symbol!($s))]
                fn $s($($sa: $st),*) $(-> $sr)? {
                    <$port as $crate::Port>::$s($($sa),*)
                }
            )*
            $(
                #[unsafe(export_name = $crate::__port_symbol!($u))]
                unsafe fn $u($($ua: $ut),*) $(-> $ur)? {
                    // SAFETY: the caller has the same contract.
                    unsafe { <$port as $crate::Port>::$u($($ua),*) }
                }
            )*
            $(
                #[unsafe(export_name = $crate::__port_symbol!($t))]
                unsafe fn $t(thread: &__Native, $($ta: $tt),*) $(-> $tr)? {
                    let thread = ::core::ptr::from_ref(thread).cast::<__Thread>();
                    // SAFETY: the caller has the same contract, and has called `create`.
                    unsafe { <$port as $crate::Port>::$t(&*thread, $($ta),*) }
                }
            )*

            #[unsafe(export_name = $crate::__port_symbol!(try_current))]
            fn try_current() -> ::core::option::Option<*const ()> {
                // SAFETY: blocking is legal.
                can_block().then(|| unsafe { current() })
            }
            #[unsafe(export_name = $crate::__port_symbol!(create))]
            unsafe fn create(thread: ::core::ptr::NonNull<__Native>) {
                // SAFETY: the caller has the room to itself, and it is large enough.
                unsafe { thread.cast::<__Thread>().write(::core::default::Default::default()) }
            }
            #[unsafe(export_name = $crate::__port_symbol!(destroy))]
            unsafe fn destroy(thread: ::core::ptr::NonNull<__Native>) {
                // SAFETY: the caller has the room to itself, and has called `create`.
                unsafe { thread.cast::<__Thread>().drop_in_place() }
            }
            #[unsafe(export_name = $crate::__port_symbol!(unpark))]
            unsafe fn unpark(thread: ::core::ptr::NonNull<__Native>) {
                // SAFETY: the caller has the same contract.
                unsafe { <$port as $crate::Port>::unpark(thread.cast()) }
            }

            $crate::__port_protect!($($s)* $($u)* $($t)* try_current create destroy unpark);
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __port_import {
    (
        []
        safe { $(fn $s:ident($($sa:ident: $st:ty),*) $(-> $sr:ty)?;)* }
        unsafe { $(fn $u:ident($($ua:ident: $ut:ty),*) $(-> $ur:ty)?;)* }
        on_thread { $(fn $t:ident($($ta:ident: $tt:ty),*) $(-> $tr:ty)?;)* }
    ) => {
        unsafe extern "Rust" {
            $(
                #[link_name = __port_symbol!($s)]
                pub safe fn $s($($sa: $st),*) $(-> $sr)?;
            )*
            $(
                #[link_name = __port_symbol!($u)]
                pub fn $u($($ua: $ut),*) $(-> $ur)?;
            )*
            $(
                #[link_name = __port_symbol!($t)]
                pub fn $t(thread: &Native, $($ta: $tt),*) $(-> $tr)?;
            )*

            /// [`current`], if [`can_block`], for the price of one call.
            #[link_name = __port_symbol!(try_current)]
            pub safe fn try_current() -> Option<*const ()>;
            /// Fills the room with a default `Thread`.
            #[link_name = __port_symbol!(create)]
            pub fn create(thread: NonNull<Native>);
            /// Drops the `Thread` in the room.
            #[link_name = __port_symbol!(destroy)]
            pub fn destroy(thread: NonNull<Native>);
            #[link_name = __port_symbol!(unpark)]
            pub fn unpark(thread: NonNull<Native>);
        }
    };
}

__port_calls!(__port_import);
