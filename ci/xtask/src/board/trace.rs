//! Follows a Cortex-M program instruction by instruction, through QEMU's own log.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    path::Path,
};

use anyhow::{Context, Result};

use crate::{
    board::{Board, firmware},
    system::process,
};

/// An instruction that is about to be executed.
pub struct Instruction<'a> {
    pub address: u32,
    pub text: &'a str,
    pub function: &'a str,
    pub is_in_handler: bool,
    /// Whether `PRIMASK` or `BASEPRI` is set.
    pub is_masked: bool,
}

/// Runs a program, and calls `visit` for each instruction after its start-up code.
pub fn run(
    board: &Board,
    program: &Path,
    args: &[&str],
    mut visit: impl FnMut(Instruction),
) -> Result<()> {
    let code = Code::of(board, program)?;
    let log = tempfile::NamedTempFile::new()?;
    let mut qemu = board.command(program, args);
    // Start-up code, which comes first, would fill the log as it clears memory.
    let second = code.symbols.keys().nth(1);
    let range = format!("{:#x}..0xfffffff", second.context("the program has no functions")?);
    qemu.args(["-singlestep", "-d", "cpu,nochain", "-dfilter", &range, "-D"]).arg(log.path());
    process::capture(&mut qemu, process::LIMIT)?.success()?;

    let (mut registers, mut previous, mut primask, mut basepri) = (Vec::new(), Vec::new(), 0, 0);
    // Before each instruction come 16 words like `R00=0000002a`, and a line that ends in the mode.
    for line in fs::read_to_string(log)?.lines() {
        if line.starts_with('R') {
            registers.extend(line.split(' ').filter_map(|word| hex(word.get(4..)?)));
            continue;
        }
        let state = std::mem::take(&mut registers);
        let Some(&address) = state.get(15) else { continue };
        let text = code.instructions.get(&address).context("it left the program")?;
        // QEMU logs an instruction again if it restarts it, as it does one that touches a device.
        if state == previous {
            continue;
        }
        visit(Instruction {
            address,
            text,
            function: code.function(address),
            is_in_handler: !line.ends_with("thread"),
            is_masked: primask != 0 || basepri != 0,
        });
        let value = |register: &str| {
            let value =
                register.strip_prefix('r').and_then(|n| state.get(n.parse::<usize>().ok()?));
            value.copied().with_context(|| format!("cannot read `{text}`"))
        };
        match text.split([' ', ',']).filter(|word| !word.is_empty()).collect::<Vec<_>>()[..] {
            ["cpsid", "i"] => primask = 1,
            ["cpsie", "i"] => primask = 0,
            ["msr", "PRIMASK", register] => primask = value(register)? & 1,
            ["msr", "BASEPRI" | "BASEPRI_MAX", register] => basepri = value(register)?,
            _ => {}
        }
        previous = state;
    }
    Ok(())
}

pub fn hex(text: &str) -> Option<u32> {
    u32::from_str_radix(text, 16).ok()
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
