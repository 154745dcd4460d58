//! Sweeps an interrupt across the instructions of each operation, and proves that it missed none.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fs,
    path::Path,
};

use anyhow::{Context, Result, ensure};

use crate::{
    board::{
        Board, firmware,
        table::{BARE_M3, FREERTOS_M0, FREERTOS_M3},
    },
    step::Step,
    system::process,
};

/// Each scenario that is wrong on purpose, and what the sweep must say of it.
const PLANTED: [(&str, &str); 2] = [
    ("push_that_claims_by_load_and_store", "an item was lost"),
    ("sleep_that_does_not_look_again", "a wake-up was lost"),
];

pub fn steps() -> Vec<Step> {
    let step = |board| Step::suite("preemption", move || check(board)).on(board);
    [&FREERTOS_M0, &FREERTOS_M3, &BARE_M3].map(step).into()
}

fn check(board: &Board) -> Result<String> {
    let board = &firmware::with_icount(board, 10);
    let program = &firmware::build(board, "sweep")?;
    let output = firmware::run(board, program, &[])?.success()?;
    let paths = undisturbed_paths(board, program)?;
    ensure!(paths.len() == output.lines().count(), "{output}has not one line for each trace");

    for (line, path) in output.lines().zip(&paths) {
        let (name, addresses) = line.split_once(' ').context("nothing was interrupted")?;
        let hit: HashSet<_> = addresses.split(' ').filter_map(hex).collect();
        let missed: Vec<_> = path.iter().filter(|address| !hit.contains(address)).collect();
        ensure!(!path.is_empty() && missed.is_empty(), "{name} was not interrupted at {missed:x?}");
    }
    for (scenario, complaint) in PLANTED {
        firmware::run(board, program, &[scenario])?.expect(101, &[complaint])?;
    }
    Ok(format!("{} passed, 0 failed, 0 skipped", paths.len() + PLANTED.len()))
}

fn hex(text: &str) -> Option<u32> {
    u32::from_str_radix(text, 16).ok()
}

/// For each scenario, the instructions that a thread executes with interrupts unmasked until the
/// operation returns or nothing is left to run, from QEMU's own log.
fn undisturbed_paths(board: &Board, program: &Path) -> Result<Vec<Vec<u32>>> {
    let code = Code::of(board, program)?;
    let log = tempfile::NamedTempFile::new()?;
    let mut qemu = board.command(program, &["--undisturbed"]);
    // Start-up code, which comes first, would fill the log as it clears memory.
    let second = code.symbols.keys().nth(1);
    let range = format!("{:#x}..0xfffffff", second.context("the program has no functions")?);
    qemu.args(["-singlestep", "-d", "cpu,nochain", "-dfilter", &range, "-D"]).arg(log.path());
    process::capture(&mut qemu, process::LIMIT)?.success()?;

    let (mut paths, mut open) = (Vec::new(), None);
    let (mut registers, mut primask, mut basepri) = (Vec::new(), 0, 0);
    // Before each instruction come 16 words like `R00=0000002a`, and a line that ends in the mode.
    for line in fs::read_to_string(log)?.lines() {
        if line.starts_with('R') {
            registers.extend(line.split(' ').filter_map(|word| hex(word.get(4..)?)));
            continue;
        }
        let state = std::mem::take(&mut registers);
        let Some(&address) = state.get(15) else { continue };
        let instruction = code.instructions.get(&address).context("it left the program")?;
        let function = code.function(address);
        if function == "sweep_enter" {
            open.get_or_insert_with(Vec::new);
        } else if function == "sweep_leave" || function.contains("Idle") || instruction == "wfi" {
            paths.extend(open.take());
        }
        if line.ends_with("thread") && primask == 0 && basepri == 0 {
            open.iter_mut().for_each(|path| path.push(address));
        }
        let value = |register: &str| {
            let value =
                register.strip_prefix('r').and_then(|n| state.get(n.parse::<usize>().ok()?));
            value.copied().with_context(|| format!("cannot read `{instruction}`"))
        };
        match instruction.split([' ', ',']).filter(|word| !word.is_empty()).collect::<Vec<_>>()[..]
        {
            ["cpsid", "i"] => primask = 1,
            ["cpsie", "i"] => primask = 0,
            ["msr", "PRIMASK", register] => primask = value(register)? & 1,
            ["msr", "BASEPRI", register] => basepri = value(register)?,
            _ => {}
        }
    }
    Ok(paths)
}

/// A program's disassembly.
struct Code {
    instructions: HashMap<u32, String>,
    symbols: BTreeMap<u32, String>,
}

impl Code {
    fn of(board: &Board, program: &Path) -> Result<Self> {
        let mut objdump = firmware::binutil(board, "objdump")?;
        objdump.args(["--disassemble", "--no-show-raw-insn", "-M", "reg-names-raw"]);
        let (mut instructions, mut symbols) = (HashMap::new(), BTreeMap::new());
        for line in process::stdout(objdump.arg(program))?.lines() {
            if let Some((address, text)) = line.trim().split_once(":\t") {
                instructions.extend(hex(address).map(|at| (at, text.trim().replace('\t', " "))));
            } else if let Some((address, name)) = line.trim_end_matches(">:").split_once(" <") {
                symbols.extend(hex(address).map(|address| (address, name.to_owned())));
            }
        }
        Ok(Self { instructions, symbols })
    }

    /// The name of the function that has this address.
    fn function(&self, address: u32) -> &str {
        self.symbols.range(..=address).next_back().map_or("", |(_, name)| name)
    }
}
