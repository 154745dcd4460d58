//! Blocking channels.

mod shape;
mod stream;

fn main() -> std::process::ExitCode {
    bench::main(|bench| {
        stream::cases(bench);
        shape::cases(bench);
    })
}
