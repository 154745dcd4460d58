//! The checks of the `meter` example.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;
use wait_timeout::ChildExt;

use crate::{
    board::{Board, Runner, examples, table::SIM},
    step::Step,
    system::{
        packages,
        process::{self, Outcome},
    },
};

/// A recording from `alsa-utils`, and its levels as `sox FILE -n stats` gives them.
const SPEECH: &str = "/usr/share/sounds/alsa/Front_Center.wav";
const SPEECH_LEVELS: &str = "samples 68545\npeak -6.51 dBFS\nrms -22.61 dBFS\n";

pub fn steps(board: &'static Board) -> Vec<Step> {
    let mut steps = Vec::new();
    if board.has_threads {
        steps.push(Step::check("meter", || levels(board)));
    }
    if matches!(board.runner, Runner::Native) {
        steps.push(Step::check("meter-encodings", || encodings(board)));
        steps.push(Step::check("meter-padded-samples", || padded_samples(board)));
        steps.push(Step::check("meter-bad-files", || bad_files(board)));
    }
    if matches!(board.runner, Runner::Native) && board.name != SIM.name {
        steps.push(Step::check("meter-ctrl-c", || ctrl_c(board)));
    }
    steps.into_iter().map(|step| step.on(board)).collect()
}

fn meter(board: &Board, path: &str) -> Result<Outcome> {
    let mut args = [path.to_owned()];
    let _decoded = examples::decode_for(board, &mut args)?;
    examples::run(board, "meter", &[&args[0]])
}

fn levels(board: &Board) -> Result<String> {
    packages::install(&["alsa-utils"])?;
    meter(board, SPEECH)?.expect(0, &["priority high (got", SPEECH_LEVELS])?;
    let triangle = "samples 48000\npeak -6.02 dBFS\nrms -10.78 dBFS\n";
    examples::run(board, "meter", &[])?.expect(0, &[triangle])
}

/// Saves the recording in each common way, and holds the meter to sox's reading of each.
fn encodings(board: &Board) -> Result<()> {
    packages::install(&["alsa-utils", "sox"])?;
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("saved äs.wav").display().to_string();
    for (options, channels) in [
        ("-b 8", 1),
        ("-b 24 -c 2", 2),
        ("-b 32 -c 6", 6),
        ("-e float -b 32", 1),
        ("-e float -b 64 -c 2", 2),
        ("-e mu-law", 1),
    ] {
        process::stdout(Command::new("sox").arg(SPEECH).args(options.split(' ')).arg(&path))?;
        let stats =
            process::capture(Command::new("sox").args([&path, "-n", "stats"]), process::LIMIT);
        let stats = stats?.success()?;
        let stat = |name| {
            let line = stats.lines().find_map(|line| line.strip_prefix(name));
            line.and_then(|line| line.split_whitespace().next()).context("sox printed no levels")
        };
        let (samples, peak, rms) = (68545 * channels, stat("Pk lev dB")?, stat("RMS lev dB")?);
        let levels = format!("samples {samples}\npeak {peak} dBFS\nrms {rms} dBFS\n");
        meter(board, &path)?.expect(0, &[&levels]).context(options)?;
    }
    Ok(())
}

/// A mono file at 48 kHz, whose header promises `length` bytes of audio.
fn wav_file(encoding: u16, bits: u16, length: u32, audio: &[u8]) -> Vec<u8> {
    let halves = |low: u16, high: u16| (u32::from(low) | u32::from(high) << 16).to_le_bytes();
    let word = u32::to_le_bytes;
    let riff = [*b"RIFF", word(length + 36), *b"WAVE", *b"fmt ", word(16)];
    let byte_rate = word(6_000 * u32::from(bits));
    let format = [halves(encoding, 1), word(48_000), byte_rate, halves(bits / 8, bits)];
    [riff.as_flattened(), format.as_flattened(), b"data", &word(length), audio].concat()
}

/// A mono PCM file whose frames have `block` bytes, whatever its `bits` would need.
fn with_block(bits: u16, block: u16, audio: &[u8]) -> Vec<u8> {
    let mut file = wav_file(1, bits, audio.len() as u32, audio);
    file[28..32].copy_from_slice(&(48_000 * u32::from(block)).to_le_bytes());
    file[32..34].copy_from_slice(&block.to_le_bytes());
    file
}

