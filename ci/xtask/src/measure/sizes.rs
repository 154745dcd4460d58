//! The flash and RAM of two threads and a channel, beside the same program on FreeRTOS alone.

use anyhow::{Context, Result, ensure};

use super::{Row, shipping};
use crate::{
    board::{Board, firmware, table::FREERTOS_M3},
    system::process,
};

pub const GROUP: &str = "size";

/// The goal and the budget: bytes of flash beyond what FreeRTOS alone takes.
const EXTRA_FLASH: f64 = 3072.;

/// The goal and the budget, beyond the stack, the kernel's control block and the runnable.
const BYTES_A_THREAD: f64 = 64.;

/// Parts of the names that an allocator or formatting brings in.
const FORBIDDEN: [&str; 5] = ["__rust_alloc", "alloc::", "malloc", "pvPortMalloc", "fmt::"];

struct Symbol {
    name: String,
    /// As `nm` has it: `b` for `.bss`.
    kind: String,
    size: f64,
}

struct Image {
    flash: f64,
    symbols: Vec<Symbol>,
}

impl Image {
    /// Builds a program, and sees that it works and links nothing forbidden.
    fn of(board: &Board, program: &str) -> Result<Self> {
        process::cargo(&mut shipping(board, "build", program)?)?;
        let file = board.artifact(program)?;
        firmware::run(board, &file, &[])?.success()?;

        // Its second line starts with the bytes of code and constants, and those of initial values.
        let sizes = process::stdout(firmware::binutil(board, "size")?.arg(&file))?;
        let sizes = sizes.lines().nth(1).context("no sizes")?.split_whitespace();
        let flash = sizes.take(2).map(str::parse::<f64>).sum::<Result<_, _>>()?;

        let mut nm = firmware::binutil(board, "nm")?;
        let list = process::stdout(nm.args(["--demangle", "--size-sort", "--radix=d"]).arg(&file))?;
        let symbol = |line: &str| {
            let [size, kind, name] = line.splitn(3, ' ').collect::<Vec<_>>().try_into().ok()?;
            Some(Symbol { name: name.into(), kind: kind.to_lowercase(), size: size.parse().ok()? })
        };
        let symbols: Vec<_> =
            list.lines().map(symbol).collect::<Option<_>>().context("odd symbols")?;
        for Symbol { name, .. } in &symbols {
            ensure!(!FORBIDDEN.iter().any(|part| name.contains(part)), "{program} links `{name}`");
        }
        Ok(Self { flash, symbols })
    }

    /// The bytes of the statics whose names end in `name`, which must take no flash.
    fn zeroed(&self, name: &str) -> Result<f64> {
        let found: Vec<_> = self.symbols.iter().filter(|it| it.name.ends_with(name)).collect();
        let in_bss = !found.is_empty() && found.iter().all(|symbol| symbol.kind == "b");
        ensure!(in_bss, "`{name}` is not in .bss");
        Ok(found.iter().map(|symbol| symbol.size).sum())
    }
}

/// The flash of a program that links no allocator and no formatting.
pub fn lean_flash(board: &Board, program: &str) -> Result<f64> {
    Ok(Image::of(board, program)?.flash)
}

pub fn run() -> Result<Vec<Row>> {
    let alone = lean_flash(&FREERTOS_M3, "size-freertos")?;
    let row = |case, ours, (peer, cost): (&str, f64), limit: f64| Row {
        case: format!("{GROUP}.{case}"),
        unit: "bytes",
        ours,
        peers: vec![(peer.into(), cost)],
        floor: None,
        goal: cost / limit,
        budget: Some(limit),
    };
    let mut rows = Vec::new();
    for program in ["slot", "layout"] {
        let image = Image::of(&FREERTOS_M3, &format!("size-{program}"))?;
        image.zeroed("CHANNEL")?;
        let (peer, limit) = (("FreeRTOS alone", alone), alone + EXTRA_FLASH);
        rows.push(row(format!("flash.{program}"), image.flash, peer, limit));
        if program == "slot" {
            let (own, limit) = (image.zeroed("SLOT")? - image.zeroed("LENT")?, BYTES_A_THREAD);
            rows.push(row("thread".into(), own, ("the limit", limit), limit));
        } else {
            // The linker's map names each stack after its thread.
            image.zeroed("::consumer::__SLOTS")?;
            image.zeroed("::producer::__SLOTS")?;
        }
    }
    Ok(rows)
}
