//! Latest values, broadcasts, channels with several receivers, and frames.

mod broadcast;
mod frames;
mod latest;
mod mpmc;

fn main() -> std::process::ExitCode {
    bench::main(|bench| {
        latest::cases(bench);
        broadcast::cases(bench);
        mpmc::cases(bench);
        frames::cases(bench);
    })
}
