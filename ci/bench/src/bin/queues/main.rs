//! The raw queues, none of whose ends sleeps.

mod mpsc;
mod shape;
mod spsc;

fn main() -> std::process::ExitCode {
    bench::main(|bench| {
        spsc::cases(bench);
        mpsc::cases(bench);
        shape::cases(bench);
    })
}
