//! Links with cortex-m-rt's script, which includes those in `board/`.

fn main() {
    println!("cargo::rerun-if-changed=board");
    let root = std::env::var("CARGO_MANIFEST_DIR").expect("Cargo sets it");
    println!("cargo::rustc-link-search={root}/board");
    println!("cargo::rustc-link-arg=-Tlink.x");
}
