//! The fixes that cudaup may apply itself: those that change only its store and the project's cudaup files.

use super::Finding;
use super::facts::APPLY;

const COMMANDS: [&str; 7] = ["install", "use", "default", "component", "library", "link", "verify"];

impl Finding {
    pub fn pins(&self) -> bool {
        self.own_commands().is_some_and(|commands| commands.iter().any(|arguments| arguments[0] == "use"))
    }

    /// The arguments of each cudaup command of its fix. `None` if any step is another program's.
    pub fn own_commands(&self) -> Option<Vec<Vec<String>>> {
        let (words, apply) = (shlex::split(&self.fix)?, shlex::split(APPLY)?);
        let arguments = |step: &[String]| match step {
            [program, command, ..] if program == "cudaup" && COMMANDS.contains(&&**command) => Some(step[1..].to_vec()),
            _ => None,
        };
        let steps = words.split(|word| word == "&&").filter(|step| *step != apply);
        steps.map(arguments).collect::<Option<Vec<_>>>().filter(|commands| !commands.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use crate::diagnose::Severity;

    #[test]
    fn only_fixes_that_are_all_cudaups_count() {
        let cases = [
            ("cudaup use 12.4 && cudaup library add cudnn@9 && eval \"$(cudaup env)\"  # why", Some(2)),
            ("cudaup link found-12.4 '/opt/my cuda'", Some(1)),
            ("cudaup setup && eval \"$(cudaup env)\"", None),
            ("eval \"$(cudaup env)\"", None),
            ("cudaup install 12.9 && export A=b", None),
            ("unset NVCC_CCBIN; cudaup install 12.4", None),
            ("cudaup run -- pip install vllm", None),
            ("# cudaup install", None),
        ];
        for (fix, steps) in cases {
            assert_eq!(Severity::Error.finding("id", "").fix(fix).own_commands().map(|all| all.len()), steps, "{fix}");
        }
    }
}
