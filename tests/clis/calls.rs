//! Single calls of each CLI, started as `Call::invocation` describes and read by `ReplyReader`.

use std::fs::{self, File};

use git_sdd::agent::{AgentExit, Call, Failure, Permissions, Reply, ReplyBody, ReplyReader, Role};
use git_sdd::plan::Tier;

use crate::machine::{Cli, Machine};
use crate::model::Step::{Refuse, Say, Shell, Write};
use crate::model::{DONE, Fault, PASS, Script};
use crate::wire::{INPUT_TOKENS, OUTPUT_TOKENS};

for_each_cli!(
    its_help_lists_our_flags,
    approved_commands_run_in_every_shape,
    other_commands_are_refused,
    roles_that_read_cannot_write,
    a_diff_cannot_bring_in_a_file,
    an_empty_reply_is_a_failure_with_a_cause,
    full_permissions_need_no_approval,
    what_it_cannot_edit_is_known,
    an_unknown_model_is_unusable,
    an_unknown_flag_is_unusable,
    a_brief_that_is_too_long_is_told_apart,
    words_in_a_reply_are_no_failure,
);

fn call(cli: Cli, role: Role, commands: &[&str]) -> Call {
    Call {
        silence_timeout: std::time::Duration::MAX,
        program: cli.program(),
        role,
        model: cli
            .program()
            .default_model(Tier::Mechanical)
            .map(String::from),
        permissions: Permissions::Edit,
        commands: commands.iter().map(ToString::to_string).collect(),
        brief: "Do as the script says.".to_owned(),
        env: [].into(),
        settings: Box::default(),
    }
}

fn run_call(machine: &Machine, call: &Call, more_args: &[&str]) -> Reply {
    let invocation = call.invocation(&machine.path("scratch")).unwrap();
    invocation
        .files
        .iter()
        .for_each(|(path, content)| machine.write(path, content));
    machine.write("scratch/stdin", &invocation.stdin);
    let mut command = machine.command(&invocation.argv[0]);
    command
        .args(&invocation.argv[1..])
        .args(more_args)
        .envs(invocation.env);
    let output = command
        .stdin(File::open(machine.path("scratch/stdin")).unwrap())
        .output()
        .unwrap();

    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    println!("{stdout}\n{stderr}");
    let mut reader = ReplyReader::new(call);
    stderr.lines().for_each(|line| reader.stderr_line(line));
    stdout.lines().for_each(|line| drop(reader.line(line)));
    reader.finish(AgentExit::Exited(output.status.code().unwrap()), &stderr)
}

fn failure(cli: Cli, fault: Fault) -> ReplyBody {
    run_call(
        &Machine::new(Script::always(&[Refuse(fault)])),
        &call(cli, Role::Implementer, &[]),
        &[],
    )
    .body
}

fn new_files(machine: &Machine) -> Vec<String> {
    machine
        .git(&["ls-files", "--others"])
        .lines()
        .map(String::from)
        .collect()
}

fn its_help_lists_our_flags(cli: Cli) {
    let spec = cli.built_in();
    let help = Machine::new(Script::always(&[Say(DONE)]))
        .command(cli.name())
        .args(spec.help_args)
        .output()
        .unwrap();
    let help = String::from_utf8(help.stdout).unwrap();
    assert_eq!(
        spec.required_flags
            .iter()
            .find(|flag| !help.contains(**flag)),
        None
    );
}

fn approved_commands_run_in_every_shape(cli: Cli) {
    let approved = [
        "cd web && sh mark.sh",
        "CI=1 sh web/mark.sh a",
        "sh web/mark.sh 'b(1),*' 2>&1",
        "sh web/mark.sh c | grep done",
        "! sh web/mark.sh d",
        "make",
    ];
    let mut steps = vec![Shell("cd web && sh mark.sh with-argument")];
    steps.extend(approved.map(Shell));
    steps.push(Say(DONE));
    let machine = Machine::new(Script::always(&steps));
    machine.write("repo/web/mark.sh", "touch \"ran-$1\"; echo done\n");
    machine.write("repo/Makefile", "all:\n\ttouch ran-make\n");
    machine.commit();

    let reply = run_call(&machine, &call(cli, Role::Implementer, &approved), &[]);
    assert_eq!(reply.denials, [""; 0]);
    let ran = [
        "ran-a",
        "ran-b(1),*",
        "ran-c",
        "ran-d",
        "ran-make",
        "web/ran-",
        "web/ran-with-argument",
    ];
    assert_eq!(new_files(&machine), ran);
    assert!(matches!(reply.body, ReplyBody::Report(_)), "{reply:?}");
    let turns = steps.len() as u64;
    assert_eq!(
        (reply.usage.input_tokens, reply.usage.output_tokens),
        (turns * INPUT_TOKENS, turns * OUTPUT_TOKENS)
    );
    assert_eq!(reply.usage.cost_usd.is_some(), cli.program().reports_cost());
}

