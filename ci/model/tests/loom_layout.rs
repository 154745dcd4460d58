//! Models of a layout's supervision: holding a thread, and reading its promise while threads come and go.
//!
//! `layout!` needs statics, which cannot hold loom's types. So this file does by hand what it expands to.
#![cfg(loom)]

mod model;

use std::{cell::Cell, mem::ManuallyDrop, time::Duration};

use model::{Data, bare, check, leak};
use threadbare::{
    Context, Runnable,
    layout::{
        __private::{Declaration, Declared, Slots, Spec, Starter, Supervisor, Watched, health},
        Options,
    },
    thread::JoinHandle,
};

/// Adds 1 to its data in `run`. Without any, its `init` fails.
struct Part(Option<&'static Data>);

impl Runnable for Part {
    type Output = ();
    type Error = &'static str;

    fn init(&mut self, _: &Context) -> Result<(), Self::Error> {
        self.0.map(drop).ok_or("refused")
    }

    fn run(&mut self, _: &Context) {
        self.0.unwrap().add(1);
    }
}

type Statics = (&'static [Spec<Part>], &'static [Supervisor]);

std::thread_local! {
    /// All threads of a model run on one real thread, so they share this and loom does not see it.
    static STATICS: Cell<Statics> = const { Cell::new((&[], &[])) };
}

struct Entry<const HOLD: bool>;

impl<const HOLD: bool> Declaration for Entry<HOLD> {
    type Type = Part;
    const OPTIONS: Options =
        Options { hold: HOLD, progress: Duration::from_secs(1), ..Options::new("part") };
    const IS_COPIED: bool = false;
    const HAS_FAILED: Option<fn(&()) -> bool> = None;

    fn specs() -> &'static [Spec<Part>] {
        STATICS.get().0
    }

    fn supervisors() -> &'static [Supervisor] {
        STATICS.get().1
    }
}

impl<const HOLD: bool> Entry<HOLD> {
    fn declare() {
        let specs = leak(Slots::<Part, 0, 1>::new()).specs::<Self>();
        STATICS.set((leak(specs), leak(Supervisor::array::<1>())));
    }

    /// Starts the thread. `later` stands for the layout's later entries, and says whether they start.
    fn start(
        cx: &Context,
        part: Part,
        later: impl FnOnce() -> bool,
    ) -> Option<JoinHandle<'static, Part>> {
        let mut part = ManuallyDrop::new(part);
        // SAFETY: the starter is new, and the runnable is not used again.
        let started =
            unsafe { Part::start::<Self>(&mut Starter::new(), cx, &mut part, None) }.ok()?;
        later().then(|| started.keep())
    }

    /// No time passes in these models, so only a deadline that the thread has not set can be past.
    fn assert_not_overdue() {
        assert_eq!(health([Watched::of::<Self>()]).next().unwrap().overdue, None);
    }
}

#[test]
fn a_held_thread_runs_after_a_start_that_succeeds_however_soon_it_is_stopped() {
    check(3, |cx| {
        Entry::<true>::declare();
        let data = leak(Data::default());
        let later = || {
            data.add(10);
            true
        };
        let mut thread = Entry::<true>::start(cx, Part(Some(data)), later).unwrap();
        thread.stop();
        thread.join(cx).unwrap();
        assert_eq!(data.get(), 11);
    });
}

#[test]
fn a_held_thread_does_not_run_after_a_start_that_fails() {
    check(2, |cx| {
        Entry::<true>::declare();
        let data = leak(Data::default());
        for has_started in [true, false] {
            drop(Entry::<true>::start(cx, Part(Some(data)), || has_started));
            assert_eq!(data.get(), 1);
        }
    });
}

#[test]
fn a_reader_sees_no_deadline_that_the_thread_has_not_set() {
    for fails in [false, true] {
        check(2, move |cx| {
            Entry::<false>::declare();
            let reader = bare(Entry::<false>::assert_not_overdue);
            drop(Entry::<false>::start(cx, Part((!fails).then(|| leak(Data::default()))), || true));
            reader.join().unwrap();
        });
    }
}
