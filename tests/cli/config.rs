use crate::support::*;

#[test]
fn set_get_and_unset_keep_the_users_comments() {
    let sandbox = Sandbox::new();
    sandbox.write("store/config.toml", "\u{feff}# mine\r\nLibrary_Path = 'never' # on purpose\r\ntimeout = 30\r\n");
    sandbox.run("config get library-path").prints_only("never");
    sandbox
        .sh("cudaup config set library-path auto; cudaup config unset timeout; cudaup config set profile Minimal")
        .ok();
    assert_eq!(
        sandbox.read("store/config.toml"),
        "# mine\nLibrary_Path = \"auto\" # on purpose\nprofile = \"minimal\"\n"
    );
    assert_eq!(
        sandbox.with("CUDAUP_PROFILE", "full").run("config get profile --json").json()["origin"],
        "CUDAUP_PROFILE"
    );
}

#[test]
fn bad_keys_and_values_name_the_line_and_the_nearest_right_one() {
    let sandbox = Sandbox::new();
    sandbox.refuses("config set profil full", "did you mean `profile`");
    sandbox.refuses("config set profile minimall", "did you mean `minimal`");
    sandbox.refuses("config set timeout soon", "number of seconds");
    sandbox.refuses("config set conda-mirror ftp://u:secret@host", "not supported").never("secret");
    sandbox.write("store/config.toml", "\ndefualt = \"12\"\n");
    sandbox.refuses("list", "config.toml:2: unknown key `defualt`").says("`default`");
    sandbox.sh("cudaup config unset defualt && cudaup list").ok();
    sandbox.write("store/config.toml", "profile = minimal\n");
    sandbox.refuses("list", "config.toml:1:");
}

#[test]
fn the_store_follows_xdg_and_the_home_setting() {
    let sandbox = Sandbox::new().without("CUDAUP_HOME");
    sandbox.run("config get home").prints_only(sandbox.path("home/.local/share/cudaup"));
    sandbox.run("config set home ~/scratch").ok().says("home/.config/cudaup/config.toml");
    sandbox.install(&["12.4.1"]).run("prefix").prints_only(sandbox.path("home/scratch/toolkits/12.4.1"));
}

#[test]
fn a_version_without_quotes_keeps_its_zero() {
    let sandbox = Sandbox::new();
    sandbox.write("store/config.toml", "default = 12.10\n");
    sandbox.run("default").prints_only("12.10");
}

#[test]
fn the_printed_command_brings_the_toolkits_to_a_new_home() {
    let sandbox = Sandbox::new().without("CUDAUP_HOME").with("SHELL", "/bin/bash");
    let said = sandbox.install(&["12.4.1"]).run("config set home ~/scratch").ok().err;
    sandbox.sh(said.split_once("bring it along: ").unwrap().1).ok();
    sandbox.sh("cudaup verify; . ~/.config/cudaup/init.sh; nvcc").ok().prints("home/scratch/toolkits/12.4.1/bin/nvcc");
}
