//! `cudaup inspect`, with made-up fat binaries inside real programs.

use serde_json::json;

use crate::support::archives::*;
use crate::support::*;

/// `(kind, architecture, flags)`: kind 1 is PTX of CUDA 12.4, and kind 2 its machine code.
fn fatbin(images: &[(u16, u32, u64)]) -> Vec<u8> {
    let image = |&(kind, architecture, flags): &(u16, u32, u64)| {
        let mut bytes = vec![0; 128];
        let fields: [(usize, &[u8]); 7] = [
            (0, &kind.to_le_bytes()),
            (4, &[64]),
            (8, &[64]),
            (24, &[4, 0, 8, 0]),
            (28, &architecture.to_le_bytes()),
            (40, &flags.to_le_bytes()),
            (64 + 18, &[190, 0, 124]),
        ];
        fields.iter().for_each(|(at, field)| bytes[*at..at + field.len()].copy_from_slice(field));
        bytes
    };
    let body: Vec<u8> = images.iter().flat_map(image).collect();
    [&[0x50, 0xED, 0x55, 0xBA, 1, 0, 16, 0][..], &(body.len() as u64).to_le_bytes(), &body].concat()
}

/// A program that would leave a file behind if it ran.
fn with_program(section: &[u8], link: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("section", section);
    sandbox.library("libs/libcublas.so.12", "", "");
    let source = r#"int main() { return creat("ran", 0600); }"#;
    let build = format!(
        "cc -w -x c - -x none -o plain -Wl,--no-as-needed {link} <<<'{source}'; objcopy --add-section .nv_fatbin=../section plain program"
    );
    sandbox.sh(&build).ok();
    sandbox
}

#[test]
fn it_says_what_a_program_has_and_needs_and_runs_nothing() {
    let sandbox = with_program(
        &fatbin(&[(2, 80, 0), (2, 90, 1 << 20), (1, 80, 0)]),
        "../libs/libcublas.so.12 -Wl,-rpath,/home/me/cuda:/usr/lib",
    );
    let report = &sandbox.run("inspect program --json").ok().json()["files"][0];
    let expected = json!({"machine_code": ["sm_80", "sm_90a"], "ptx": ["sm_80"], "cuda": "12.4", "min_driver": "525.60.13",
        "libraries": ["libcublas.so.12"], "local_paths": ["/home/me/cuda"], "runs": null});
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&report[key], value, "{key}"));
    assert!(!sandbox.path("work/ran").exists());
}

#[test]
fn it_is_held_against_a_machine() {
    let sandbox = with_program(&fatbin(&[(2, 80, 0), (1, 80, 0), (1, 90, 1 << 20)]), "");
    let table = [
        ("--gpu RTX3090 --driver 535.104", 0, "It runs there"),
        ("--gpu H100 --driver 550.54", 0, "It runs there"),
        ("--gpu H100 --driver 550.54", 0, "Judged for    sm_90, driver 550.54"),
        ("--gpu H100 --driver 535.104", 3, "has only PTX for sm_90"),
        ("--gpu T4", 3, "-gencode arch=compute_75,code=sm_75"),
        ("--gpu A100 --driver 470.256.02", 3, "`cudaup run 11.4 --`"),
    ];
    for (machine, status, words) in table {
        sandbox.run(&format!("inspect program {machine}")).status(status).prints(words);
    }
    let pascal = with_program(&fatbin(&[(2, 61, 0)]), "");
    pascal.run("inspect program --gpu A100").status(3).prints("-gencode arch=compute_60,code=sm_80");
    with_program(&fatbin(&[(1, 80, 0)]), "").run("inspect program --driver 535.104").status(3).prints("has only PTX");
    sandbox.on_node("550.54.15", "Tesla T4").run("inspect program").ok().prints("It will not run here");
}

#[test]
fn a_watched_program_is_held_against_the_gpu_too() {
    let sandbox = with_program(&fatbin(&[(2, 70, 0)]), "");
    sandbox.with_gpu("NVIDIA A100", "550.54.15", "8.0");
    sandbox.script("bin/job", "./program; echo 'CUDA: invalid device symbol'; exit 1");
    sandbox.run("doctor -- job").prints("caused by framework-lacks-gpu").prints("program has no code for sm_80");
}

#[test]
fn a_wheel_or_a_folder_need_not_ship_what_it_holds() {
    let sandbox = with_program(&fatbin(&[(2, 80, 0)]), "../libs/libcublas.so.12");
    let read = |name: &str| std::fs::read(sandbox.path(name)).unwrap();
    sandbox.write("work/alone.whl", wheels::zip(&[file("kit/_C.so", read("work/program"))]));
    sandbox.run("inspect alone.whl").ok().prints("sm_80").prints("libcublas.so.12");
    sandbox.sh("mkdir all; cp program ../libs/* all; ln -s . all/loop; mkfifo all/pipe").ok();
    sandbox.run("inspect all").ok().prints("sm_80").prints("none of NVIDIA's libraries");

    sandbox.write("newer", fatbin(&[(2, 90, 0)]));
    let add =
        |section, name| format!("objcopy --add-section .nv_fatbin=../{section} ../libs/libcublas.so.12 dist/{name}");
    sandbox.sh(&format!("mkdir dist; {}; {}", add("section", "libmine.so"), add("newer", "libcublas.so.12"))).ok();
    sandbox.run("inspect dist --gpu H100").status(3).prints("libmine.so has no code");
}

#[test]
fn bad_input_gets_a_plain_answer() {
    let mut section = fatbin(&[(2, 80, 0), (2, 90, 0)]);
    section[16 + 128 + 8..][..8].copy_from_slice(&u64::MAX.to_le_bytes());
    let sandbox = with_program(&section, "");
    sandbox.run("inspect program --gpu A100").status(3).prints("program is damaged");
    sandbox.sh("head -c 200 program > short; cudaup inspect short").ok().prints("Damaged");
    sandbox.write("work/notes.txt", "text");
    sandbox.run("inspect plain notes.txt --gpu T4").prints_only("plain: no CUDA in it\n\nnotes.txt: no CUDA in it");
    sandbox.refuses("inspect absent", "absent");
    sandbox.sh("ar rc libk.a program; cc -c -x c /dev/null -o whole.o; head -c 300 whole.o > cut.o").ok();
    sandbox.refuses("inspect libk.a", "static archive");
    sandbox.run("inspect cut.o --gpu A100").status(3);
    with_program(&[0; 400], "").run("inspect program --gpu A100").status(3).prints("program is damaged");

    let mut wheel = wheels::zip(&[file("a.so", "content")]);
    sandbox.write("work/cut.whl", &wheel[..36]);
    sandbox.refuses("inspect cut.whl", "cut.whl");
    wheel[22..26].copy_from_slice(&(u32::MAX - 1).to_le_bytes());
    sandbox.write("work/huge.whl", wheel);
    sandbox.refuses("inspect huge.whl", "huge.whl");
}

#[test]
fn no_change_to_a_program_makes_it_panic() {
    let sandbox = with_program(&fatbin(&[(2, 80, 0), (1, 80, 0)]), "../libs/libcublas.so.12");
    let sound = std::fs::read(sandbox.path("work/program")).unwrap();
    for seed in 0..300 {
        let mut changed = sound.clone();
        for change in noise(seed, 3 * 200).chunks(3) {
            changed[4 + usize::from(u16::from_le_bytes([change[0], change[1]])) % (sound.len() - 4)] = change[2];
        }
        sandbox.write(format!("work/changed/{seed}"), changed);
    }
    sandbox.run("inspect changed").ok().prints("Damaged");
}
