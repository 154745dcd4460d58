//! Threads and their contexts, beside the standard library's.

mod calls;
mod layouts;
mod setting;
mod spawn;
mod stop;

fn main() -> std::process::ExitCode {
    bench::main(|bench| {
        spawn::cases(bench);
        stop::cases(bench);
        layouts::cases(bench);
        calls::cases(bench);
    })
}
