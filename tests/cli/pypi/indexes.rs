//! Which index and which channel are asked, and how their answers are read.

use serde_json::json;

use super::{INSTALL, nvcc_wheel, with_wheels};
use crate::support::server::*;
use crate::support::*;

/// Serves the sandbox's index as HTML.
pub fn serve(sandbox: &Sandbox) -> Server {
    serve_pages(sandbox, |page| page)
}

pub fn serve_pages(sandbox: &Sandbox, rewrite: impl Fn(String) -> String + Send + Sync + 'static) -> Server {
    let index = sandbox.path("index");
    Server::start(&index.clone(), move |request| {
        let page = std::fs::read_to_string(index.join(&request.path[1..]).join("index.html"));
        page.map_or(Answer::Normal, |page| Answer::Instead(rewrite(page).into()))
    })
}

fn as_json(page: String) -> String {
    let file = |line: &str| {
        let (url, hash) = line.split('\'').nth(1).unwrap().split_once("#sha256=").unwrap();
        json!({"url": url, "size": 1, "hashes": {"sha256": hash}, "yanked": if line.contains("YANKED") { json!("why") } else { json!(false) }})
    };
    json!({"files": page.lines().map(file).collect::<Vec<_>>()}).to_string()
}

#[test]
fn json_is_asked_for_and_read() {
    let sandbox = with_wheels();
    sandbox.publish_wheels("13.0.4", "13.0.99");
    sandbox.yank("nvidia-nvvm", "13.0.99");
    sandbox.publish_wheels("13.0.5", "13.0.120");
    sandbox.sh("rm ../index/files/nvidia_nvvm-13.0.120-*").ok();
    let server = serve_pages(&sandbox, as_json);
    sandbox
        .with("CUDAUP_PYPI_MIRROR", &server.url)
        .run(INSTALL)
        .ok()
        .says("Installed CUDA 13.0.3")
        .never("size unknown");
    assert!(server.requests()[0].headers.contains("accept: application/vnd.pypi.simple.v1+json"));
    assert!(server.requests().iter().all(|request| !request.path.contains("cublas")));
}

#[test]
fn a_login_goes_to_the_indexs_host_alone_and_is_never_shown() {
    let sandbox = with_wheels();
    let elsewhere = Server::plain(&sandbox.path("index"));
    let moved = format!("{}/files/nvidia_cuda_nvcc", elsewhere.url);
    let server = serve_pages(&sandbox, move |page| page.replace("../files/nvidia_cuda_nvcc", &moved));
    let sandbox = sandbox.with("PIP_INDEX_URL", server.url.replace("://", "://me:s3cret@"));
    sandbox.sh(&format!("cudaup use 13.0 --no-install; cudaup {INSTALL}; cudaup lock")).ok().never("s3cret");
    sandbox.sh("grep -r s3cret ../store .").status(1);
    assert!(server.requests().iter().all(|request| request.headers.contains("authorization: Basic")));
    assert!(!elsewhere.requests().is_empty());
    assert!(elsewhere.requests().iter().all(|request| !request.headers.contains("authorization")));
}

#[test]
fn a_server_must_give_hashes_and_cannot_name_local_files() {
    let sandbox = with_wheels();
    let unhashed = serve_pages(&sandbox, |page| page.replace("#sha256=", "#md5="));
    sandbox.with("CUDAUP_PYPI_MIRROR", &unhashed.url).refuses(INSTALL, "no SHA-256");
    let local = format!("file://{}/", sandbox.path("index/files").display());
    let prying = serve_pages(&sandbox, move |page| page.replace("../files/", &local));
    sandbox.with("CUDAUP_PYPI_MIRROR", &prying.url).refuses(INSTALL, "it has no CUDA 13.0");
}

#[test]
fn a_folder_needs_no_pages() {
    let sandbox = with_wheels();
    let script = r#"cd ../index; rm */index.html; for file in files/*; do name=${file#*/}; name=${name%%-*}; mv $file ${name//_/-}; done"#;
    sandbox.sh(script).ok();
    sandbox.run(INSTALL).ok();
    sandbox.sh("cat $(cudaup prefix 13.0)/.cudaup-receipt.json").prints(nvcc_wheel("13.0.88"));
}

