//! Runs each page's code as documentation tests.
#![cfg(doctest)]

macro_rules! pages {
    ($($module:ident: $path:literal,)*) => {$(
        #[doc = include_str!(concat!("../../../", $path))]
        mod $module {}
    )*};
}

pages! {
    readme: "README.md",
    layouts: "docs/layouts.md",
    queues: "docs/queues.md",
    threads: "docs/threads.md",
}
