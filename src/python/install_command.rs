//! What a command line of pip or uv installs, and from where.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::download::Location;
use crate::util::{files, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Frontend {
    Pip,
    UvPip,
    /// `uv sync` and `uv add`.
    UvProject,
    UvBuild,
}

#[derive(Debug, Clone, PartialEq)]
pub struct InstallCommand {
    pub frontend: Frontend,
    /// The position in the command at which an option can be added.
    pub options_at: usize,
    pub arguments: Arguments,
}

/// Those of a command line, or of one line of a requirements file.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Arguments {
    /// Requirements, folders, archives and addresses.
    pub targets: Vec<String>,
    pub requirements_files: Vec<PathBuf>,
    pub index: Option<String>,
    pub extra_indexes: Vec<String>,
    pub has_find_links: bool,
    pub no_index: bool,
    pub no_deps: bool,
    /// What is installed may be replaced.
    pub reinstalls: bool,
    /// Names, or `:all:`.
    pub no_binary: Vec<String>,
    pub only_binary: Vec<String>,
    pub no_isolation: Vec<String>,
    pub python: Option<PathBuf>,
    pub directory: Option<PathBuf>,
}

pub const ALL: &str = ":all:";

/// The options with a value that changes nothing for cudaup.
const OTHER_OPTIONS: &str = "-c --constraint --constraints -b --build-constraint --build-constraints --override --overrides \
    -t --target --prefix --root --src --platform --python-version --python-platform --implementation --abi -C --config-settings \
    --config-setting --config-settings-package --global-option --build-option --upgrade-strategy --progress-bar --report --log --proxy --retries \
    --timeout --exists-action --trusted-host --cert --client-cert --cache-dir --use-feature --use-deprecated --keyring-provider \
    --root-user-action -w --wheel-dir -o --out-dir --extra --no-extra --group --no-group --only-group --optional --package --index-strategy \
    --resolution --prerelease --exclude-newer --link-mode --color --config-file --allow-insecure-host --refresh-package \
    --torch-backend --no-install-package --rev --tag --branch --marker --bounds";
/// Those without a value, besides all that start with `--no-`.
const OTHER_FLAGS: &str = "--user --pre --verbose --quiet --isolated --require-hashes --break-system-packages --prefer-binary --compile \
    --compile-bytecode --use-pep517 --check-build-dependencies --disable-pip-version-check --system --strict --exact --inexact --refresh \
    --native-tls --frozen --locked --active --dev --all-extras --all-groups --all-packages --wheel --sdist --raw --preview --verify-hashes";

impl InstallCommand {
    /// `None` for any other command, and for one with an option that may or may not have a value.
    pub fn parse(command: &[OsString]) -> Option<Self> {
        let words: Vec<&str> = command.iter().map(|word| word.to_str()).collect::<Option<_>>()?;
        let is_prefix =
            |word: &&&str| files::name(Path::new(words[0])) == "env" && (**word == words[0] || word.contains('='));
        let start = words.iter().take_while(is_prefix).count();
        let (frontend, verb_at) = verb(&words[start..]).map(|(frontend, at)| (frontend, start + at))?;
        let mut arguments = Arguments::parse(&words[verb_at + 1..])?;
        if words[verb_at] == "sync" && frontend == Frontend::UvPip {
            arguments.requirements_files.extend(arguments.targets.drain(..).map(PathBuf::from));
        }
        if frontend == Frontend::UvBuild && arguments.targets.is_empty() {
            arguments.targets.push(".".into());
        }
        Some(Self { frontend, options_at: verb_at + 1, arguments })
    }

    /// `command` is the one that was parsed.
    pub fn with_options(&self, command: &[OsString], options: &[&str]) -> Vec<OsString> {
        let (start, rest) = command.split_at(self.options_at);
        start.iter().cloned().chain(options.iter().map(OsString::from)).chain(rest.iter().cloned()).collect()
    }
}

fn verb(words: &[&str]) -> Option<(Frontend, usize)> {
    let program = files::name(Path::new(words.first()?)).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let mut named = words.iter().enumerate().skip(1).filter(|(_, word)| !word.starts_with('-'));
    let mut next = || named.next().map(|(at, word)| (at, *word));
    let tool = if program == "python" && words.contains(&"-m") { next()?.1 } else { program };
    match (tool, next()?) {
        ("pip", (at, "install" | "wheel")) => Some((Frontend::Pip, at)),
        ("uv", (at, "sync" | "add")) => Some((Frontend::UvProject, at)),
        ("uv", (at, "build")) => Some((Frontend::UvBuild, at)),
        ("uv", (_, "pip")) => {
            next().filter(|(_, verb)| ["install", "sync"].contains(verb)).map(|(at, _)| (Frontend::UvPip, at))
        }
        _ => None,
    }
}

