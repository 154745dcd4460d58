//! `loader FILE...` reads files on a pool's threads while the game thread goes on with its frames.
//!
//! In Unreal this is `AsyncPool(*GThreadPool, ..)`, ending in `AsyncTask(ENamedThreads::GameThread, ..)`.
#![forbid(unsafe_code)]

use std::{env, error::Error, fs, io, path::PathBuf, time::Duration};

use threadbare::{
    Context, Priority,
    sync::Ticker,
    task::{Named, Pool, Scheduler, Worker},
};

threadbare::port!(threadbare_std::Std);

/// Only the game thread touches it, so it needs no lock.
type World = Vec<(PathBuf, io::Result<Vec<u8>>)>;

static TASKS: Scheduler<32> = Scheduler::new();
static LOADERS: Pool = Pool::new(&TASKS, 8);
static GAME: Named<World> = Named::new(&TASKS);

threadbare::layout! {
    struct Threads {
        loaders: [Worker; 2] { stack: 16384, priority: Priority::Low },
    }
}

fn load(cx: &Context, path: PathBuf) {
    let bytes = fs::read(&path);
    // It is refused only if the game has ended.
    _ = GAME.spawn(cx, move |world, _| world.push((path, bytes)));
}

fn play(cx: &Context, mut wanted: Vec<PathBuf>) -> Result<World, Box<dyn Error>> {
    let (mut world, total) = (World::new(), wanted.len());
    let mut frames = Ticker::every(Duration::from_secs(1) / 60);
    while world.len() < total {
        // A frame never waits for the loaders: what they have no room for is left to the next.
        while let Some(path) = wanted.last().cloned()
            && LOADERS.try_spawn(move |cx| load(cx, path)).is_ok()
        {
            wanted.pop();
        }
        frames.wait(cx)?;
        GAME.process_until_idle(cx, &mut world)?;
    }
    Ok(world)
}

fn main() -> Result<(), Box<dyn Error>> {
    threadbare::attach("game", |cx| {
        let _threads = Threads::start(cx, LOADERS.workers(2))?;
        let wanted = env::args_os().skip(1).map(PathBuf::from).collect();
        for (path, bytes) in GAME.attach(cx, || play(cx, wanted))? {
            match bytes {
                Ok(bytes) => println!("{}: {} bytes", path.display(), bytes.len()),
                Err(error) => println!("{}: {error}", path.display()),
            }
        }
        Ok(())
    })
}
