//! What the user sees: data on stdout, everything else on stderr.

use std::io::{self, IsTerminal, Write};

use crate::util::error::{Error, Result};
use std::sync::atomic::{AtomicBool, Ordering};

/// Prints a line of narration to stderr.
macro_rules! say {
    ($($argument:tt)*) => { $crate::util::ui::narrate(&format!($($argument)*)) };
}

/// Prints a warning to stderr.
macro_rules! warning {
    ($($argument:tt)*) => { $crate::util::ui::labelled("warning", $crate::util::ui::YELLOW, &format!($($argument)*)) };
}

/// Prints a line of data to stdout.
macro_rules! out {
    ($($argument:tt)*) => { $crate::util::ui::print(format!("{}\n", format_args!($($argument)*))) };
}
pub(crate) use {out, say, warning};

pub const RED: &str = "1;31";
pub const YELLOW: &str = "1;33";
pub const CYAN: &str = "1;36";

static IS_QUIET: AtomicBool = AtomicBool::new(false);
static HAS_PRINTED_JSON: AtomicBool = AtomicBool::new(false);

/// From now on, only errors go to stderr.
pub fn keep_quiet() {
    IS_QUIET.store(true, Ordering::Relaxed);
}

pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()) {
        // The reader has seen enough. The work goes on, and its outcome decides the exit status.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}

pub fn print_path(path: &std::path::Path) -> Result<()> {
    print([path.as_os_str().as_encoded_bytes(), b"\n"].concat())
}

pub fn print_json(value: &serde_json::Value) -> Result<()> {
    HAS_PRINTED_JSON.store(true, Ordering::Relaxed);
    out!("{value:#}")
}

/// For a command that was to print one object, unless it has.
pub fn print_error_as_json(error: &Error) {
    if !HAS_PRINTED_JSON.load(Ordering::Relaxed) {
        let fields = serde_json::json!({"kind": error.kind.name(), "message": error.message, "hint": error.hint});
        let _ = print_json(&serde_json::json!({"error": fields}));
    }
}

/// Prints rows with their columns aligned.
pub fn print_table(rows: &[Vec<String>]) -> Result<()> {
    let mut table = tabwriter::TabWriter::new(Vec::new()).minwidth(0).padding(2);
    for row in rows {
        writeln!(table, "{}", row.iter().map(|cell| printable(cell)).collect::<Vec<_>>().join("\t").trim_end())?;
    }
    print(table.into_inner().map_err(|cause| Error::new(cause.to_string()))?)
}

pub fn narrate(line: &str) {
    write_to_stderr(&printable(line));
}

fn write_to_stderr(line: &str) {
    if !is_quiet() {
        // A closed stderr must not stop the work.
        let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
    }
}

pub fn labelled(label: &str, colour: &str, text: &str) {
    let label = paint(&format!("{label}:"), colour, &io::stderr());
    write_to_stderr(&format!("{label} {}", printable(text)));
}

pub fn report(error: &Error) {
    IS_QUIET.store(false, Ordering::Relaxed);
    if !error.message.is_empty() {
        labelled("error", RED, &error.message);
    }
    if let Some(hint) = &error.hint {
        labelled("hint", CYAN, hint);
    }
}

pub fn paint(text: &str, colour: &str, stream: &impl IsTerminal) -> String {
    let plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
        || std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    if stream.is_terminal() && !plain { format!("\x1b[{colour}m{text}\x1b[0m") } else { text.to_owned() }
}

/// Messages quote files and servers, whose control characters must not reach the terminal.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && character != '\n' {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// Decimal units, as NVIDIA's download pages use.
pub fn size(bytes: u64) -> String {
    match bytes {
        0..1_000 => format!("{bytes} B"),
        1_000..1_000_000 => format!("{} kB", bytes / 1_000),
        1_000_000..1_000_000_000 => format!("{:.0} MB", bytes as f64 / 1e6),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}

/// Asks a question whose default is no. `None` if there is no terminal to ask.
pub fn confirm(question: &str) -> Option<bool> {
    if !io::stdin().is_terminal() {
        return None;
    }
    let _ = writeln!(io::stderr(), "{} [y/N]", printable(question));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).ok()?;
    Some(matches!(&*answer.trim().to_lowercase(), "y" | "yes"))
}

pub fn is_quiet() -> bool {
    IS_QUIET.load(Ordering::Relaxed)
}