impl Arguments {
    pub fn parse(words: &[&str]) -> Option<Self> {
        let (mut parsed, mut words) = (Self::default(), words.iter().copied().peekable());
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                parsed.targets.push(word.into());
                continue;
            }
            let (option, attached) = split_option(word);
            let is_last = words.peek().is_none_or(|next| next.starts_with('-'));
            let mut value = || attached.or_else(|| words.next());
            let names = |list: &str| {
                list.split(',')
                    .map(|name| if name == ALL { ALL.into() } else { super::packages::normal_name(name) })
                    .collect::<Vec<_>>()
            };
            let is_among = |list: &str| list.split_whitespace().any(|known| known == option);
            match option {
                "-h" | "--help" | "--dry-run" => return None,
                "-e" | "--editable" if !is_last || attached.is_some() => parsed.targets.push(value()?.into()),
                "-r" | "--requirement" | "--requirements" => parsed.requirements_files.push(value()?.into()),
                "-i" | "--index-url" | "--default-index" => parsed.index = Some(value()?.into()),
                "--extra-index-url" | "--index" => parsed.extra_indexes.push(value()?.into()),
                "-f" | "--find-links" => parsed.has_find_links = value().is_some(),
                "--no-index" | "--offline" => parsed.no_index = true,
                "--no-deps" | "--no-dependencies" => parsed.no_deps = true,
                "-U" | "--upgrade" | "--force-reinstall" | "--reinstall" | "-I" | "--ignore-installed" => {
                    parsed.reinstalls = true
                }
                "-P" | "--upgrade-package" | "--reinstall-package" => parsed.reinstalls = value().is_some(),
                "--no-binary" if is_last && attached.is_none() => parsed.no_binary.push(ALL.into()),
                "--no-binary" | "--no-binary-package" => parsed.no_binary.extend(names(value()?)),
                "--no-build" => parsed.only_binary.push(ALL.into()),
                "--only-binary" | "--no-build-package" => parsed.only_binary.extend(names(value()?)),
                "--no-build-isolation" => parsed.no_isolation.push(ALL.into()),
                "--no-build-isolation-package" => parsed.no_isolation.extend(names(value()?)),
                "-p" | "--python" => parsed.python = Some(value()?.into()),
                "--directory" | "--project" => parsed.directory = Some(value()?.into()),
                _ if is_among(OTHER_OPTIONS) => drop(value()?),
                _ if is_among(OTHER_FLAGS)
                    || option.starts_with("--no-")
                    || ["--", "-v", "-q", "-n"].contains(&option) => {}
                _ if is_last || attached.is_some() => {}
                _ => return None,
            }
        }
        Some(parsed)
    }
}

/// `--index-url=X` and `-rX`.
fn split_option(word: &str) -> (&str, Option<&str>) {
    if word.starts_with("--") {
        return word.split_once('=').map_or((word, None), |(option, value)| (option, Some(value)));
    }
    word.split_at_checked(2).map_or((word, None), |(option, rest)| (option, (!rest.is_empty()).then_some(rest)))
}

pub fn lists(names: &[String], name: &str) -> bool {
    names.iter().any(|listed| listed == name || listed == ALL)
}

/// A word of a command as it may be printed: an address loses its login and its token.
pub fn without_secrets(word: &OsString) -> OsString {
    let text = word.to_string_lossy();
    let Some(start) = ["https://", "http://"].iter().find_map(|scheme| text.find(scheme)) else { return word.clone() };
    let end = text[start..].find(char::is_whitespace).map_or(text.len(), |length| start + length);
    let address = Location::parse(text[start..end].as_ref()).map_or("URL".into(), |address| address.to_string());
    format!("{}{address}{}", &text[..start], without_secrets(&text[end..].into()).to_string_lossy()).into()
}

/// For a POSIX shell.
pub fn shown(command: &[OsString]) -> String {
    command.iter().map(|word| text::typed(without_secrets(word))).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_command_installs() {
        let cases = [
            ("pip install -v a==1 --no-cache-dir b -C x=y", Some("Pip a==1 b")),
            (".venv/bin/python3.11 -m pip install -Uq -e. -r r.txt", Some("Pip . r.txt")),
            ("uv -q pip install --python=3.11 --index-url https://i a", Some("UvPip a")),
            ("uv pip sync r.txt", Some("UvPip r.txt")),
            ("uv add --dev a", Some("UvProject a")),
            ("uv build", Some("UvBuild .")),
            ("pip install --new-option a", None),
            ("pip install a --dry-run", None),
            ("pip uninstall a", None),
            ("python pip install", None),
        ];
        for (line, expected) in cases {
            let found = InstallCommand::parse(&Vec::from_iter(line.split(' ').map(OsString::from))).map(
                |InstallCommand { frontend, arguments, .. }| {
                    let files = arguments.requirements_files.iter().map(|file| file.display().to_string());
                    format!("{frontend:?} {}", arguments.targets.into_iter().chain(files).collect::<Vec<_>>().join(" "))
                },
            );
            assert_eq!(found.as_deref(), expected, "{line}");
        }
    }
}
