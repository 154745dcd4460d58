//! The command line.

use core::{fmt::Display, ops::RangeInclusive};

use crate::MOST_WORKERS;

const USAGE: &str =
    "usage: frame [--frames N] [--workers N] [--image FILE.png] [--trace FILE.json] [--stats]";

pub struct Options {
    pub frames: usize,
    /// By default, one for each usable core.
    pub workers: Option<usize>,
    pub image: Option<&'static str>,
    #[cfg(feature = "trace")]
    pub trace: Option<&'static str>,
    #[cfg(feature = "trace")]
    pub stats: bool,
}

impl Options {
    /// Reads the arguments, or ends the program with the reason and the usage.
    pub fn parse(mut args: impl Iterator<Item = &'static str>) -> Self {
        let mut options = Self {
            frames: 300,
            workers: None,
            image: None,
            #[cfg(feature = "trace")]
            trace: None,
            #[cfg(feature = "trace")]
            stats: false,
        };
        while let Some(arg) = args.next() {
            let (name, attached) = arg.split_once('=').map_or((arg, None), |(n, v)| (n, Some(v)));
            let mut value = || {
                attached.or_else(|| args.next()).unwrap_or_else(|| refuse(name, "needs a value"))
            };
            match name {
                "--frames" => options.frames = number(name, value(), 1..=1_000_000_000),
                "--workers" => options.workers = Some(number(name, value(), 0..=MOST_WORKERS)),
                "--image" => options.image = Some(value()),
                #[cfg(feature = "trace")]
                "--trace" => options.trace = Some(value()),
                #[cfg(feature = "trace")]
                "--stats" => options.stats = true,
                #[cfg(not(feature = "trace"))]
                "--trace" | "--stats" => refuse(name, "needs a build with the feature `trace`"),
                "-h" | "--help" => {
                    board::println!("{USAGE}");
                    board::exit(0)
                }
                _ => refuse(name, "is not an option"),
            }
        }
        options
    }
}

fn number(name: &str, text: &str, range: RangeInclusive<usize>) -> usize {
    text.parse().ok().filter(|number| range.contains(number)).unwrap_or_else(|| {
        refuse(name, format_args!("needs a number from {} to {}", range.start(), range.end()))
    })
}

fn refuse(name: &str, why: impl Display) -> ! {
    board::eprintln!("frame: `{name}` {why}\n{USAGE}");
    board::exit(2)
}
