//! The raw queues, none of whose ends sleeps.

mod forms;
mod list;
mod mpsc;
mod shape;
mod slices;
mod spsc;
mod trips;

fn main() -> std::process::ExitCode {
    bench::main(|bench| {
        spsc::cases(bench);
        slices::cases(bench);
        trips::cases(bench);
        mpsc::cases(bench);
        shape::cases(bench);
        forms::cases(bench);
        list::cases(bench);
    })
}

/// Runs a case as it stands, unless it was filtered out.
fn run_if_chosen(case: Option<bench::Case<'_>>) {
    if let Some(case) = case {
        case.run();
    }
}
