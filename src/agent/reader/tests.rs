use super::*;
use crate::agent::{BuiltInCli, ReportStatus, Role};

const DONE: &str = "--- TASK COMPLETION ---\nstatus: DONE\n--- END COMPLETION ---";

fn built_in(name: &str) -> Program {
    Program::BuiltIn(BuiltInCli::named(name).unwrap())
}

/// The program and the text of a recorded call. The name starts with the directory of its CLI.
fn recorded(name: &str) -> (Program, String) {
    let path = format!(
        "{}/fixtures/transcripts/{name}.txt",
        env!("CARGO_MANIFEST_DIR")
    );
    (
        built_in(name.split_once('/').unwrap().0),
        std::fs::read_to_string(path).unwrap(),
    )
}

struct Replay {
    reply: Reply,
    transcript: String,
    was_fatal: bool,
}

fn replay(program: Program, recording: &str) -> Replay {
    let mut reader = ReplyReader::new(&Call::sample(program, Role::Implementer));
    let mut transcript = Vec::new();
    let mut stderr = String::new();
    let mut was_fatal = false;
    let mut exit = AgentExit::EndedEarly;
    for line in recording.lines() {
        match line.split_once(' ').unwrap() {
            ("out", line) => transcript.extend(reader.line(line)),
            ("err", line) => {
                reader.stderr_line(line);
                stderr.extend([line, "\n"]);
            }
            (_, code) => exit = AgentExit::Exited(code.parse().unwrap()),
        }
        was_fatal |= reader.has_fatal_error();
    }
    Replay {
        reply: reader.finish(exit, &stderr),
        transcript: transcript.join("\n"),
        was_fatal,
    }
}

fn kind(body: &ReplyBody) -> &str {
    let ReplyBody::Failed(failure) = body else {
        return "replied";
    };
    match failure {
        Failure::NoCapacity { .. } => "no capacity",
        Failure::Unusable { hint, .. } if hint.contains("key") => "login",
        Failure::Unusable { hint, .. } if hint.contains("--model") => "model",
        Failure::Unusable { hint, .. } if hint.contains("update") => "flag",
        Failure::Unusable { .. } => "unusable",
        Failure::BriefTooLong { .. } => "too long",
        Failure::TimedOut { .. } => "timed out",
        Failure::Crashed { .. } => "crashed",
        Failure::Unreadable { .. } => "unreadable",
    }
}

#[test]
fn a_good_call_gives_its_report_usage_denials_and_a_readable_transcript() {
    for (name, tokens, denial) in [
        ("claude/done", (420, 60), "Bash: sh deploy.sh"),
        (
            "codex/done",
            (400, 80),
            "Edit: writing outside of the project",
        ),
        ("gemini/done", (300, 60), "run_shell_command: sh deploy.sh"),
    ] {
        let (program, recording) = recorded(name);
        let reports_cost = program.reports_cost();
        let Replay {
            reply,
            transcript,
            was_fatal,
        } = replay(program, &recording);
        assert!(
            matches!(&reply.body, ReplyBody::Report(report) if report.status == ReportStatus::Done),
            "{name}: {reply:?}"
        );
        assert_eq!(
            (reply.usage.input_tokens, reply.usage.output_tokens),
            tokens,
            "{name}"
        );
        assert_eq!(reply.usage.cost_usd.is_some(), reports_cost, "{name}");
        assert!(
            matches!(&reply.denials[..], [only] if only.starts_with(denial)),
            "{name}: {reply:?}"
        );
        assert!(
            transcript.starts_with("I will write the file.\n") && transcript.ends_with(DONE),
            "{transcript}"
        );
        assert!(!was_fatal);
    }
}

#[test]
fn each_recorded_failure_is_told_apart() {
    for (name, expected, is_fatal) in [
        ("claude/overload", "no capacity", false),
        ("claude/no-credit", "no capacity", false),
        ("claude/spending-cap", "no capacity", false),
        ("claude/usage-limit", "no capacity", false),
        ("claude/unreachable", "no capacity", false),
        ("claude/bad-key", "login", true),
        ("claude/no-key", "login", false),
        ("claude/unknown-model", "model", false),
        ("claude/unknown-flag", "flag", false),
        ("claude/root", "unusable", false),
        ("claude/too-long", "too long", false),
        ("codex/overload", "no capacity", false),
        ("codex/unavailable", "no capacity", false),
        ("codex/rate-limit", "no capacity", false),
        ("codex/no-credit", "no capacity", false),
        ("codex/usage-limit", "no capacity", false),
        ("codex/unreachable", "no capacity", false),
        ("codex/bad-key", "login", true),
        ("codex/no-key", "login", false),
        ("codex/unknown-model", "model", false),
        ("codex/unknown-flag", "flag", false),
        ("codex/too-long", "too long", false),
        ("gemini/overload", "no capacity", false),
        ("gemini/no-credit", "no capacity", false),
        ("gemini/unreachable", "no capacity", true),
        ("gemini/bad-key", "login", false),
        ("gemini/no-key", "login", false),
        ("gemini/unknown-model", "model", false),
        ("gemini/too-long", "too long", false),
    ] {
        let (program, recording) = recorded(name);
        let replay = replay(program, &recording);
        assert_eq!(
            (kind(&replay.reply.body), replay.was_fatal),
            (expected, is_fatal),
            "{name}: {:?}",
            replay.reply
        );
    }
}