/// A header with 24 bits and four bytes a sample does not say which byte is the padding.
fn padded_samples(board: &Board) -> Result<()> {
    const LEVELS: &str = "samples 9000\npeak -6.02 dBFS\nrms -9.54 dBFS\n";
    const UNKNOWN: &str = "24-bit samples in four bytes";
    let file = NamedTempFile::new()?;
    let half = (1 << 22) + 1;
    for (peaks, code, expected) in [
        // In the high bytes; in the low ones with the sign extended, as ALSA has them; and without.
        ([half << 8, -half << 8], 0, LEVELS),
        ([half, -half], 0, LEVELS),
        ([half, -half & 0xff_ffff], 0, LEVELS),
        // These fit both ways, and neither.
        ([1 << 22, -1 << 22], 1, UNKNOWN),
        ([half << 8, half], 1, UNKNOWN),
    ] {
        // Silence fits both ways, and here lasts longer than a batch of the decoder's.
        let samples = [vec![0_i32; 5000], peaks.repeat(2000)].concat();
        let audio = Vec::from_iter(samples.into_iter().flat_map(i32::to_le_bytes));
        fs::write(&file, with_block(24, 4, &audio))?;
        let outcome = meter(board, &file.path().display().to_string())?;
        outcome.expect(code, &[expected]).with_context(|| format!("{peaks:x?}"))?;
    }
    Ok(())
}

fn bad_files(board: &Board) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("bad.wav").display().to_string();
    let refused = |cause| {
        let text = meter(board, &path)?.expect(1, &[&path, cause])?;
        ensure!(text.lines().count() == 1, "{text}\nexpected one line");
        Ok(())
    };
    refused("No such file")?;
    for (bytes, cause) in [
        (Vec::new(), "not a readable WAV file"),
        (b"ID3 and then some other format altogether".to_vec(), "not a readable WAV file"),
        (wav_file(1, 16, 4000, &[0; 100]), "cut short"),
        (wav_file(1, 16, 0, &[]), "no audio"),
        (wav_file(0x11, 16, 4, &[0; 4]), "neither PCM nor float"),
        (with_block(16, 4, &[1; 8]), "1 x 16 bits do not make a frame of 4 bytes"),
        (with_block(32, 2, &[1; 8]), "1 x 32 bits do not make a frame of 2 bytes"),
        (with_block(24, 8, &[1; 8]), "1 x 24 bits do not make a frame of 8 bytes"),
        (with_block(8, 0, &[1; 8]), "1 x 8 bits do not make a frame of 0 bytes"),
        (with_block(20, 3, &[1; 9]), "samples of 20 bits"),
    ] {
        fs::write(&path, bytes)?;
        refused(cause)?;
    }
    fs::write(&path, wav_file(3, 32, 8, [0.5, f32::NAN].map(f32::to_le_bytes).as_flattened()))?;
    meter(board, &path)?.expect(1, &["frame 1 is not a finite number"]).map(drop)
}

/// Interrupts the meter in the midst of a file of eleven hours, which takes no room on the disk.
fn ctrl_c(board: &Board) -> Result<()> {
    const LENGTH: u32 = 2_000_000_000;
    let program = examples::build(board, "meter")?;
    let file = NamedTempFile::new()?;
    fs::write(&file, wav_file(1, 8, LENGTH, &[]))?;
    File::options().write(true).open(&file)?.set_len(u64::from(LENGTH) + 44)?;

    let mut command = board.command(&program, &[file.path().display().to_string()]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let mut lines = BufReader::new(child.stdout.take().context("no pipe")?).lines();
    lines.next().context("the meter printed no layout")??;
    process::run(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]))?;
    let status = child.wait_timeout(process::LIMIT)?;
    child.kill()?;
    let text = lines.collect::<Result<Vec<_>, _>>()?.join("\n");
    Outcome { status: status.context("Ctrl-C did not stop it")?, text }.expect(130, &["\nrms "])?;
    Ok(())
}
