//! Made-up wheels: on a simple index, and installed in a virtualenv.

use std::io::Write;
use std::path::PathBuf;

use cudaup::model::platform::Platform;
use cudaup::util::digest::sha256;
use zip::write::SimpleFileOptions;

use super::Sandbox;
use super::archives::*;
use super::fixtures::nvcc;

pub const CUDA_H: &str = "#define cuMemAlloc cuMemAlloc_v2\n#define cuMemcpy __CUDA_API_PTDS(cuMemcpy)\n\
    #define CUDAAPI\n#define __CUDA_API_PTDS(name) name ## _ptds\n\
    int CUDAAPI cuInit(unsigned flags);\nint CUDAAPI cuMemAlloc(void);\nint CUDAAPI cuMemcpy(void);\n";

pub fn zip(entries: &[Entry]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for entry in entries {
        zip.start_file(&entry.name, SimpleFileOptions::default().unix_permissions(entry.mode & 0o744)).unwrap();
        zip.write_all(&entry.content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub fn wheel_name(project: &str, version: &str, tag: &str) -> String {
    format!("{}-{version}-py3-none-{tag}.whl", project.replace('-', "_"))
}

pub fn host_tag() -> String {
    format!("manylinux2014_{}", Platform::host().cpu())
}

impl Sandbox {
    /// Lists it on the project's page in `index`, with a relative link to `files`.
    pub fn publish_wheel_as(&self, project: &str, file: &str, entries: &[Entry]) -> PathBuf {
        let (bytes, page) = (zip(entries), self.path(format!("index/{project}/index.html")));
        let mut lines = std::fs::read_to_string(&page).unwrap_or_default();
        lines = lines.lines().filter(|line| !line.contains(file)).map(|line| format!("{line}\n")).collect();
        self.write(page, format!("{lines}<a href='../files/{file}#sha256={}'>{file}</a>\n", sha256(&bytes)));
        self.write(format!("index/files/{file}"), bytes)
    }

    /// For both processors.
    pub fn publish_wheel(&self, project: &str, version: &str, entries: &[Entry]) {
        for cpu in ["x86_64", "aarch64"] {
            self.publish_wheel_as(project, &wheel_name(project, version, &format!("manylinux2014_{cpu}")), entries);
        }
    }

    pub fn yank(&self, project: &str, version: &str) {
        let page = format!("index/{project}/index.html");
        let yanked = |line: &str| match line.contains(&format!("-{version}-")) {
            true => line.replace("<a ", "<A DATA-YANKED ") + "\n",
            false => format!("{line}\n"),
        };
        self.write(&page, self.read(&page).lines().map(yanked).collect::<String>());
    }

    /// A release whose wheels all have the version `build`.
    pub fn publish_wheels(&self, release: &str, build: &str) {
        let library =
            |name: &str| vec![file(format!("include/{name}.h"), name), file(format!("lib/lib{name}.so.13"), build)];
        let profile = file("bin/nvcc.profile", "TOP = $(_HERE_)/..\nINCLUDES += \"-I$(TOP)/include\"\n");
        let wheels = [
            ("nvidia-cuda-nvcc", vec![nvcc(release), profile]),
            ("nvidia-nvvm", vec![program("nvvm/bin/cicc", "true"), file("lib/libnvvm.so.4", "nvvm")]),
            ("nvidia-cuda-runtime", [library("cudart"), vec![file("include/cuda.h", CUDA_H)]].concat()),
            ("nvidia-cublas", library("cublas")),
            ("nvidia-cuda-nvrtc", library("nvrtc")),
        ];
        let mut metadata =
            "Name: cuda-toolkit\r\nRequires-Dist: nvidia-cudla==1.*; sys_platform == 'win32'\r\n".to_owned();
        for (project, entries) in wheels {
            let licence = file("x.dist-info/licenses/License.txt", "EULA");
            self.publish_wheel(project, build, &[below("nvidia/cu13", entries), vec![licence]].concat());
            metadata += &format!("Requires-Dist: {project}=={build}.*; sys_platform == 'linux' and extra == 'all'\r\n");
        }
        let entries = [file("cuda_toolkit.dist-info/METADATA", metadata)];
        self.publish_wheel_as("cuda-toolkit", &wheel_name("cuda-toolkit", release, "any"), &entries);
    }

    /// Puts a wheel into a virtualenv as pip would. Each file holds the text that goes with its name.
    pub fn install_wheel(&self, venv: &str, name_and_version: &str, files: &[(&str, &str)]) {
        let site = self.venv(venv, &[]).join("lib/python3.11/site-packages");
        let record: String = files.iter().map(|(name, _)| format!("{name},sha256=x,1\n")).collect();
        self.write(site.join(format!("{name_and_version}.dist-info/RECORD")), record);
        files.iter().for_each(|(name, content)| drop(self.write(site.join(name), content)));
    }
}
