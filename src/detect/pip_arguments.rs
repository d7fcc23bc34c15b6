//! How pip installs a build, as `data/pip-arguments.tsv` has it.

use super::builds::Build;
use crate::model::version::Version;
use crate::util::table::{self, Row};

impl Build {
    pub fn pip_arguments(&self) -> Vec<String> {
        self.cell("arguments").split(' ').map(str::to_owned).collect()
    }

    pub fn pip_remark(&self) -> Option<String> {
        let unlisted =
            self.listed_instead.iter().map(|listed| format!("may not exist; the known wheels are for CUDA {listed}"));
        let remarks: Vec<String> =
            [self.cell("remark")].into_iter().filter(|remark| !remark.is_empty()).chain(unlisted).collect();
        (!remarks.is_empty()).then(|| remarks.join("; "))
    }

    pub fn pip_command(&self) -> String {
        let mut arguments = self.pip_arguments();
        if let Some(requirement) = arguments.first_mut().filter(|requirement| !requirement.contains('+')) {
            *requirement = format!("\"{requirement}\"");
        }
        let remark = self.pip_remark().map(|remark| format!("  # {remark}")).unwrap_or_default();
        format!("pip install {}{remark}", arguments.join(" "))
    }

    fn cell(&self, column: &str) -> String {
        let row = table::rows(include_str!("../../data/pip-arguments.tsv")).find(|row| self.fits(row));
        let (release, packed) = (&self.version, |version: &Version| version.to_string().replace('.', ""));
        let values = [
            ("{pin}", if release.parts().len() < 3 { format!("=={release}.*") } else { format!("=={release}") }),
            ("{release}", Version::new(&[0, 1, 2].map(|part| release.part(part))).to_string()),
            ("{major}", self.cuda.major().to_string()),
            ("{packed}", packed(&self.cuda.series())),
            ("{cudnn}", self.cudnn.as_ref().map(packed).unwrap_or_default()),
        ];
        let template = row.map_or("", |row| row.get(column)).to_owned();
        values.iter().fold(template, |text, (name, value)| text.replace(name, value))
    }

    fn fits(&self, row: &Row) -> bool {
        let is_since =
            |column, version: &Version| Version::parse(row.get(column)).is_none_or(|first| *version >= first);
        let holds = |condition| match condition {
            "default" => self.is_default,
            "wheels" => self.self_contained,
            _ => self.cudnn.is_some(),
        };
        row.get("framework") == self.framework.name()
            && is_since("since", &self.version)
            && is_since("cuda_since", &self.cuda)
            && row.get("build").split_whitespace().all(holds)
    }
}