#[test]
fn a_bad_request_is_told_by_its_words_wherever_they_are() {
    let gemini = |words| {
        format!(
            "err Error when talking to Gemini API Full report at: /tmp/x.json {words}\nexit 144"
        )
    };
    let claude = |words| {
        format!(
            "out {{\"type\":\"result\",\"is_error\":true,\"api_error_status\":400,\"result\":\"\
             {words}\"}}\nexit 1"
        )
    };
    for (program, recording, expected) in [
        (
            built_in("gemini"),
            gemini("API key not valid. Please pass a valid API key."),
            "login",
        ),
        (
            built_in("gemini"),
            gemini("The input exceeds the maximum number of tokens"),
            "too long",
        ),
        (built_in("gemini"), gemini("Invalid argument"), "crashed"),
        (built_in("claude"), claude("Prompt is too long"), "too long"),
        (built_in("claude"), claude("Invalid request"), "crashed"),
    ] {
        assert_eq!(
            kind(&replay(program, &recording).reply.body),
            expected,
            "{recording}"
        );
    }
}

#[test]
fn a_usage_limit_gives_its_reset_time() {
    let now = "2027-01-02T10:00:00+00:00[+00:00]".parse().unwrap();
    for (name, expected) in [
        ("claude/usage-limit", "2027-01-02T12:54:11Z"),
        ("claude/spending-cap", "2027-02-01T00:00:00Z"),
        ("codex/usage-limit", "2027-01-02T12:53:00Z"),
    ] {
        let (program, recording) = recorded(name);
        let mut reply = replay(program, &recording).reply;
        reply.fill_in_reset_time(&now);
        let ReplyBody::Failed(Failure::NoCapacity { resets_at, .. }) = reply.body else {
            panic!("{reply:?}")
        };
        assert_eq!(resets_at, expected.parse().ok());
    }
}

#[test]
fn a_cli_that_stops_before_its_last_event_has_not_replied() {
    for name in ["claude/done", "codex/done", "gemini/done"] {
        let (program, recording) = recorded(name);
        let (cut, _) = recording.rsplit_once("\nout ").unwrap();
        assert_eq!(
            kind(&replay(program, &format!("{cut}\nexit 0")).reply.body),
            "crashed",
            "{name}"
        );
    }
}

#[test]
fn an_error_that_a_cli_got_past_is_forgotten() {
    let (program, failing) = recorded("codex/bad-key");
    let retry = failing
        .lines()
        .find(|line| line.contains("Reconnecting"))
        .unwrap();
    let replay = replay(program, &format!("{retry}\n{}", recorded("codex/done").1));
    assert_eq!(
        (kind(&replay.reply.body), replay.was_fatal),
        ("replied", false)
    );
}

#[test]
fn a_clis_complaint_about_being_ended_does_not_hide_why_it_was() {
    let cancelled =
        r#"{"type":"result","status":"error","error":{"message":"Operation cancelled."}}"#;
    let (program, retrying) = recorded("gemini/unreachable");
    assert_eq!(
        kind(
            &replay(program, &format!("{retrying}out {cancelled}"))
                .reply
                .body
        ),
        "no capacity"
    );

    let mut reader = ReplyReader::new(&Call::sample(built_in("gemini"), Role::Implementer));
    reader.line(cancelled);
    assert_eq!(
        kind(&reader.finish(AgentExit::TimedOut { seconds: 2 }, "").body),
        "timed out"
    );
}

#[test]
fn a_custom_agents_ending_outranks_its_block() {
    for (exit, expected) in [
        (AgentExit::Exited(0), "replied"),
        (AgentExit::EndedEarly, "replied"),
        (AgentExit::Exited(1), "crashed"),
        (AgentExit::Killed, "crashed"),
        (AgentExit::Exited(75), "no capacity"),
        (AgentExit::Exited(126), "unusable"),
        (AgentExit::Exited(127), "unusable"),
        (AgentExit::NotStarted("not found".into()), "unusable"),
        (AgentExit::TimedOut { seconds: 2 }, "timed out"),
    ] {
        let mut reader = ReplyReader::new(&Call::sample(
            Program::Custom(vec!["mine".into()]),
            Role::Implementer,
        ));
        for line in DONE.lines() {
            assert!(!reader.has_replied());
            assert_eq!(reader.line(line).as_deref(), Some(line));
        }
        assert!(reader.has_replied());
        assert_eq!(
            kind(&reader.finish(exit.clone(), "429: usage limit").body),
            expected,
            "{exit:?}"
        );
    }
}
