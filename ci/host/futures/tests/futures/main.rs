//! What the conformance suite cannot show without a heap, Tokio, or wakers of its own.

mod coroutines;
mod fixture;
mod polls;
mod slices;
mod stop;
mod timers;
mod wakers;
mod with_tokio;

threadbare::port!(threadbare_std::Std);
