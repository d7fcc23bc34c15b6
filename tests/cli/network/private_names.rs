//! The names of a project's packages go only to an index that its own tools would ask.

use super::*;

const WANTS: &str = "[project]\ndependencies = ['acme-model==1.0']\n";

fn with_namesake() -> (Sandbox, Server) {
    let sandbox = site();
    publish_package(&sandbox, "acme-model", "cupy-cuda11x==13.3.0", 0);
    let server = serve_index(&sandbox);
    (sandbox.with("PIP_INDEX_URL", &server.url), server)
}

fn was_asked(server: &Server) -> bool {
    server.requests().iter().any(|request| request.path.contains("acme"))
}

#[test]
fn a_package_from_a_source_of_the_projects_own_is_not_looked_up() {
    let listed = |option: &str| vec![("requirements.txt", format!("{option}\nacme-model==1.0"))];
    let declared = |table: &str| vec![("pyproject.toml", format!("{WANTS}{table}"))];
    let beside = |file, content: &str| vec![("pyproject.toml", WANTS.to_owned()), (file, content.to_owned())];
    let projects = [
        listed("--index-url http://company/simple"),
        listed("-ihttp://company/simple"),
        listed("--extra-index-url=http://company/simple"),
        listed("--no-index"),
        listed("--extra-index http://company/simple"),
        listed("-r http://company/base.txt"),
        beside(".venv/pip.conf", "[global]\nindex-url = http://company/simple"),
        beside("requirements.txt", "-i http://company/simple"),
        beside("libs/model/setup.cfg", "[metadata]\nname = acme_model"),
        beside("Dockerfile", "RUN pip install \\\n --index-url http://company/simple ."),
        beside("uv.lock", "[[package]]\nname = \"acme-model\"\nsource = { registry = \"http://company/simple\" }"),
        listed("-f wheels"),
        [listed("-r options.txt"), vec![("options.txt", "-i http://company/simple".into())]].concat(),
        beside("requirements.txt", "./wheels/Acme_Model-1.0-py3-none-any.whl"),
        beside("requirements.txt", "-e git+https://company/model.git#egg=acme-model"),
        beside("requirements.txt", "acme-model @ git+https://company/model.git"),
        beside("uv.toml", "[[index]]\nurl = 'http://company/simple'"),
        beside("pip.conf", "[global]\nindex-url = http://company/simple"),
        declared("[tool.uv.sources]\nAcme_Model = { workspace = true }"),
        declared("[[tool.uv.index]]\nurl = 'http://company/simple'"),
        declared("[tool.uv]\nindex-url = 'http://company/simple'"),
        declared("[[tool.pdm.source]]\nname = 'pypi'\nurl = 'http://company/simple'"),
        declared("[tool.poetry.dependencies]\nacme-model = { version = '1.0', source = 'company' }"),
        vec![
            ("pyproject.toml", "[tool.uv.sources]\nacme-model = { git = 'x' }".into()),
            ("app/pyproject.toml", WANTS.into()),
        ],
        vec![("Pipfile", "[[source]]\nurl = 'http://company/simple'\n[packages]\nacme-model = '==1.0'".into())],
        vec![("environment.yml", "dependencies:\n- pip:\n  - -i http://company/simple\n  - acme-model==1.0".into())],
    ];
    let (sandbox, server) = with_namesake();
    for (number, files) in projects.iter().enumerate() {
        files.iter().for_each(|(name, content)| drop(sandbox.write(format!("{number}/{name}"), content)));
        assert_eq!(sandbox.at(number.to_string()).run("suggest --json").ok().json()["basis"], "guess", "{files:?}");
        assert!(!was_asked(&server), "{files:?}");
    }

    sandbox.write("work/requirements.txt", "acme-model==1.0");
    sandbox.run("run -- echo pip install -i http://company/simple -r requirements.txt").says("guess");
    assert!(!was_asked(&server));

    sandbox.write("work/requirements.txt", format!("-i {}/\nacme-model==1.0", server.url));
    assert_eq!(sandbox.run("suggest --json").ok().json()["cuda"], "11.8");
    assert!(was_asked(&server));
}

#[test]
fn a_private_name_stays_private_when_a_public_package_requires_it() {
    let (sandbox, server) = with_namesake();
    publish_package(&sandbox, "plugin", "acme-model", 0);
    sandbox.write("work/requirements.txt", "plugin==1.0\nacme-model @ git+https://company/model.git");
    sandbox.run("suggest").ok();
    sandbox.with_program("uv").iter().for_each(|with_uv| drop(with_uv.run("suggest").ok()));
    assert!(!server.requests().is_empty() && !was_asked(&server));
}

#[test]
fn a_tool_that_is_offline_means_no_request_and_a_guess() {
    let (sandbox, server) = with_namesake();
    sandbox.write("work/requirements.txt", "acme-model==1.0");
    sandbox.write("work/Dockerfile", "FROM nvidia/cuda:12.4.1-devel-ubuntu22.04");
    let settings = sandbox.write("uv.toml", "offline = true");
    for (name, value) in [("PIP_NO_INDEX", "1"), ("UV_OFFLINE", "true"), ("UV_CONFIG_FILE", settings.to_str().unwrap())]
    {
        let answer = sandbox.with(name, value).run("suggest --json").ok().json();
        assert_eq!((&answer["cuda"], &answer["basis"]), (&"12.4".into(), &"guess".into()));
    }
    assert!(server.requests().is_empty());
}
