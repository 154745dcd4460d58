//! Each program in `mistakes/` fails to build, with the message beside it.
//!
//! `TRYBUILD=overwrite cargo test -p manual --test mistakes` records new messages.

#[test]
fn mistakes_do_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/mistakes/*.rs");
}
