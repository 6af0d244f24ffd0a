//! The checks that are no shell command.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use crate::kit::*;

/// The brief of a second attempt at a task with this one criterion, or `None` if the first lands.
fn finding(criterion: &Value) -> Option<String> {
    let task = json!({"id": "1", "name": "Part", "description": "Write it.", "status": "pending",
                      "output_files": ["t1.txt"], "success_criteria": [criterion]});
    let repo = Repo::new("");
    repo.write(
        "plan.json",
        json!({"project": {"name": "sample"}, "tasks": [task]}).to_string(),
    );
    repo.write(".env", "FROM_FILE=1\nEMPTY=\n")
        .configure("copy = ['.env']\nrevisions = 1");
    repo.script(
        "implementer",
        &[r"printf 'first\r\nfn main() {}\r\n' >t1.txt; finish"],
    );
    let code = repo.sdd("run plan.json --yes").code;
    let finding = repo
        .calls("implementer")
        .into_iter()
        .nth(1)
        .map(|call| call.brief);
    assert_eq!(code, if finding.is_some() { 3 } else { 0 }, "{criterion}");
    finding
}

#[track_caller]
fn judged(cases: &[(Value, Option<&str>)]) {
    for (criterion, expected) in cases {
        match (finding(criterion), expected) {
            (Some(brief), Some(text)) => assert!(brief.contains(text), "{criterion}: {brief}"),
            (found, _) => assert_eq!(found.as_deref(), *expected, "{criterion}"),
        }
    }
}

#[test]
fn files_and_variables() {
    let contains =
        |pattern: &str| json!({"type": "file_contains", "target": "t1.txt", "pattern": pattern});
    judged(&[
        (json!({"type": "file_exists", "target": "t1.txt"}), None),
        (
            json!({"type": "file_exists", "target": "absent"}),
            Some("absent does not exist"),
        ),
        (contains("^first$"), None),
        (contains("^main"), Some("nothing in t1.txt matches")),
        (json!({"type": "env_var_set", "variable": "HOME"}), None),
        (
            json!({"type": "env_var_set", "variable": "FROM_FILE"}),
            None,
        ),
        (
            json!({"type": "env_var_set", "variable": "EMPTY"}),
            Some("EMPTY is set neither"),
        ),
    ]);
}

#[test]
fn a_server_is_judged_only_if_it_is_running() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    // This holds a port on which nothing listens.
    let client = TcpStream::connect(address).unwrap();
    drop(listener.accept().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .find(String::is_empty);
            stream
                .write_all(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
                .unwrap();
        }
    });
    let responds = |address, status: u16| json!({"type": "server_responds", "url": format!("http://{address}/"), "expected_status": status});
    judged(&[
        (responds(address, 204), None),
        (responds(address, 200), Some("answered 204, not 200")),
        (responds(client.local_addr().unwrap(), 200), None),
    ]);
}

#[test]
fn criteria_that_share_a_command_each_count() {
    for (shared, code, score) in [
        ("true", 0, "criteria 3/3 passed"),
        ("false", 3, "criteria 1/3 passed"),
    ] {
        let criteria = [
            ("lint_passes", "test -f README"),
            ("test_passes", shared),
            ("type_checks", shared),
        ]
        .map(|(kind, command)| json!({"type": kind, "command": command}));
        let task = json!({"id": "1", "name": "Part", "output_files": ["t1.txt"], "success_criteria": criteria});
        let repo = Repo::new("");
        repo.write("plan.json", json!({"tasks": [task]}).to_string())
            .configure("revisions = 0");
        repo.sdd("run plan.json --yes").exits(code).says(score);
    }
}

#[test]
fn a_later_tasks_failing_check_does_not_lower_the_score() {
    let task = |id: &str, command: &str| {
        json!({"id": id, "name": "Part", "status": "pending", "output_files": [format!("t{id}.txt")],
               "success_criteria": [{"type": "test_passes", "command": command}]})
    };
    let tasks = [task("1", "test -f t1.txt"), task("2", "grep good t1.txt")];
    let repo = Repo::new("");
    repo.write("plan.json", json!({"tasks": tasks}).to_string())
        .configure("reviewer = 'none'\nrevisions = 1")
        .script(
            "implementer-1",
            &["echo good >t1.txt; finish", "echo bad >t1.txt; finish"],
        );
    repo.sdd("run plan.json --yes").exits(0);
    repo.sdd("redo 1 -m again --yes")
        .exits(3)
        .says("`grep good t1.txt` failed")
        .says("task 1: criteria 1/1 passed");
}
