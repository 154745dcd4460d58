//! The Linux tests, on the std port.

#[cfg(target_os = "linux")]
threadbare::port!(threadbare_std::Std);

fn main() {
    #[cfg(target_os = "linux")]
    os_tests::main();
}
