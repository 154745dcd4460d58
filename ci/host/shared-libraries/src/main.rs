//! Loads the two libraries that its arguments name, with `RTLD_GLOBAL`, and uses both at once.
//!
//! It loads them while it is pinned to one core, which must not outlast the pinning.

#[cfg(target_os = "linux")]
fn main() {
    use std::{env, ffi::CString, mem, sync::OnceLock};

    type Run = extern "C" fn(extern "C" fn()) -> usize;
    static LIBRARIES: OnceLock<Vec<Run>> = OnceLock::new();

    fn load(path: String) -> Run {
        let name = CString::new(&*path).unwrap();
        // SAFETY: both names are C strings, and `library.rs` gives `run` this type.
        unsafe {
            let library = libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL);
            assert!(!library.is_null(), "cannot load {path}");
            let run: Option<Run> = mem::transmute(libc::dlsym(library, c"run".as_ptr()));
            run.unwrap()
        }
    }

    extern "C" fn nothing() {}
    extern "C" fn second() {
        LIBRARIES.wait()[1](nothing);
    }

    // SAFETY: the sets have the size given, and a bit for each core.
    let cores = unsafe {
        let [mut all, mut one]: [libc::cpu_set_t; 2] = mem::zeroed();
        assert_eq!(libc::sched_getaffinity(0, size_of_val(&all), &mut all), 0);
        libc::CPU_SET(libc::sched_getcpu() as usize, &mut one);
        assert_eq!(libc::sched_setaffinity(0, size_of_val(&one), &one), 0);
        LIBRARIES.get_or_init(|| env::args().skip(1).map(load).collect());
        assert_eq!(libc::sched_setaffinity(0, size_of_val(&all), &all), 0);
        libc::CPU_COUNT(&all) as usize
    };
    assert_eq!(LIBRARIES.wait()[1](nothing), cores);
    assert_eq!(LIBRARIES.wait()[0](second), cores);
}

#[cfg(not(target_os = "linux"))]
fn main() {}