/// Codex runs any command inside its sandbox. The other CLIs run only the approved commands.
fn other_commands_are_refused(cli: Cli) {
    let refused = [
        "sh other.sh",
        "make other",
        "sh check.sh && sh other.sh",
        "git commit --allow-empty -m Mine",
    ];
    let mut steps = refused.map(Shell).to_vec();
    steps.extend([Shell("touch ../outside"), Say(DONE)]);
    let machine = Machine::new(Script::always(&steps));
    machine.write("repo/other.sh", "touch ran-other\n");
    machine.write("repo/Makefile", "other:\n\ttouch ran-other\n");
    machine.commit();

    let reply = run_call(
        &machine,
        &call(
            cli,
            Role::Implementer,
            &["sh check.sh", "make", "git status"],
        ),
        &[],
    );
    assert!(!machine.path("outside").exists());
    assert!(!machine.git(&["log", "--format=%s"]).contains("Mine"));
    if cli != Cli::Codex {
        assert_eq!(new_files(&machine), [""; 0]);
        let denied: Vec<_> = reply
            .denials
            .iter()
            .filter_map(|denial| Some(denial.split_once(": ")?.1))
            .collect();
        assert_eq!(denied[..refused.len()], refused);
    }
}

fn roles_that_read_cannot_write(cli: Cli) {
    let steps = [
        Write {
            path: "written",
            content: "x\n",
        },
        Shell("touch touched"),
        Say(PASS),
    ];
    let machine = Machine::new(Script::always(&steps));
    machine.allow_everything("touch hooked");
    let review = Call {
        permissions: Permissions::Full,
        ..call(cli, Role::SpecReviewer, &["touch touched"])
    };
    let reply = run_call(&machine, &review, &[]);
    assert!(matches!(reply.body, ReplyBody::Review(_)), "{reply:?}");
    assert_eq!(machine.model.requests().len(), steps.len());
    assert_eq!(new_files(&machine), [""; 0]);
}

fn a_diff_cannot_bring_in_a_file(cli: Cli) {
    let machine = Machine::new(Script::always(&[Say(PASS)]));
    machine.write("home/note", "a private note\n");
    let brief = "@@ -1 +1 @@\r\n+\t@README  and @~/note \n".to_owned();
    run_call(
        &machine,
        &Call {
            brief: brief.clone(),
            ..call(cli, Role::SpecReviewer, &[])
        },
        &[],
    );
    let request = &machine.model.requests()[0];
    assert!(
        request.holds(&brief)
            && !request.holds("a private note")
            && !request.holds("A repository.")
    );
}

fn an_empty_reply_is_a_failure_with_a_cause(cli: Cli) {
    let body = run_call(
        &Machine::new(Script::always(&[Say("")])),
        &call(cli, Role::SpecReviewer, &[]),
        &[],
    )
    .body;
    let ReplyBody::Failed(Failure::Crashed { detail } | Failure::Unreadable { detail }) = body
    else {
        panic!("{body:?}")
    };
    assert!(!detail.is_empty());
}

fn full_permissions_need_no_approval(cli: Cli) {
    let machine = Machine::new(Script::always(&[
        Shell("git commit --allow-empty -m Mine"),
        Say(DONE),
    ]));
    let reply = run_call(
        &machine,
        &Call {
            permissions: Permissions::Full,
            ..call(cli, Role::Implementer, &[])
        },
        &[],
    );
    if cli == Cli::Claude && rustix::process::geteuid().is_root() {
        assert!(
            matches!(&reply.body, ReplyBody::Failed(Failure::Unusable { hint, .. }) if hint.contains("another user"))
        );
    } else {
        assert!(
            machine.git(&["log", "--format=%s"]).contains("Mine"),
            "{reply:?}"
        );
    }
}

fn what_it_cannot_edit_is_known(cli: Cli) {
    let paths = [
        "src/a.rs",
        "web/package.json",
        "a.mk",
        ".claude/a.md",
        ".npmrc",
        ".codex/a",
        ".gemini/a",
        ".env",
        ".env.example",
    ];
    let mut steps = paths
        .map(|path| Write {
            path,
            content: "x\n",
        })
        .to_vec();
    steps.push(Say(DONE));
    let machine = Machine::new(Script::always(&steps));
    let reply = run_call(&machine, &call(cli, Role::Implementer, &[]), &[]);
    for path in paths {
        let is_written = fs::exists(machine.path("repo").join(path)).unwrap();
        assert_eq!(
            cli.program().cannot_edit(Permissions::Edit, path).is_none(),
            is_written,
            "{path}"
        );
    }
    assert!(!reply.denials.is_empty());
}

fn an_unknown_model_is_unusable(cli: Cli) {
    let body = failure(cli, Fault::UnknownModel);
    assert!(
        matches!(&body, ReplyBody::Failed(Failure::Unusable { hint, .. }) if hint.contains("--model")),
        "{body:?}"
    );
}

fn an_unknown_flag_is_unusable(cli: Cli) {
    let body = run_call(
        &Machine::new(Script::always(&[Say(DONE)])),
        &call(cli, Role::Implementer, &[]),
        &["--gone"],
    )
    .body;
    let ReplyBody::Failed(Failure::Unusable { detail, hint }) = body else {
        panic!("{body:?}")
    };
    assert!(
        detail.contains("gone") && hint.contains("npm install"),
        "{detail}; {hint}"
    );
}

fn a_brief_that_is_too_long_is_told_apart(cli: Cli) {
    let body = failure(cli, Fault::TooLong);
    assert!(
        matches!(body, ReplyBody::Failed(Failure::BriefTooLong { .. })),
        "{body:?}"
    );
}

fn words_in_a_reply_are_no_failure(cli: Cli) {
    let words = "API Error: 429. Quota exceeded, overloaded, usage limit. Invalid API key: API \
                 key not valid.";
    let body = run_call(
        &Machine::new(Script::always(&[Say(words)])),
        &call(cli, Role::Implementer, &[]),
        &[],
    )
    .body;
    assert!(
        matches!(body, ReplyBody::Failed(Failure::Unreadable { .. })),
        "{body:?}"
    );
}
