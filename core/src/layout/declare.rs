//! The macros.

/// Declares a program's threads in one place, with a `static` slot for each.
///
/// ```
/// # threadbare::port!(threadbare_std::Std);
/// # use core::convert::Infallible;
/// # use threadbare::{Affinity, Context, Priority, Runnable};
/// # struct Mixer;
/// # impl Runnable for Mixer {
/// #     type Output = u32;
/// #     type Error = Infallible;
/// #     fn run(&mut self, _: &Context) -> u32 { 7 }
/// # }
/// # use Mixer as Decoder;
/// threadbare::layout! {
///     struct Threads {
///         mixer: Mixer { stack: 4096, priority: Priority::High, affinity: Affinity::prefer(1) },
///         decoders: [Decoder; 4] { stack: 2048, source: true },
///     }
/// }
///
/// threadbare::attach("main", |cx| {
///     let mut threads = Threads::start(cx, Mixer, [Decoder, Decoder])?;
///     println!("{threads}");
///     threads.drain(cx)?;
///     assert_eq!(threads.mixer.take_output(), Some(7));
///     Ok::<(), Box<dyn std::error::Error>>(())
/// })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// Each entry has a [`Runnable`](crate::Runnable) type, which for a function or a closure is
/// [`Function`](crate::thread::Function), and [`Options`](crate::layout::Options). It
/// becomes a field that holds its [`JoinHandle`](crate::thread::JoinHandle). An entry `[R; N]` is a
/// [`Group`](crate::layout::Group) of up to `N` numbered threads. Declare a thread before those that
/// need it: consumers first, sources last.
///
/// | Method | Does |
/// | --- | --- |
/// | `start(cx, runnables..)` | Starts the threads in order, each after the last one's `init`. All or nothing |
/// | `start_with(cx, runnables, placements)` | The same, given one [`Named`](crate::layout::Named) or tuple. [`start!`](crate::start!) calls it |
/// | `placements()` | Gives each entry's declared [`Placement`](crate::layout::Placement), to be changed and passed to that |
/// | `check_progress()` | Says whether each thread has made the [`progress`](crate::layout::Options::progress) that it promised. Legal in a handler |
/// | `health()` | Gives the [`Health`](crate::layout::Health) of each thread that has `progress`, `restart` or `hold`. Legal in a handler |
/// | `stop(cx)` | Stops and joins them in reverse. Queued items stay in their queues |
/// | `drain(cx)` | Stops the sources, and joins the others as their channels close. Nothing is lost |
/// | `join(cx)` | Stops nothing, and joins each thread as it ends |
/// | `Display` | Prints what each thread asked for and got |
/// | `Drop` | Drops the handles in reverse, which stops and joins |
///
/// Joining drops the runnable, which closes its channels, and leaves the result for
/// [`take_output`](crate::thread::JoinHandle::take_output). The layout can then be started again.
///
/// A missing or tiny stack, an unknown option, a name used twice, an impossible affinity, a restart
/// that could not happen, draining a layout that has no source, and checking the progress of one that
/// promises none all fail the build.
#[macro_export]
macro_rules! layout {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $layout:ident {$(
            $(#[$field_attribute:meta])*
            $field:ident: $entry:ty { $($option:ident: $value:expr),* $(,)? }
        ),+ $(,)?}
    ) => {
        $(#[$attribute])*
        #[derive(Debug)]
        #[must_use = "dropping a layout stops its threads"]
        $visibility struct $layout {$(
            $(#[$field_attribute])*
            $visibility $field: <$entry as $crate::layout::__private::Declared>::Handles,
        )+}

        #[allow(dead_code, non_camel_case_types, non_snake_case, clippy::needless_update)]
        #[allow(clippy::too_many_arguments, clippy::result_large_err)]
        const _: () = {
            use $crate::layout::__private as __private;

            #[derive(Debug)]
            $visibility enum __InitError {$(
                $field(<<$entry as __private::Declared>::Runnable as $crate::Runnable>::Error),
            )+}

            impl ::core::fmt::Display for __InitError {
                fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    match *self {
                        $(Self::$field(ref error) => ::core::fmt::Display::fmt(error, f),)+
                    }
                }
            }

            enum __Index { $($field,)+ }

            const __ENTRIES: &[$crate::layout::Options] = &[$($crate::layout::Options {
                $($option: $value,)*
                ..$crate::layout::Options::new(stringify!($field))
            },)+];
            const __HAS_SOURCE: bool = $crate::layout::Options::check(__ENTRIES);
            const __HAS_PROMISE: bool = $(__ENTRIES[__Index::$field as usize].has_promise())||+;

            struct __Entry<const INDEX: usize>;
            $(const _: () = {
                #[allow(unused_imports)]
                use __private::DefaultFacts as _;

                type __This = __Entry<{ __Index::$field as usize }>;
                type __Facts = __private::Facts<<$entry as __private::Declared>::Runnable>;
                const __OPTIONS: $crate::layout::Options = __ENTRIES[__Index::$field as usize];
                const __COUNT: usize = <$entry as __private::Declared>::SLOTS;
                static __SUPERVISORS: [__private::Supervisor; __COUNT * __OPTIONS.is_supervised() as usize] =
                    __private::Supervisor::array();

                impl __This {
                    // This function puts the thread's name into its stack's symbol.
                    #[inline(always)]
                    fn $field() -> &'static [__private::Spec<$entry>] {
                        static __SLOTS: __private::Slots<$entry, { __OPTIONS.stack }, __COUNT> =
                            __private::Slots::new();
                        static __SPECS: [__private::Spec<$entry>; __COUNT] = __SLOTS.specs::<__This>();
                        &__SPECS
                    }
                }

                impl __private::Declaration for __This {
                    type Type = $entry;
                    const OPTIONS: $crate::layout::Options = __OPTIONS;
                    const IS_COPIED: bool = __Facts::IS_COPIED;
                    const HAS_FAILED: __private::FailureTest<__private::OutputOf<Self>> = __Facts::HAS_FAILED;

                    #[inline(always)]
                    fn specs() -> &'static [__private::Spec<$entry>] {
                        __This::$field()
                    }

                    #[inline(always)]
                    fn supervisors() -> &'static [__private::Supervisor] {
                        &__SUPERVISORS
                    }
                }

                __OPTIONS.check_restart(__Facts::HAS_FAILED.is_some(), __Facts::RUNS_ONCE)
            };)+

            $visibility struct __Runnables {
                $($visibility $field: <$entry as __private::Declared>::Runnables,)+
            }

            // With `From` for a tuple, the compiler's lints would take the runnables for exported types.
            #[allow(clippy::from_over_into)]
            impl ::core::convert::Into<($(<$entry as __private::Declared>::Runnables,)+)> for __Runnables {
                #[inline(always)]
                fn into(self) -> ($(<$entry as __private::Declared>::Runnables,)+) {
                    ($(self.$field,)+)
                }
            }

            #[derive(Clone, Copy, Debug)]
            $visibility struct __Placements {
                $($visibility $field: $crate::layout::Placement,)+
            }

            impl $crate::layout::Layout for $layout {
                type Runnables = ($(<$entry as __private::Declared>::Runnables,)+);
                type Named = __Runnables;
                type Placements = __Placements;
                type InitError = __InitError;
                const ENTRIES: &'static [$crate::layout::Options] = __ENTRIES;
                const THREADS: &'static [usize] = &[$(<$entry as __private::Declared>::SLOTS,)+];
            }

            #[inline(always)]
            fn __entries(layout: &mut $layout) -> [__private::Entry<'_>; __ENTRIES.len()] {
                [$(__private::Entry::new(
                    <$entry as __private::Declared>::handles_mut(&mut layout.$field),
                    &__ENTRIES[__Index::$field as usize],
                ),)+]
            }

            // Takes the runnables out of the caller's variable. By value they would be copied once more.
            #[inline(always)]
            unsafe fn __start(
                cx: &$crate::Context,
                runnables: &mut ::core::mem::ManuallyDrop<<$layout as $crate::layout::Layout>::Runnables>,
                placements: ::core::option::Option<&__Placements>,
            ) -> ::core::result::Result<$layout, $crate::layout::StartError<$layout>> {
                use ::core::result::Result::{Err, Ok};

                let mut starter = __private::Starter::new();
                let failure = 'start: {
                    let ($($field,)+) = &mut **runnables;
                    $(
                        let placement = placements.map(|placements| &placements.$field);
                        // SAFETY: the runnables are used again only after a failure, which drops
                        // what has started, last first.
                        let $field = match unsafe {
                            <$entry as __private::Declared>::start::<__Entry<{ __Index::$field as usize }>>(
                                &mut starter, cx, $field, placement,
                            )
                        } {
                            Ok(started) => started,
                            Err((thread, error)) => break 'start (thread, error.map(__InitError::$field)),
                        };
                    )+
                    return Ok($layout { $($field: $field.keep(),)+ });
                };
                // SAFETY: as above.
                Err(unsafe { starter.error(failure, runnables) })
            }

            impl $layout {
                /// Starts the threads in order, and returns after every `init`. If one fails, those
                /// before it are stopped and joined, and all runnables are handed back.
                #[inline(always)] // So that the runnables go from where they were made to their slots.
                $visibility fn start(
                    cx: &$crate::Context,
                    $($field: impl ::core::convert::Into<<$entry as __private::Declared>::Runnables>,)+
                ) -> ::core::result::Result<Self, $crate::layout::StartError<Self>> {
                    let runnables = &mut ::core::mem::ManuallyDrop::new(($($field.into(),)+));
                    // SAFETY: they are not used again.
                    unsafe { __start(cx, runnables, ::core::option::Option::None) }
                }

                /// As `start`, given the runnables by name or as a tuple, and perhaps other placements
                /// than the declared ones.
                #[inline(always)]
                $visibility fn start_with(
                    cx: &$crate::Context,
                    runnables: impl ::core::convert::Into<<Self as $crate::layout::Layout>::Runnables>,
                    placements: ::core::option::Option<&__Placements>,
                ) -> ::core::result::Result<Self, $crate::layout::StartError<Self>> {
                    let runnables = &mut ::core::mem::ManuallyDrop::new(runnables.into());
                    // SAFETY: they are not used again.
                    unsafe { __start(cx, runnables, placements) }
                }

                /// Where each entry is declared to run, to be changed and passed to `start!`.
                $visibility const fn placements() -> __Placements {
                    __Placements { $($field: __ENTRIES[__Index::$field as usize].placement(),)+ }
                }

                /// How each thread that has `progress`, `restart` or `hold` is doing. Legal in a handler.
                $visibility fn health() -> impl ::core::iter::Iterator<Item = $crate::layout::Health> {
                    __private::health([$(__private::Watched::of::<__Entry<{ __Index::$field as usize }>>(),)+])
                }

                /// Whether each thread is within the period in which it has promised progress. Legal in
                /// a handler: feed the hardware watchdog only after `Ok`.
                $visibility fn check_progress() -> ::core::result::Result<(), $crate::layout::Overdue>
                where
                    for<'a> &'a __private::Promises<__HAS_PROMISE>: __private::HasPromise,
                {
                    __private::check_progress(Self::health())
                }

                /// Stops and joins the threads in reverse. If the wait ends early, all that are left
                /// have been asked to stop, and it can be called again.
                $visibility fn stop(
                    &mut self,
                    cx: &$crate::Context,
                ) -> ::core::result::Result<(), $crate::layout::ShutdownError> {
                    __private::stop(cx, &mut __entries(self))
                }

                /// Stops the sources, and joins the other threads as their channels close.
                $visibility fn drain(
                    &mut self,
                    cx: &$crate::Context,
                ) -> ::core::result::Result<(), $crate::layout::ShutdownError>
                where
                    for<'a> &'a __private::Sources<__HAS_SOURCE>: __private::HasSource,
                {
                    __private::drain(cx, &mut __entries(self))
                }

                /// Joins each thread as it ends by itself.
                $visibility fn join(
                    &mut self,
                    cx: &$crate::Context,
                ) -> ::core::result::Result<(), $crate::layout::ShutdownError> {
                    __private::join(cx, &mut __entries(self))
                }
            }

            impl ::core::ops::Drop for $layout {
                #[inline]
                fn drop(&mut self) {
                    $crate::__in_reverse!($({ <$entry as __private::Declared>::end(&mut self.$field); })+);
                }
            }

            impl ::core::fmt::Display for $layout {
                fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    let threads = ::core::iter::empty()
                        $(.chain(<$entry as __private::Declared>::infos(&self.$field)))+;
                    __private::describe(f, threads)
                }
            }
        };
    };
}

