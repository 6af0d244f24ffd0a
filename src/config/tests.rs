use super::*;
use crate::error::{ErrorKind, Result};
use crate::plan::Tier;

fn config(user: &str, repository: &str, flags: &FlagSettings) -> Result<Config> {
    let user = ConfigFile::parse("config.toml", user.as_bytes(), ConfigOwner::User)?;
    Ok(Config::new(
        user,
        ConfigFile::parse(FILE_NAME, repository.as_bytes(), ConfigOwner::Repository)?,
        flags,
    ))
}

fn repository_config(text: &str) -> Result<Config> {
    config("", text, &FlagSettings::default())
}

fn team(repository: &str, installed: &[&str]) -> Result<Team> {
    Team::new(&repository_config(repository)?, &|program| {
        installed.contains(&program)
    })
}

#[test]
fn flags_win_over_the_repository_which_wins_over_the_user() {
    let flags = FlagSettings {
        agent: Some("gemini".into()),
        ..FlagSettings::default()
    };
    let config = config(
        "agent = 'claude'\njobs = 2\nrevisions = 1",
        "agent = 'codex'\njobs = 3",
        &flags,
    )
    .unwrap();
    assert_eq!(
        (config.agent.as_deref(), config.jobs, config.revisions),
        (Some("gemini"), 3, 1)
    );
    assert_eq!(config.concern_limit, 5);
}

#[test]
fn a_file_saved_on_windows_reads_like_a_clean_one() {
    let clean = repository_config("check = ['make']\nkeep = ['web/cache']\n").unwrap();
    let saved =
        repository_config("\u{feff}check = 'make'\r\nkeep = ['.\\web\\cache\\']\r\n").unwrap();
    assert_eq!(saved, clean);
}

#[test]
fn bad_settings_name_their_cause() {
    for (text, cause) in [
        ("jobz = 2", "unknown field `jobz`"),
        ("jobs = 0", "nonzero"),
        ("check =\u{a0}'make'", "a no-break space (U+00A0)"),
        ("jobs = 2\ncheck\u{a0}= 'make'", "a no-break space"),
        ("check = [\n\u{a0}\u{a0}'make',\n]", "a no-break space"),
        ("jobs = 2\u{3000}", "a typographic space"),
        ("\u{200b}jobs = 2", "an invisible character"),
        ("check = “make test”", "a curly quote"),
        ("chek = 'echo “a\u{a0}b”'", "unknown field `chek`"),
        ("check = make # don’t", "quoted"),
        ("agent_timeout = 30", "give a unit"),
        ("copy = ['../secret']", "not a path inside the checkout"),
        ("copy = ['/etc/passwd']", "not a path inside the checkout"),
        ("permissions = 'full'", "only you can choose"),
        ("permit = ['push']", "only you can choose"),
        ("[agents.x]\ncommand = []", "needs a program"),
        ("[agents.x]\nmodels = { big = 'y' }", "expected a tier"),
    ] {
        let error = repository_config(text).unwrap_err();
        assert!(
            error.kind == ErrorKind::Usage && error.message.contains(cause),
            "{text}: {error}"
        );
    }
}

#[test]
fn only_the_repositorys_commands_need_approval() {
    let config = config(
        "notify = 'mine'",
        "check = ['a', ' ']\ncopy = ['.env']",
        &FlagSettings::default(),
    )
    .unwrap();
    assert_eq!(
        config.repository_approvables,
        [
            Approvable::new(CommandUse::Copy, ".env"),
            Approvable::new(CommandUse::Check, "a")
        ]
    );
}

#[test]
fn roles_default_to_the_first_installed_cli() {
    let team = team(
        "reviewer = 'gemini'\n[roles]\nexplorer = 'none'",
        &["codex", "gemini"],
    )
    .unwrap();
    let name = |role| team.agent(role).map(|agent| agent.name.as_str());
    assert_eq!(name(Role::Implementer), Some("codex"));
    assert_eq!(name(Role::QualityReviewer), Some("gemini"));
    assert_eq!(name(Role::Explorer), None);
}

#[test]
fn a_roles_model_wins_over_its_tiers() {
    let team = team(
        "[agents.claude]\nmodels = { integration = 'a', spec-reviewer = 'b' }",
        &["claude"],
    )
    .unwrap();
    let model = |role| team.agent(role).unwrap().model(role, Tier::Integration);
    assert_eq!(
        (model(Role::Implementer), model(Role::SpecReviewer)),
        (Some("a".into()), Some("b".into()))
    );
}

#[test]
fn an_agent_is_labelled_with_its_model() {
    let team = team("reviewer = 'codex'", &["claude", "codex"]).unwrap();
    let label = |role| {
        team.agent(role)
            .unwrap()
            .label(role, Tier::Integration)
            .to_string()
    };
    assert_eq!(
        [Role::Implementer, Role::SpecReviewer].map(label),
        ["claude sonnet", "codex"]
    );
}

#[test]
fn a_team_that_cannot_work_is_refused() {
    for (text, cause) in [
        ("", "no agent"),
        ("agent = 'literal'", "no reviewer"),
        ("agent = 'claud'", "unknown agent"),
        ("agent = 'none'", "unknown agent"),
        ("agent = 'codex'", "was not found"),
    ] {
        assert!(
            team(text, &[]).unwrap_err().message.contains(cause),
            "{text}"
        );
    }
    assert!(
        team("agent = 'literal'\nreviewer = 'none'", &[])
            .unwrap()
            .literal
    );
}

#[test]
fn remembered_flags_give_way_to_new_ones() {
    let earlier = FlagSettings {
        agent: Some("a".into()),
        model: Some("m".into()),
        budget: Some(1.0),
        ..FlagSettings::default()
    };
    assert_eq!(FlagSettings::default().over(earlier.clone()), earlier);
    let later = FlagSettings {
        agent: Some("b".into()),
        token_budget: Some(9),
        ..FlagSettings::default()
    };
    assert_eq!(later.clone().over(earlier), later);
}
