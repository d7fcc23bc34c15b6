//! The real shells that have a hook.

use super::{Run, Sandbox};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
    Tcsh,
}
use Shell::*;

impl Shell {
    pub fn name(self) -> &'static str {
        ["bash", "zsh", "fish", "tcsh"][self as usize]
    }

    pub fn hook(self) -> String {
        match self {
            Fish => "cudaup hook fish | source".into(),
            Tcsh => "eval \"`cudaup hook tcsh`\"".into(),
            Bash | Zsh => format!("eval \"$(cudaup hook {})\"", self.name()),
        }
    }

    /// The scenarios are written with `export`, which tcsh lacks.
    pub fn translate(self, line: &str) -> String {
        let Some(pairs) = line.strip_prefix("export ").filter(|_| self == Tcsh) else { return line.into() };
        let set = |pair: &str| format!("setenv {}", pair.replacen('=', " ", 1).replace("$PATH", "${PATH}"));
        pairs.split(' ').map(set).collect::<Vec<_>>().join("; ")
    }

    /// Types `lines` at the prompt of an interactive shell that has no rc file.
    pub fn typing(self, sandbox: &Sandbox, lines: &str) -> Run {
        let (flags, start): (&[&str], _) = match self {
            Bash => (&["--norc", "--noediting", "-i"], "PS1= PS2="),
            Zsh => (&["-f", "-i"], "PS1= PS2=; unsetopt prompt_sp prompt_cr"),
            Fish => (&["--no-config"], ""),
            Tcsh => (&["-f", "-i"], "set prompt = '' prompt2 = ''; alias printenv /usr/bin/printenv; echo START"),
        };
        // fish shows no prompt without a terminal, so its event is raised by hand. The tmux test covers the real one.
        let end = if self == Fish { "\nemit fish_prompt\n" } else { "\n" };
        let lines: String = lines
            .replace("HOOK", &self.hook())
            .lines()
            .map(|line| format!("{}{end}", self.translate(line.trim())))
            .collect();
        let mut run =
            Run::of(sandbox.command("setsid").args(["-w", self.name()]).args(flags), format!("{start}\n{lines}"));
        // tcsh greets and takes its leave on standard output.
        if let Some((_, out)) = run.out.split_once("START\n") {
            run.out = out.trim_end_matches("exit\n").to_owned();
        }
        run
    }
}