/// Starts a [`layout!`](crate::layout!), given its runnables by name and in any order.
///
/// A [`Function`](crate::thread::Function) entry takes a function or a closure, and a group an array or a
/// [`Group`](crate::layout::Group). A third argument, if there is one, is a reference to
/// [`Placements`](crate::layout::Placements). The result is that of the layout's `start`.
///
/// ```
/// # threadbare::port!(threadbare_std::Std);
/// use threadbare::{Affinity, Priority, thread::{Function, topology}};
///
/// threadbare::layout! {
///     struct Threads {
///         mixer: Function<Priority> { stack: 4096 },
///         loader: Function { stack: 4096 },
///     }
/// }
///
/// let mut placements = Threads::placements();
/// placements.mixer.priority = Priority::Low;
/// placements.loader.affinity = Affinity::Prefer(topology::little_cores());
///
/// threadbare::attach("main", |cx| {
///     let mut threads = threadbare::start!(
///         cx,
///         Threads { loader: |_| println!("loaded"), mixer: |cx| cx.info().asked.priority },
///         &placements,
///     )?;
///     threads.join(cx)?;
///     assert_eq!(threads.mixer.take_output(), Some(Priority::Low));
///     Ok::<(), Box<dyn std::error::Error>>(())
/// })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[macro_export]
macro_rules! start {
    (
        $cx:expr, $layout:path { $($field:ident $(: $runnable:expr)?),* $(,)? } $(, $placements:expr)? $(,)?
    ) => {{
        #[allow(unused_imports)]
        use $crate::layout::__private::Convert as _;

        <$layout>::start_with(
            $cx,
            $crate::layout::Named::<$layout> {$(
                $field: $crate::layout::__private::Argument::of(
                    |named: &$crate::layout::Named<$layout>| &named.$field,
                )
                .convert($crate::__first!($($runnable,)? $field)),
            )*},
            $crate::__first!($(::core::option::Option::Some($placements),)? ::core::option::Option::None),
        )
    }};
}

/// Expands to the first expression.
#[doc(hidden)]
#[macro_export]
macro_rules! __first {
    ($first:expr $(, $rest:expr)?) => {
        $first
    };
}

/// Expands to the contents of the braces, last first.
#[doc(hidden)]
#[macro_export]
macro_rules! __in_reverse {
    () => {};
    ({ $($first:tt)* } $($rest:tt)*) => {
        $crate::__in_reverse!($($rest)*);
        $($first)*
    };
}
