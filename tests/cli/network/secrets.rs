//! A secret is planted in each place that takes one, and then looked for wherever it must not be.

use fastrand::Rng;

use super::*;

const COMMANDS: &[&str] = &[
    "config list",
    "config list --json",
    "config get nvidia-mirror",
    "list --available",
    "suggest",
    "suggest --json",
    "install 12.4 --profile minimal --dry-run --json",
    "use 12.4 --profile minimal --source redist",
    "install 12.4 --profile minimal --source conda-forge",
    "install 13.0 --profile minimal --source pypi",
    "install 11.8 --source runfile",
    "library add cudnn",
    "component add cublas",
    "lock",
    "update",
    "run -- true",
    "show --json",
    "list --json",
    "env",
    "doctor --json",
    "export dockerfile",
    "export conda",
    "export modulefile",
    "export jupyter-kernel",
    "mirror ../usb",
    "verify --repair",
    "self update",
    "prune",
];

const FORMS: &[&str] = &[
    "http://me:{SECRET}@{HOST}/{PATH}",
    "http://{SECRET}@{HOST}/{PATH}",
    "http://{HOST}/t/{SECRET}/{PATH}",
    "http://{HOST}/api/repo/t/{SECRET}/{PATH}",
    "http://{HOST}/{SECRET}/{PATH}",
    "http://{HOST}/{PATH}?signature={SECRET}",
];

#[derive(Clone, Copy, Debug)]
enum Outcome {
    Served,
    Status(u16),
    Garbage,
    Unreachable,
}

#[test]
fn no_secret_shows_in_output_in_a_readable_file_or_at_another_host() {
    let mut random = Rng::with_seed(setting("CUDAUP_TEST_SEED", 22));
    let outcomes =
        [Outcome::Served, Outcome::Status(401), Outcome::Status(404), Outcome::Garbage, Outcome::Unreachable];
    for (form, outcome) in FORMS.iter().flat_map(|form| outcomes.map(|outcome| (form, outcome))) {
        let secret: String = "Z9z".chars().chain(std::iter::repeat_with(|| random.alphanumeric()).take(17)).collect();
        let sandbox =
            site().without("CUDAUP_NVIDIA_MIRROR").with("HTTPS_PROXY", format!("http://me:{secret}@127.0.0.1:1"));
        sandbox.publish_redist("12.4.1");
        sandbox.write("work/requirements.txt", "some-package==1.0");
        let storage = Server::plain(&sandbox.root);
        let host = front(&sandbox, &storage, outcome).replace("http://", "");
        let url = |path: &str| form.replace("{SECRET}", &secret).replace("{HOST}", &host).replace("{PATH}", path);
        let sandbox = plant(&sandbox, &url, &mut random);

        let runs: Vec<Run> = COMMANDS.iter().map(|command| sandbox.run(command)).collect();
        for run in &runs {
            assert!(!format!("{run:?}").contains(&secret), "{form}, {outcome:?}: {run:?}");
            assert!(matches!(run.code, Some(0..=3 | 125)), "{run:?}");
        }
        let is_served = matches!(outcome, Outcome::Served);
        for source in ["redist", "conda-forge", "pypi"] {
            let install = runs.iter().find(|run| run.command.contains(source)).unwrap();
            assert_eq!(install.code == Some(0), is_served, "{form}, {outcome:?}: {install:?}");
        }
        let search = format!(
            "mkdir -p ../usb; find . ../store ../usb ../home/.cache -type f -perm -o=r -exec grep -l {secret} {{}} + || :"
        );
        assert_eq!(sandbox.sh(&search).ok().out, "", "{form}, {outcome:?}");
        assert_eq!(storage.requests().is_empty(), !is_served);
        for request in storage.requests() {
            let sent = format!("{request:?}");
            assert!(![&secret, "authorization", "referer"].iter().any(|word| sent.contains(word)), "{sent}");
        }
    }
}

