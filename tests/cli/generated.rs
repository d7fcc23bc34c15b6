//! Files that are made from the code or the data. `CUDAUP_BLESS=1 cargo test generated` rewrites them.

use std::path::Path;

use crate::support::*;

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
    let quoted = |words: Vec<&str>, separator| {
        words.iter().filter(|word| !word.is_empty()).map(|word| format!("`{word}`")).collect::<Vec<_>>().join(separator)
    };
    let row = |row: cudaup::table::Row| {
        let (messages, causes) = (
            quoted(vec![row.get("message"), row.get("also")], "<br>"),
            quoted(row.get("causes").split(' ').collect(), ", "),
        );
        format!("| {messages} | {} | {} | {causes} |\n", row.get("meaning"), row.get("remedy"))
    };
    let rows: String = cudaup::diagnose::log::known_errors().map(row).collect();
    assert_part_current(
        "docs/troubleshooting.md",
        &format!("\n| Message | Cause | Fix | Findings |\n|---|---|---|---|\n{rows}\n"),
    );
}
