//! Spawn, wait for `init`, join: in each kind of slot.

use std::{hint::black_box, ptr, thread, time::Instant};

use bench::{Bench, Case, Sample, attached};
use threadbare::{
    Context,
    thread::{HeapSlot, Slot, scope},
};

use crate::setting::{FLOOR, SLOT, STACK, Setting, announcing, builder, started, with_handshake};

pub fn cases(bench: &mut Bench) {
    for (setting, name) in Setting::all("thread.spawn") {
        let Some(case) = bench.case(&name) else { continue };
        let ours = move |cx: &Context| {
            let mut thread = SLOT.spawn(cx, setting.config(), |_| 1).expect("it starts");
            thread.join(cx).expect("it ends").output
        };
        let case = compare(case, setting, ours, || started(|| 1).join().expect("it ends"));
        let floor = move || setting.run(|| repeat(setting, || announcing(|| 1)()));
        let case = case.reference(FLOOR, floor);
        match setting {
            Setting::Free => {
                case.goal(1.3).reference("pthread, no handshake", || repeat(setting, raw))
            }
            _ => case,
        }
        .run();
    }
    heap(bench);
    scoped(bench);
    large(bench);
}

const THREADS: u64 = 200;

fn repeat(setting: Setting, cycle: impl Fn() -> u64) -> Sample {
    let timed = || {
        let before = Instant::now();
        let checksum = cycle();
        (before.elapsed(), checksum)
    };
    match setting {
        // The few cycles that lose a time slice would decide a mean. The percentiles show them.
        Setting::Crowded => Sample::each(THREADS, timed),
        _ => Sample::time(|| (0..THREADS).map(|_| cycle()).sum()),
    }
}

fn compare<'a>(
    case: Case<'a>,
    setting: Setting,
    ours: impl Fn(&Context) -> u64 + Sync + 'a,
    std: impl Fn() -> u64 + Sync + 'a,
) -> Case<'a> {
    case.work(THREADS, "thread", THREADS)
        .ours(move || setting.run(|| attached(|cx| repeat(setting, || ours(cx)))))
        .peer("std", move || setting.run(|| repeat(setting, &std)))
}

/// The floor: the system's own create and join.
fn raw() -> u64 {
    extern "C" fn one(_: *mut libc::c_void) -> *mut libc::c_void {
        ptr::without_provenance_mut(1)
    }

    // SAFETY: the attributes are initialised first, and the thread is joined once.
    unsafe {
        let (mut attributes, mut thread, mut result) = std::mem::zeroed();
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setstacksize(&mut attributes, STACK);
        assert_eq!(libc::pthread_create(&mut thread, &attributes, one, ptr::null_mut()), 0);
        libc::pthread_attr_destroy(&mut attributes);
        libc::pthread_join(thread, &mut result);
        result.addr() as u64
    }
}

fn heap(bench: &mut Bench) {
    let Some(case) = bench.case("shape.thread.spawn.heap") else { return };
    let ours = |cx: &Context| {
        let thread = HeapSlot::with_stack(STACK).spawn(cx, "bench", |_| 1);
        thread.expect("it starts").join(cx).expect("it ends").output
    };
    compare(case, Setting::Free, ours, || started(|| 1).join().expect("it ends")).run();
}

/// The thread writes to its spawner's variable, and the scope's end joins it.
fn scoped(bench: &mut Bench) {
    let Some(case) = bench.case("shape.thread.spawn.scope") else { return };
    let ours = |cx: &Context| {
        let (slot, mut written) = (Slot::<STACK>::new(), 0);
        scope(|scope| drop(scope.spawn(cx, &slot, "bench", |_| written = 1)));
        written
    };
    let std = || {
        let mut written = 0;
        thread::scope(|scope| {
            let written = &mut written;
            with_handshake(|started| {
                builder().spawn_scoped(scope, move || started.send(()).map(|()| *written = 1))
            });
        });
        written
    };
    compare(case, Setting::Free, ours, std).run();
}

fn large(bench: &mut Bench) {
    const BYTES: usize = 16 * 1024;
    static ROOMY: Slot<STACK, { BYTES + 64 }> = Slot::new();
    let Some(case) = bench.case("shape.thread.spawn.16KiB") else { return };
    let table = [1_u8; BYTES];
    let read = move || u64::from(black_box(&table)[BYTES - 1]);
    let ours = move |cx: &Context| {
        let mut thread = ROOMY.spawn(cx, "bench", move |_| read()).expect("it starts");
        thread.join(cx).expect("it ends").output
    };
    compare(case, Setting::Free, ours, move || started(read).join().expect("it ends")).run();
}
