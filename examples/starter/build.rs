//! Links with cortex-m-rt's script, which includes those in `board/`.

fn main() {
    println!("cargo::rerun-if-changed=board");
    println!("cargo::rustc-link-search={}/board", env!("CARGO_MANIFEST_DIR"));
    println!("cargo::rustc-link-arg=-Tlink.x");
}