#[test]
fn the_index_is_the_users_and_never_the_projects() {
    let sandbox = with_wheels().without("PIP_INDEX_URL").project("work", "13.0");
    let (server, projects) = (serve(&sandbox), serve(&sandbox));
    let (url, dry_run) = (&server.url, format!("{INSTALL} --dry-run"));
    sandbox.write("work/uv.toml", format!("index-url = '{}'", projects.url));
    sandbox.write("work/pyproject.toml", format!("[tool.uv]\nindex-url = '{}'", projects.url));
    sandbox.write("work/requirements.txt", format!("--index-url {}", projects.url));
    sandbox.write("work/pip.conf", format!("[global]\nindex-url = {}", projects.url));
    // Only stand-ins are on PATH, and the machine's own pip.conf is switched off.
    let bare = sandbox.with("PATH", sandbox.path("bin")).with("PIP_CONFIG_FILE", "/dev/null").with("UV_NO_CONFIG", "1");
    bare.run(&dry_run).status(1).says("neither uv nor pip");

    sandbox.script(
        "bin/pip",
        &format!("echo '  -i, --index-url <url>  Base URL of the index (default'; echo '   {url}). More'"),
    );
    bare.run(&dry_run).ok();
    sandbox.script("bin/pip", "exit 1");
    sandbox.script("bin/uv", &format!("echo '--default-index <X>  The default index (by default: <{url}>).'"));
    bare.run(&dry_run).ok();
    sandbox.script("bin/uv", "exit 1");
    bare.with("UV_DEFAULT_INDEX", format!("site={url}")).run(&dry_run).ok();

    let with_files = bare.without("PIP_CONFIG_FILE").without("UV_NO_CONFIG");
    for (name, relative) in
        [("PIP_CONFIG_FILE", "pip.conf"), ("UV_CONFIG_FILE", "uv.toml"), ("UV_INDEX_URL", "../index")]
    {
        bare.with(name, relative).run(&dry_run).status(1).says(name).says("absolute path");
    }
    sandbox.write("home/.config/pip/pip.conf", format!("\u{feff}[global]\r\nindex-url = {url}/ \r\n"));
    with_files.run(&dry_run).ok();
    sandbox.write("home/.config/uv/uv.toml", format!("[[index]]\nurl = '{CLOSED}'\ndefault = true"));
    with_files.run(&dry_run).status(1).says("cannot reach");
    sandbox.write("home/.config/uv/uv.toml", "[[index");
    with_files.run(&dry_run).status(1).says("uv.toml");
    assert!(projects.requests().is_empty());
}

#[test]
fn the_channel_comes_from_the_users_condarc() {
    let sandbox = Sandbox::new().without("CUDAUP_CONDA_MIRROR");
    sandbox.publish_conda_toolkit();
    sandbox.sh("mkdir ../site; mv ../channel ../site/conda-forge").ok();
    let server = Server::plain(&sandbox.root);
    sandbox.write("work/.condarc", format!("channel_alias: {CLOSED}"));
    sandbox.write(
        "home/.condarc",
        format!("\u{feff}# ours\r\ncustom_channels:\r\n  conda-forge: {}/${{SITE}}\r\n", server.url),
    );
    let dry_run = "install 12.4 --source conda-forge --profile minimal --dry-run";
    sandbox.with("SITE", "site").run(dry_run).ok();
    sandbox.sh("mkdir -p ~/.conda; mv ~/.condarc ~/.conda/condarc").ok();
    sandbox.write("home/.condarc", "channel_alias: $ALIAS");
    sandbox.with("SITE", "site").run(dry_run).ok();
    sandbox.sh("rm ~/.conda/condarc; cp -r ../site '$ALIAS'").ok();
    sandbox.refuses(dry_run, "neither a URL nor an absolute path");
    sandbox.with("ALIAS", sandbox.path("site")).run(dry_run).ok();
    sandbox.with("CONDA_CHANNEL_ALIAS", format!("{}/site/", server.url)).run(dry_run).ok();
    sandbox.with("CUDAUP_CONDA_MIRROR", CLOSED).refuses(dry_run, "cannot reach");
    sandbox.write("home/.condarc", "channels: [");
    sandbox.refuses(dry_run, ".condarc");
    sandbox.install(&["12.4.1"]);
}
