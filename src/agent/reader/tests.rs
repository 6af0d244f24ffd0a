use super::*;
use crate::agent::{BuiltInCli, ReportStatus, Role};

const DONE: &str = "--- TASK COMPLETION ---\nstatus: DONE\n--- END COMPLETION ---";

fn built_in(name: &str) -> Program {
    Program::BuiltIn(BuiltInCli::named(name).unwrap())
}

/// The program, name and text of a recorded call. The name starts with the directory of its CLI.
macro_rules! recorded {
    ($name:literal) => {
        (
            built_in($name.split_once('/').unwrap().0),
            $name,
            include_str!(concat!("../../../fixtures/transcripts/", $name, ".txt")),
        )
    };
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
    match body {
        ReplyBody::Failed(Failure::NoCapacity { .. }) => "no capacity",
        ReplyBody::Failed(Failure::Unusable { cure, .. }) if cure.contains("key") => "login",
        ReplyBody::Failed(Failure::Unusable { cure, .. }) if cure.contains("--model") => "model",
        ReplyBody::Failed(Failure::Unusable { cure, .. }) if cure.contains("update") => "flag",
        ReplyBody::Failed(Failure::Unusable { .. }) => "unusable",
        ReplyBody::Failed(Failure::BriefTooLong { .. }) => "too long",
        ReplyBody::Failed(Failure::TimedOut { .. }) => "timed out",
        ReplyBody::Failed(Failure::Crashed { .. }) => "crashed",
        ReplyBody::Failed(Failure::Unreadable { .. }) => "unreadable",
        _ => "replied",
    }
}

#[test]
fn a_good_call_gives_its_report_usage_denials_and_a_readable_transcript() {
    for ((program, name, recording), tokens, denial) in [
        (recorded!("claude/done"), (420, 60), "Bash: sh deploy.sh"),
        (
            recorded!("codex/done"),
            (400, 80),
            "Edit: writing outside of the project",
        ),
        (
            recorded!("gemini/done"),
            (300, 60),
            "run_shell_command: sh deploy.sh",
        ),
    ] {
        let reports_cost = program.reports_cost();
        let Replay {
            reply,
            transcript,
            was_fatal,
        } = replay(program, recording);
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
    for ((program, name, recording), expected, is_fatal) in [
        (recorded!("claude/overload"), "no capacity", false),
        (recorded!("claude/no-credit"), "no capacity", false),
        (recorded!("claude/spending-cap"), "no capacity", false),
        (recorded!("claude/usage-limit"), "no capacity", false),
        (recorded!("claude/unreachable"), "no capacity", false),
        (recorded!("claude/bad-key"), "login", true),
        (recorded!("claude/no-key"), "login", false),
        (recorded!("claude/unknown-model"), "model", false),
        (recorded!("claude/unknown-flag"), "flag", false),
        (recorded!("claude/root"), "unusable", false),
        (recorded!("claude/too-long"), "too long", false),
        (recorded!("codex/overload"), "no capacity", false),
        (recorded!("codex/unavailable"), "no capacity", false),
        (recorded!("codex/rate-limit"), "no capacity", false),
        (recorded!("codex/no-credit"), "no capacity", false),
        (recorded!("codex/usage-limit"), "no capacity", false),
        (recorded!("codex/unreachable"), "no capacity", false),
        (recorded!("codex/bad-key"), "login", true),
        (recorded!("codex/no-key"), "login", false),
        (recorded!("codex/unknown-model"), "model", false),
        (recorded!("codex/unknown-flag"), "flag", false),
        (recorded!("codex/too-long"), "too long", false),
        (recorded!("gemini/overload"), "no capacity", false),
        (recorded!("gemini/no-credit"), "no capacity", false),
        (recorded!("gemini/unreachable"), "no capacity", true),
        (recorded!("gemini/bad-key"), "login", false),
        (recorded!("gemini/no-key"), "login", false),
        (recorded!("gemini/unknown-model"), "model", false),
        (recorded!("gemini/too-long"), "too long", false),
    ] {
        let replay = replay(program, recording);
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
    for ((program, _, recording), expected) in [
        (recorded!("claude/usage-limit"), "2027-01-02T12:54:11Z"),
        (recorded!("claude/spending-cap"), "2027-02-01T00:00:00Z"),
        (recorded!("codex/usage-limit"), "2027-01-02T12:53:00Z"),
    ] {
        let mut reply = replay(program, recording).reply;
        reply.fill_in_reset_time(&now);
        let ReplyBody::Failed(Failure::NoCapacity { resets_at, .. }) = reply.body else {
            panic!("{reply:?}")
        };
        assert_eq!(resets_at, expected.parse().ok());
    }
}

#[test]
fn a_cli_that_stops_before_its_last_event_has_not_replied() {
    for (program, name, recording) in [
        recorded!("claude/done"),
        recorded!("codex/done"),
        recorded!("gemini/done"),
    ] {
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
    let (program, _, failing) = recorded!("codex/bad-key");
    let retry = failing
        .lines()
        .find(|line| line.contains("Reconnecting"))
        .unwrap();
    let replay = replay(program, &format!("{retry}\n{}", recorded!("codex/done").2));
    assert_eq!(
        (kind(&replay.reply.body), replay.was_fatal),
        ("replied", false)
    );
}

#[test]
fn a_clis_complaint_about_being_ended_does_not_hide_why_it_was() {
    let cancelled =
        r#"{"type":"result","status":"error","error":{"message":"Operation cancelled."}}"#;
    let (program, _, retrying) = recorded!("gemini/unreachable");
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
