//! For each configuration, cudaup has to reach the servers that the real tool reaches, with the same logins.

use std::collections::BTreeSet;

use super::*;

/// Each line writes a file (`PATH: TEXT`, with `|` for a line break), sets a variable or runs a command (`$ COMMAND`).
/// `A` and `B` are two servers with the same content, and `P` is a proxy that answers for any host.
type Configuration = &'static [&'static str];

const OF_PIP: &[Configuration] = &[
    &["PIP_INDEX_URL=http://me:p%40w@{A}/"],
    &["PIP_INDEX_URL=http://token@{A}/"],
    &[
        "home/.config/pip/pip.conf: [global]|index-url = http://{A}/",
        "home/.netrc: machine 127.0.0.1 login me password pw",
    ],
    &["home/.config/pip/pip.conf: [global]|index-url = http://{A}/", "home/.netrc: default login me password pw"],
    &["home/.config/pip/pip.conf: [global]|index-url = http://{A}/", "PIP_INDEX_URL=http://{B}/"],
    &[
        "home/.config/pip/pip.conf: [global]|index-url = http://{A}/",
        "home/.pip/pip.conf: [global]|index-url = http://{B}/",
    ],
    &[
        "home/.config/pip/pip.conf: [global]|index-url = http://{A}/",
        "xdg/pip/pip.conf: [install]|index_url = http://{B}/",
    ],
    &[
        "home/.config/pip/pip.conf: [install]|index-url = http://{A}/",
        "named.conf: [global]|index-url = http://{B}/",
        "PIP_CONFIG_FILE={ROOT}/named.conf",
    ],
    &["home/.config/pip/pip.conf: [global]|index-url = http://{A}/|extra-index-url =|  http://me:pw@{B}/"],
    &["home/.config/pip/pip.conf: [global]|index-url = http://me:pw@{A}/|proxy = http://you:pw@{P}"],
    &["home/.config/pip/pip.conf: [global]|index-url = http://{A}/|no-index = yes"],
];

const OF_UV: &[Configuration] = &[
    &["UV_DEFAULT_INDEX=http://me:pw@{A}/", "UV_INDEX_URL=http://{B}/"],
    &["UV_DEFAULT_INDEX=our.site=http://{A}/", "UV_INDEX_OUR_SITE_USERNAME=me", "UV_INDEX_OUR_SITE_PASSWORD=pw"],
    &[
        "home/.config/uv/uv.toml: [[index]]|name = 'our-site'|url = 'http://{A}/'|default = true",
        "UV_INDEX_OUR_SITE_USERNAME=me",
        "UV_INDEX_OUR_SITE_PASSWORD=pw",
    ],
    &["home/.config/uv/uv.toml: index-url = 'http://{A}/'", "xdg/uv/uv.toml: index-url = 'http://{B}/'"],
    &["home/.config/uv/uv.toml: compile-bytecode = true", "xdg/uv/uv.toml: index-url = 'http://{B}/'"],
    &["home/.config/uv/uv.toml: index-url = 'http://{A}/'|[pip]|index-url = 'http://{B}/'"],
    &["home/.config/uv/uv.toml: [[index]]|url = 'http://me:pw@{B}/'|[[index]]|url = 'http://{A}/'|default = true"],
    &[
        "home/.config/uv/uv.toml: [[index]]|name = 'b'|url = 'http://{B}/'|explicit = true",
        "UV_DEFAULT_INDEX=http://{A}/",
    ],
    &["UV_DEFAULT_INDEX=http://{A}/", "UV_INDEX=http://{B}/"],
    &["home/.config/uv/uv.toml: index-url = 'http://{A}/'|http-proxy = 'http://{P}'"],
    &["UV_DEFAULT_INDEX=http://{A}/", "UV_OFFLINE=1"],
];

