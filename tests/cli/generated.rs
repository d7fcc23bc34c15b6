//! Files that are made from the code or the data. `CUDAUP_BLESS=1 cargo test generated` rewrites them.

use std::path::Path;

use crate::support::*;
use cudaup::diagnose::log::known::KnownError;

#[track_caller]
fn assert_current(name: &str, content: &str) {
    let path = Path::new(REPOSITORY).join(name);
    if std::env::var_os("CUDAUP_BLESS").is_some() {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).is_ok_and(|found| found == content),
        "{name} is stale; run `CUDAUP_BLESS=1 cargo test generated`"
    );
}

/// Replaces what stands between the two marker comments of a page.
#[track_caller]
fn assert_part_current(name: &str, part: &str) {
    let page = std::fs::read_to_string(Path::new(REPOSITORY).join(name)).unwrap();
    let start = page.find("<!-- generated").map(|marker| marker + page[marker..].find('\n').unwrap() + 1).unwrap();
    assert_current(name, &format!("{}{part}{}", &page[..start], &page[page.find("<!-- end of generated").unwrap()..]));
}

#[test]
fn the_table_of_error_messages() {
    let row = |error: KnownError| {
        let statuses = error.statuses().map(|status| status.to_string());
        let messages: Vec<String> =
            error.wordings().map(|words| format!("`{}`", words.replace('`', "'"))).chain(statuses).collect();
        let causes = error.causes().map(|id| format!("`{id}`")).collect::<Vec<_>>().join(", ");
        format!("| {} | {} | {} | {causes} |\n", messages.join("<br>"), error.meaning(), error.remedy())
    };
    let rows: String = KnownError::all().map(row).collect();
    assert_part_current(
        "docs/troubleshooting.md",
        &format!("\n| Message | Cause | Fix | Findings |\n|---|---|---|---|\n{rows}\n"),
    );
}

#[test]
fn completions() {
    for (shell, file) in [("bash", "cudaup.bash"), ("zsh", "_cudaup"), ("fish", "cudaup.fish")] {
        assert_current(&format!("completions/{file}"), &Sandbox::new().run(&format!("completions {shell}")).ok().out);
    }
}

/// cudaup itself, then every command and subcommand.
fn commands() -> Vec<clap::Command> {
    fn walk(command: &clap::Command) -> Vec<clap::Command> {
        std::iter::once(command.clone())
            .chain(command.get_subcommands().filter(|inner| inner.get_name() != "help").flat_map(walk))
            .collect()
    }
    let mut cli = <cudaup::cli::Cli as clap::CommandFactory>::command().term_width(100);
    cli.build();
    walk(&cli)
}

#[test]
fn man_pages() {
    for command in commands() {
        let (page, mut text) = (clap_mangen::Man::new(command), Vec::new());
        page.render(&mut text).unwrap();
        assert_current(&format!("man/{}", page.get_filename()), &String::from_utf8(text).unwrap());
    }
}

#[test]
fn the_reference_of_commands_and_settings() {
    let mut text = "\n## Settings\n\n| Key | Variable | Meaning |\n|---|---|---|\n".to_owned();
    for key in cudaup::config::KEYS {
        text += &format!(
            "| `{}` | {} | {} |\n",
            key.name,
            key.variable.map(|name| format!("`{name}`")).unwrap_or_default(),
            key.meaning
        );
    }
    for mut command in commands() {
        let help: String =
            command.render_help().to_string().lines().map(|line| format!("{}\n", line.trim_end())).collect();
        assert!(help.contains("\nExample"), "{help}");
        text += &format!("\n## {}\n\n```text\n{help}```\n", command.get_bin_name().unwrap());
    }
    assert_part_current("docs/reference.md", &(text + "\n"));
}
