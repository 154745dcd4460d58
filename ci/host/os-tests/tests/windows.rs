//! Checks the std port against what Windows itself reports.
#![cfg(windows)]

use std::{hint::black_box, ptr, slice, sync::mpsc, time::Duration};

use threadbare::{
    Affinity, Context, CoreSet, Priority,
    thread::{self, Config, PortError, Slot, SpawnCause},
};
use threadbare_platform::bound;
use windows_sys::Win32::{
    Foundation::{CloseHandle, LocalFree},
    System::{SystemInformation::GROUP_AFFINITY, Threading as win},
};

#[path = "../src/leaving/portable.rs"]
mod leaving;

threadbare::port!(threadbare_std::Std);

#[derive(Debug, PartialEq)]
struct Native {
    name: String,
    priority: i32,
    cores: CoreSet,
}

impl Native {
    fn of(thread: u32) -> Self {
        let (mut name, mut affinity) = (ptr::null_mut(), GROUP_AFFINITY::default());
        // SAFETY: the outputs can be written, and the name is a wide C string until it is freed.
        unsafe {
            let handle = win::OpenThread(win::THREAD_QUERY_INFORMATION, 0, thread);
            assert!(win::GetThreadDescription(handle, &mut name) >= 0);
            assert!(win::GetThreadGroupAffinity(handle, &mut affinity) != 0);
            let length = (0..).take_while(|&index| *name.add(index) != 0).count();
            let native = Self {
                name: String::from_utf16(slice::from_raw_parts(name, length)).unwrap(),
                priority: win::GetThreadPriority(handle),
                cores: CoreSet::from_mask(affinity.Mask as u64),
            };
            LocalFree(name.cast());
            CloseHandle(handle);
            native
        }
    }

    fn own() -> Self {
        Self::of(thread_id())
    }
}

fn thread_id() -> u32 {
    // SAFETY: it has no precondition.
    unsafe { win::GetCurrentThreadId() }
}

fn slot<const STACK: usize>() -> &'static Slot<STACK, 512> {
    Box::leak(Box::default())
}

fn attached<T>(body: impl FnOnce(&Context) -> T) -> T {
    threadbare::attach("test", |cx| body(&cx.timeout(Duration::from_secs(60))))
}

/// What Windows says of a new thread, which must agree with what the thread reads back.
fn granted(config: Config) -> Result<Native, PortError> {
    let probe = |cx: &Context| {
        let (info, native) = (cx.info(), Native::own());
        assert_eq!(
            (info.priority, info.cores),
            (Priority::from_step(native.priority), native.cores)
        );
        native
    };
    attached(|cx| match slot::<0>().spawn(cx, config, probe) {
        Ok(mut thread) => Ok(thread.join(cx).unwrap().output),
        Err(error) => match error.cause {
            SpawnCause::Port(cause) => Err(cause),
            _ => panic!("{error}"),
        },
    })
}

const PROBE: Config = Config::new("probe");

#[test]
fn names_arrive_whole() {
    for (config, shown) in [
        (
            Config::new("background-loader-of-textures").numbered(12),
            "background-loader-of-textures-12",
        ),
        (Config::new("音声処理 🎵"), "音声処理 🎵"),
        (Config::new("nul\0inside"), "nul?inside"),
    ] {
        assert_eq!(granted(config).unwrap().name, shown);
    }
}

#[test]
fn named_priorities_are_the_native_ones() {
    let expected = [
        win::THREAD_PRIORITY_LOWEST,
        win::THREAD_PRIORITY_BELOW_NORMAL,
        win::THREAD_PRIORITY_NORMAL,
        win::THREAD_PRIORITY_ABOVE_NORMAL,
        win::THREAD_PRIORITY_HIGHEST,
    ];
    let native = |priority| granted(PROBE.priority(priority)).unwrap().priority;
    assert_eq!(Priority::NAMED.map(native), expected);
}

#[test]
fn real_time_priorities_are_refused() {
    assert_eq!(granted(PROBE.priority(Priority::Fifo(20))), Err(PortError::Unsupported));
}

#[test]
fn demanded_cores_are_granted_or_refused() {
    for core in thread::cores().iter() {
        assert_eq!(
            granted(PROBE.affinity(Affinity::only(core))).unwrap().cores,
            CoreSet::one(core)
        );
        assert_eq!(granted(PROBE.affinity(Affinity::only(core + 64))), Err(PortError::NoSuchCore));
    }
}

#[test]
fn defaults_are_not_the_spawners_settings() {
    let (inherited, first) = (Native::own().cores, thread::cores().iter().next().unwrap());
    let native = attached(|cx| {
        cx.set_priority(Priority::Lowest).unwrap();
        cx.set_affinity(Affinity::only(first)).unwrap();
        granted(PROBE).unwrap()
    });
    assert_eq!((native.priority, native.cores), (win::THREAD_PRIORITY_NORMAL, inherited));
}

#[test]
fn a_running_thread_changes_alone() {
    let (sender, receiver) = mpsc::channel();
    let sleep = move |cx: &Context| (sender.send(thread_id()), cx.sleep(Duration::MAX));
    let thread = attached(|cx| slot::<0>().spawn(cx, "changed", sleep).unwrap());
    let (id, own, last) = (receiver.recv().unwrap(), Native::own(), thread::cores().iter().last());
    let cores = CoreSet::from_iter(last);
    thread.set_priority(Priority::High).unwrap();
    thread.set_affinity(Affinity::Only(cores)).unwrap();
    let priority = win::THREAD_PRIORITY_ABOVE_NORMAL;
    assert_eq!(Native::of(id), Native { name: "changed".into(), priority, cores });
    assert_eq!(Native::own(), own);
}

#[test]
fn a_borrower_runs_at_the_greater_of_its_priority_and_its_loan() {
    let native = bound::Native::empty();
    let loan = win::THREAD_PRIORITY_ABOVE_NORMAL as i16;
    // SAFETY: nothing else stands for this thread, `native` stays put, and the lock is released.
    unsafe {
        bound::create(ptr::NonNull::from_ref(&native));
        bound::attach(&native);
        for (priority, during, after) in [
            (Priority::Highest, win::THREAD_PRIORITY_HIGHEST, win::THREAD_PRIORITY_HIGHEST),
            (Priority::Lowest, loan.into(), win::THREAD_PRIORITY_LOWEST),
        ] {
            let state = bound::lock();
            let own = bound::set_priority_with_loan(&native, priority, loan);
            bound::unlock(state);
            assert_eq!(Native::own().priority, during);
            bound::set_rank(&native, own.unwrap());
            assert_eq!(Native::own().priority, after);
        }
        bound::destroy(ptr::NonNull::from_ref(&native));
    }
}

#[test]
fn the_stack_asked_for_is_usable() {
    const STACK: usize = 4 << 20;
    let fill = |_: &Context| black_box(&mut [1_u8; STACK]).iter().all(|&byte| byte == 1);
    attached(|cx| {
        assert!(slot::<STACK>().spawn(cx, "deep", fill).unwrap().join(cx).unwrap().output)
    });
}

#[test]
fn a_leaving_thread_neither_joins_itself_nor_takes_its_own_slot() {
    attached(leaving::it_neither_joins_itself_nor_takes_its_own_slot);
}