const OF_MAMBA: &[Configuration] = &[
    &["home/.condarc: channel_alias: http://me:pw@{A}"],
    &["home/.condarc: channel_alias: http://{A}", "home/.netrc: machine 127.0.0.1 login me password pw"],
    &["home/.condarc: channel_alias: http://{A}", "$ micromamba auth login {A} --username me --password pw"],
    &["home/.condarc: channel_alias: http://{A}", "$ micromamba auth login {A} --bearer token"],
    &["home/.condarc: channel_alias: http://{A}", "home/.mambarc: channel_alias: http://{B}"],
    &["home/.condarc: channel_alias: http://{A}", "mamba/.condarc: channel_alias: http://{B}"],
    &["mamba/.condarc: channel_alias: http://{B}"],
    &["home/.conda/condarc.d/site.yaml: channel_alias: http://{B}"],
    &["home/.condarc: channel_alias: http://{A}", "named.yml: channel_alias: http://{B}", "CONDARC={ROOT}/named.yml"],
    &["home/.condarc: channel_alias: http://{A}|custom_channels:|  conda-forge: http://{B}"],
    &["home/.condarc: channel_alias: http://{A}|mirrored_channels:|  conda-forge: ['http://{B}/conda-forge']"],
    &["home/.condarc: channel_alias: http://{A}|proxy_servers:|  http: http://you:pw@{P}"],
];

#[test]
fn cudaup_goes_where_pip_goes() {
    if has(&["pip3"]) {
        let pip = "pip3 install --dry-run --break-system-packages --no-cache-dir --disable-pip-version-check probe";
        compare(&site(), OF_PIP, pip, FROM_WHEELS, serve_index);
    }
}

#[test]
fn cudaup_goes_where_uv_goes() {
    let Some(sandbox) = site().with_program("uv") else { return };
    compare(&sandbox, OF_UV, "echo probe | uv pip compile --no-cache -", FROM_WHEELS, serve_index);
}

#[test]
fn cudaup_goes_where_micromamba_goes() {
    let Some(sandbox) = site().with_program("micromamba") else { return };
    let mamba = "micromamba create -y --dry-run -n probe -c conda-forge cuda-nvcc-tools";
    compare(&sandbox, OF_MAMBA, mamba, FROM_CONDA, |sandbox| Server::plain(&sandbox.path("channel")));
}

fn compare(site: &Sandbox, table: &[Configuration], tool: &str, install: &str, serve: fn(&Sandbox) -> Server) {
    publish_package(site, "probe", "", 0);
    let site = site.with("XDG_CONFIG_DIRS", site.path("xdg")).with("MAMBA_ROOT_PREFIX", site.path("mamba"));
    for configuration in table {
        let [by_tool, by_cudaup] = [tool.to_owned(), format!("cudaup {install} --dry-run")].map(|command| {
            site.sh("cd .. && rm -rf home xdg mamba && mkdir home").ok();
            let servers = ["A", "B", "P"].map(|name| (name, serve(&site)));
            // Should a tool turn to a public server, its request ends on this machine.
            let run = configure(&site, configuration, &servers).with("HTTPS_PROXY", server::CLOSED).sh(&command);
            ((run.code == Some(0), contacts(&servers)), run)
        });
        assert_eq!(by_cudaup.0, by_tool.0, "{configuration:?}\n{:?}\n{:?}", by_cudaup.1, by_tool.1);
        let is_offline = configuration.iter().any(|line| line.contains("no-index") || line.contains("OFFLINE"));
        assert_eq!((by_tool.0.0, by_tool.0.1.is_empty()), (!is_offline, is_offline), "{:?}", by_tool.1);
    }
}

fn configure(site: &Sandbox, configuration: Configuration, servers: &[(&str, Server)]) -> Sandbox {
    let mut sandbox = site.clone();
    for line in configuration {
        let fill = |line: String, (name, server): &(&str, Server)| {
            line.replace(&format!("{{{name}}}"), server.url.trim_start_matches("http://"))
        };
        let line = servers.iter().fold(line.replace("{ROOT}", site.root.to_str().unwrap()), fill);
        if let Some(command) = line.strip_prefix("$ ") {
            sandbox.sh(command).ok();
        } else if let Some((path, content)) = line.split_once(": ") {
            sandbox.write(path, content.replace('|', "\n") + "\n");
        } else {
            let (name, value) = line.split_once('=').unwrap();
            sandbox = sandbox.with(name, value);
        }
    }
    sandbox
}

/// Each server that was asked, and each login that it got.
fn contacts(servers: &[(&str, Server)]) -> BTreeSet<String> {
    let mut contacts = BTreeSet::new();
    for (name, server) in servers {
        for request in server.requests() {
            let headers = request.headers.lines().filter_map(|line| line.split_once(": "));
            let logins = headers.filter(|(header, _)| header.to_lowercase().ends_with("authorization"));
            contacts.extend(logins.map(|(header, value)| format!("{name} {} {value}", header.to_lowercase())));
            contacts.insert(name.to_string());
        }
    }
    contacts
}
