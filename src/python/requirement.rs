//! Splits a requirement line as PEP 508 has it: `name[extras] versions ; marker`.

pub struct RequirementLine<'a> {
    /// As written.
    pub name: &'a str,
    pub extras: &'a str,
    /// Version specifiers, or `@` and an address.
    pub rest: &'a str,
    pub marker: &'a str,
}

impl<'a> RequirementLine<'a> {
    pub fn split(line: &'a str) -> Self {
        let (line, marker) = line.split_once(';').unwrap_or((line, ""));
        let line = line.trim();
        let (name, rest) =
            line.split_at(line.find(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c)).unwrap_or(line.len()));
        let rest = rest.trim_start();
        let (extras, rest) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')).unwrap_or(("", rest));
        Self { name, extras, rest: rest.trim(), marker }
    }

    /// Without the brackets and spaces that older metadata has.
    pub fn specifiers(&self) -> String {
        self.rest.replace(['(', ')', ' '], "")
    }
}
