//! The real-time contract, on the std port.

#[cfg(target_os = "linux")]
threadbare::port!(threadbare_std::Std);

fn main() {
    #[cfg(target_os = "linux")]
    real_time::main();
}