/// Serves the pages of the index itself, and redirects to `storage` for all else.
fn front(sandbox: &Sandbox, storage: &Server, outcome: Outcome) -> String {
    if matches!(outcome, Outcome::Unreachable) {
        return server::CLOSED.into();
    }
    let (sandbox, storage) = (sandbox.clone(), storage.url.clone());
    let answer = move |request: &Request| {
        let path = request.path.split('?').next().unwrap();
        let start = ["/mirror/", "/channel/", "/index/"].iter().find_map(|folder| path.find(folder));
        match (outcome, start.map(|start| &path[start..])) {
            (Outcome::Status(status), _) => Answer::Status(status, String::new()),
            (Outcome::Garbage, _) | (_, None) => Answer::Page("{ nothing".into()),
            (_, Some(path)) => match std::fs::read_to_string(sandbox.path(&path[1..]).join("index.html")) {
                Ok(page) => Answer::Page(page),
                Err(_) => Answer::Status(302, format!("Location: {storage}{path}\r\n")),
            },
        }
    };
    Server::start(std::path::Path::new("/nonexistent"), answer).url
}

/// Names each source's address in one of the places that can hold it.
fn plant(sandbox: &Sandbox, url: &dyn Fn(&str) -> String, random: &mut Rng) -> Sandbox {
    let catalog = format!(
        "version\tarch\turl\tsha256\tmd5\tsize_bytes\n11.8.0\tx86_64\t{}\t{}\t\t\n",
        url("mirror/cuda.run"),
        "0".repeat(64)
    );
    sandbox.write("catalog.tsv", catalog);
    let mut sandbox = sandbox.with("CUDAUP_RELEASE_URL", url("releases"));
    for (key, path) in [("nvidia", "mirror"), ("conda", "channel/conda-forge"), ("pypi", "index")] {
        let url = url(path);
        match (random.usize(..if key == "nvidia" { 2 } else { 5 }), key) {
            (0, _) => drop(sandbox.run(&format!("config set {key}-mirror {url}")).ok().never(&url)),
            (1, _) => sandbox = sandbox.with(&format!("CUDAUP_{}_MIRROR", key.to_uppercase()), url),
            (2, "conda") => sandbox = sandbox.with("CONDA_CHANNELS", url),
            (_, "conda") => {
                drop(sandbox.write("home/.condarc", format!("mirrored_channels:\n  conda-forge: ['{url}']")))
            }
            (2, _) => drop(sandbox.write("home/.config/pip/pip.conf", format!("[global]\nindex-url = {url}"))),
            (3, _) => drop(sandbox.write("home/.config/uv/uv.toml", format!("index-url = '{url}'"))),
            _ => sandbox = sandbox.with("PIP_INDEX_URL", url),
        }
    }
    sandbox
}

#[test]
fn a_short_token_from_a_variable_is_masked() {
    let sandbox = site();
    let server = Server::plain(&sandbox.dir("empty"));
    sandbox.write("home/.condarc", format!("channel_alias: {}/${{TOKEN}}", server.url));
    sandbox.with("TOKEN", "hunter2").refuses(FROM_CONDA, "/***/conda-forge").never("hunter2");
    assert!(server.requests()[0].path.starts_with("/hunter2/"));
}

#[test]
fn a_login_without_a_scheme_is_refused_unseen() {
    let (sandbox, typed) = (site(), "me:hunter2@127.0.0.1:1/simple");
    assert!(!sandbox.refuses(&format!("config set pypi-mirror {typed}"), "no scheme").err.contains("hunter2"));
    sandbox.with("CUDAUP_PYPI_MIRROR", typed).run("config list").ok().never("hunter2");
    sandbox.write("home/.config/pip/pip.conf", format!("[global]\nindex-url = {typed}"));
    sandbox.refuses(FROM_WHEELS, "no scheme").never("hunter2");
}
