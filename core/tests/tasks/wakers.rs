//! Coroutines that hold their thread up, and wakers that do more than wake.

use std::{
    future::pending,
    pin::pin,
    sync::{Arc, Mutex, mpsc},
    task::{self, Wake, Waker},
    time::Duration,
};

use threadbare::{
    Context, Runnable,
    future::sleep,
    task::{Coroutines, Named, TaskError},
};

use crate::{leak, scheduler, watched, with_workers};

static FUTURES: Coroutines<8, 512> = Coroutines::new();

/// Turns a hang into a failed assertion.
const PATIENCE: Duration = Duration::from_secs(20);
const MOMENT: Duration = Duration::from_millis(30);

fn waker(wake: impl Fn() + Send + Sync + 'static) -> Waker {
    struct Call<F>(F);
    impl<F: Fn()> Wake for Call<F> {
        fn wake(self: Arc<Self>) {
            self.0();
        }
    }
    Arc::new(Call(wake)).into()
}

#[test]
fn waiting_for_a_coroutine_of_this_thread_is_an_error() {
    watched(|cx| {
        let named = leak(Named::<()>::new(scheduler::<4>()));
        let wait = || {
            let mut begun = named.spawn_future(&FUTURES, pending::<()>()).unwrap();
            assert_eq!(named.process_until_idle(cx, &mut ()), Ok(1));
            begun.wait(&cx.timeout(PATIENCE))
        };
        assert_eq!(named.try_attach(cx, wait), Ok(Err(TaskError::Deadlock)));
    });
}

#[test]
fn the_last_timer_rings_while_the_one_before_keeps_a_worker() {
    watched(|cx| {
        let tasks = scheduler::<4>();
        with_workers(cx, tasks, &[2; 8], || {
            let (ring, rung) = mpsc::channel();
            let slow = async move {
                sleep(Duration::from_millis(20)).await;
                rung.recv_timeout(PATIENCE)
            };
            let last = async move {
                sleep(Duration::from_millis(60)).await;
                ring.send(())
            };
            tasks.spawn_future(&FUTURES, last).unwrap();
            let mut slow = tasks.spawn_future(&FUTURES, slow).unwrap();
            cx.select(&*slow).unwrap().unwrap();
            assert_eq!(slow.wait(cx), Ok(Ok(())));
        });
    });
}

/// Another thread could then attach, and both would take tasks from the same queues.
#[test]
fn a_waker_cannot_make_a_named_thread_leave_while_it_processes() {
    watched(|cx| {
        let named = leak(Named::<()>::new(scheduler::<4>()));
        let thread = leak(Mutex::new(named.thread(|| ())));
        let exit = || threadbare::attach("waker", |cx| thread.lock().unwrap().exit(cx));
        thread.lock().unwrap().init(cx).unwrap();
        let [first, _] = [(); 2].map(|()| named.spawn(cx, |(), _| ()).unwrap());
        let (first, waker) = (first.completion(), waker(exit));
        let awaited = pin!(first.wait_async());
        assert!(awaited.poll(&mut task::Context::from_waker(&waker)).is_pending());
        assert_eq!((named.process_until_idle(cx, &mut ()), named.is_current(cx)), (Ok(2), true));
        exit();
        assert!(!named.is_current(cx));
    });
}

/// It runs itself in a second process, which must abort.
#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn a_waker_that_panics_ends_the_program_and_not_just_a_worker() {
    const CHILD: &str = "THREADBARE_TEST_CHILD";
    if std::env::var_os(CHILD).is_none() {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        let child = child.args(["--nocapture", "a_waker_that_panics"]).env(CHILD, "1");
        let errors = String::from_utf8(child.output().unwrap().stderr).unwrap();
        return assert!(errors.contains("cannot unwind"), "{errors}");
    }
    watched(|cx| {
        let tasks = scheduler::<4>();
        with_workers(cx, tasks, &[1], || {
            let (waker, mut timer) = (waker(|| panic!()), Box::pin(sleep(PATIENCE / 100)));
            let set = move |_: &mut task::Context| {
                timer.as_mut().poll(&mut task::Context::from_waker(&waker))
            };
            tasks.spawn_future(&FUTURES, std::future::poll_fn(set)).unwrap();
            while tasks.worker_count() != 0 {
                cx.sleep(Duration::from_millis(1)).unwrap();
            }
        });
    });
}

#[test]
fn a_stopped_thread_can_flush_through_a_coroutine_that_it_polls_itself() {
    watched(|cx| {
        let tasks = scheduler::<4>();
        cx.stop_token().stop();
        let flush = async {
            sleep(Duration::from_millis(1)).await;
            7
        };
        let mut flush = tasks.spawn_future(&FUTURES, flush).unwrap();
        assert_eq!(flush.wait(&cx.shielded().timeout(PATIENCE)), Ok(7));
    });
}

/// The inner call sleeps while the outer is registered, and must not take its wake-up.
#[test]
fn a_waker_that_a_named_thread_runs_as_it_searches_can_process_until_return() {
    watched(|cx| {
        let (named, (report, nested)) = (leak(Named::<()>::new(scheduler::<4>())), mpsc::channel());
        let waker = waker(move || {
            let process = |cx: &Context| named.process_until_return(&cx.timeout(MOMENT), &mut ());
            report.send(threadbare::attach("waker", process)).unwrap();
            named.request_return();
        });
        let mut timer = None;
        let set = move |_: &mut task::Context| {
            timer
                .get_or_insert_with(|| Box::pin(sleep(MOMENT * 10)))
                .as_mut()
                .poll(&mut task::Context::from_waker(&waker))
        };
        named.spawn_future(&FUTURES, std::future::poll_fn(set)).unwrap();
        assert_eq!(named.try_attach(cx, || named.process_until_return(cx, &mut ())), Ok(Ok(())));
        assert_eq!(nested.recv(), Ok(Err(threadbare::WaitError::TimedOut.into())));
    });
}
