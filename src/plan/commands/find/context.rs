//! Reads what a step's title, a paragraph or a list item says about the commands under it.

use super::occurrence::CommandRole;
use crate::plan::blocks::{self, Block};
use crate::plan::commands::expectation::{self, Expectation};
use crate::plan::markdown::topic::SectionTopic;
use crate::plan::path;
use crate::plan::wording::{Strings, is_listed_in};

pub const RUNNING: &str =
    "run rerun re-run execute 运行 運行 执行 執行 跑 実行 실행 запус выполн ejecut";
pub const VERIFYING: &str = "verify verification validate validation confirm ensure check checks \
                             green gate acceptance test tests build lint typecheck 验证 驗證 确认 \
                             確認 확인 провер";
const WRITING: &str = "create write add append insert replace update change rewrite edit modify \
                       put paste document content contents contain containing becomes with 创建 \
                       建立 写入 添加 新增 修改 替换";

#[derive(Default)]
pub struct ProseContext {
    pub expectation: Option<Expectation>,
    /// The text says to run or to verify something, or speaks of tests or builds.
    pub is_imperative: bool,
    /// The text uses a verb such as "run" or "verify". Speaking of tests or builds is not enough
    /// for this.
    pub says_to_run: bool,
    /// The text is under a label such as `Verify:`, `RED:` or `Acceptance:`.
    pub is_acceptance: bool,
    /// The text says to write a file that holds commands.
    pub writes_commands: bool,
    /// The text says that the step is optional, or records a baseline.
    is_provisional: bool,
}

impl ProseContext {
    /// The context in a section of this topic. What a person runs by hand is no check.
    pub fn under(topic: Option<SectionTopic>) -> Self {
        Self {
            is_acceptance: topic == Some(SectionTopic::Verification),
            is_provisional: topic == Some(SectionTopic::Manual),
            ..Self::default()
        }
    }

    /// The context for the commands in and under `block`, which is itself nested in `outer`.
    pub fn of(block: &Block, outer: &Self) -> Self {
        let is_acceptance = outer.is_acceptance
            || block.label_starts_with("red green verify verification acceptance");
        let mut context = Self {
            is_acceptance,
            is_imperative: outer.is_imperative || is_acceptance,
            ..*outer
        };
        context.is_provisional |= block.label_starts_with("optional");
        if block.is_step() || block.content.trim_end_matches('*').ends_with([':', '：']) {
            let wording = block.prose_words();
            context.expectation = expectation::of_remark(block.content).or(outer.expectation);
            context.says_to_run =
                wording.contains_any(RUNNING) || wording.contains_any("verify verification smoke");
            context.is_imperative |= context.says_to_run
                || wording.contains_any(VERIFYING) && !wording.contains_any(WRITING);
            context.is_provisional |= expectation::is_provisional(block.content);
            context.writes_commands = introduces_content(block);
        }
        if block.label_starts_with("red") {
            context.expectation = Some(Expectation::Fail);
        } else if block.label_starts_with("green") {
            context.expectation = Some(Expectation::Pass);
        }
        context
    }

    pub fn role(&self) -> CommandRole {
        match (self.is_provisional, self.is_acceptance) {
            (true, _) => CommandRole::Provisional,
            (_, true) => CommandRole::Acceptance,
            _ => CommandRole::Step,
        }
    }
}

/// Whether a path looks like that of a shell script.
pub fn is_script(file: &str) -> bool {
    match path::extension(file) {
        Some(extension) => is_listed_in(extension, "sh bash zsh bats ps1"),
        None => {
            path::components(file).any_listed_in("bin scripts hooks .husky") && !file.ends_with('/')
        }
    }
}

/// Whether a line introduces the content of a script, a document or a CI file.
pub fn introduces_content(block: &Block) -> bool {
    let wording = block.prose_words();
    let names_file = || blocks::code_spans(block.content).any(may_hold_commands);
    let names_kind = || {
        wording.contains_any("readme documentation docs section usage snippet script hook workflow")
    };
    let introduces = if wording.is_empty() {
        names_file()
    } else {
        wording.contains_any(WRITING) && (names_kind() || names_file())
    };
    introduces
        && !wording.contains_any(RUNNING)
        && !wording.contains_any("commit stage executable verify")
}

fn may_hold_commands(written: &str) -> bool {
    let file = path::normalise(written);
    let is_configuration = is_listed_in(path::name(&file), "Makefile Dockerfile")
        || file.contains(".env")
        || matches!(path::extension(&file), Some("yml" | "yaml"));
    !file.contains(' ') && (is_script(&file) || path::is_document(&file) || is_configuration)
}
