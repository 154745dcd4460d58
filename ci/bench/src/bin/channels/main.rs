//! Blocking channels, events, semaphores and mutexes.

mod kinds;
mod paced;
mod select;
mod shape;
mod stream;
mod sync;
mod wake;

fn main() -> std::process::ExitCode {
    bench::main(|bench| {
        stream::cases(bench);
        wake::cases(bench);
        paced::cases(bench);
        shape::cases(bench);
        select::cases(bench);
        sync::cases(bench);
    })
}
