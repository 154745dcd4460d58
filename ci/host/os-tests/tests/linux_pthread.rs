//! The Linux tests, on the pthread port.

#[cfg(target_os = "linux")]
threadbare::port!(threadbare_pthread::Pthread);

fn main() {
    #[cfg(target_os = "linux")]
    os_tests::main();
}
