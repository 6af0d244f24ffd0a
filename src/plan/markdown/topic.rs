//! Tells from its title what a section of a plan is about.
//!
//! The structure of a document decides where its tasks are. A topic only keeps out what has the same
//! structure and is plainly no task, such as a checklist of future work.

use crate::plan::wording::{ProseWords, is_listed_in, up_to};

pub const MANUAL_WORDS: &str =
    "manual manually by-hand visually in-the-browser in-a-browser 手动 手動 手測 手测 수동 вручную";
pub const TESTING_WORDS: &str = "test tests testing verify verification validation check checks \
                                 confirm smoke qa open try inspect 测 測 验 驗 確認 확인 провер";

/// A title is about future work if it has one of these anywhere.
const FUTURE: &str = "future-work future-enhancement future-enhancements future-improvements \
                      future-features future-considerations future-ideas future-phases post-mvp \
                      nice-to-have nice-to-haves stretch-goals futuras futuros 향후";
/// So is one that opens with any of these.
const FUTURE_OPENINGS: &str = "future 未来 后续 後續 将来";
/// These are also what features are called, as in "Backlog view", so only [`PUT_OFF`] may follow.
const FUTURE_NAMES: &str = "later deferred ideas follow-up follow-ups followups backlog parking-lot \
                            icebox someday wishlist wishes";
const PUT_OFF: &str = "later deferred ideas follow up ups followups backlog parking lot icebox someday \
                       wishlist wishes work items tasks features phases improvements enhancements \
                       optional maybe and or out of scope";
const LOGS: &str = "progress progress-log progress-tracking progress-summary log changelog \
                    change-log history review self-review results retrospective lessons-learned \
                    errors-encountered surprises-discoveries dev-agent-record qa-results \
                    execution-handoff handoff 进度 记录";
const RULES: &str = "constraints conventions rules guidelines standards dev-notes guardrails \
                     non-goals out-of-scope not-in-scope not-doing 约束 约定 注意事项";
const VERIFICATION: &str = "verification verification-plan verification-steps verify validation \
                            validation-commands test-plan testing testing-plan testing-strategy \
                            test-strategy how-to-test how-to-verify \
                            automated-tests criteria acceptance definition-of-done checkpoint check \
                            gate gates metrics verificación verificação \
                            vérification 验证 驗證 验收标准 成功标准 测试计划 测试策略 検証 검증";
/// A checklist with one of these in its title tells whether the work is done.
const JUDGING: &str = "verification validation testing acceptance success qa";
const WORK: &str = "tasks subtasks task-list task-breakdown todo todos to-do to-dos steps phases \
                    stages milestones units changes changes-required implementation \
                    implementation-plan implementation-details implementation-checklist plan \
                    plan-of-work work work-items work-breakdown action-items roadmap fixes \
                    deliverables approach solution breakdown workstreams step-by-step in-progress \
                    cambios pasos fases etapas tareas tarefas étapes schritte aufgaben adımları \
                    план задачи шаги этапы реализация порядок-выполнения 任务 步骤 计划 实施 里程碑 実装 手順 タスク マイルストーン \
                    구현 태스크";
const LISTS_OF_WORK: &str = "tasks todo todos to-do steps phases stages milestones \
                             implementation-order build-order execution-order order-of-execution \
                             action-items pasos fases etapas tareas tarefas étapes schritte aufgaben \
                             adımları задачи шаги этапы порядок-выполнения 任务 步骤 阶段 手順 タスク 단계";
const FILES: &str = "files file-changes file-by-file";
const BACKGROUND: &str = "overview summary context background introduction goal goals objective \
                          objectives purpose motivation problem problem-statement scope requirements \
                          architecture design stack structure current-state analysis assessment assumptions \
                          decisions risks risk mitigations questions references resources notes \
                          appendix timeline estimate estimates prerequisites rollback rollback-plan \
                          success considerations conclusion glossary findings status order \
                          objetivo contexto resumen arquitectura arquitetura riesgos riscos estado-atual \
                          estado-actual objectif contexte ziel контекст цель обзор архитектура риски 概述 \
                          背景 目标 架构 风险 概要 原则 目的 前提 개요 목표";
const FINISHED: &str =
    "done completed finished completed-tasks completed-features completed-work 已完成";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SectionTopic {
    /// Steps that a person takes.
    Manual,
    /// Work that the plan leaves for another day.
    Future,
    /// A record of how the work has gone.
    Log,
    /// What binds every task.
    Rules,
    /// How to tell that the work is done.
    Verification,
    /// Work that is done already.
    Finished,
    /// The section says that there is nothing to do.
    Nothing,
    /// The files that the work changes. A section for each of them may be a task.
    Files,
    Background,
    /// The section holds the tasks.
    Work,
    Unknown,
}

impl SectionTopic {
    pub fn of(title: &str) -> Self {
        let whole = ProseWords::of(title);
        let name = name_of(title);
        // A longer title says what to do, whichever words it has.
        let is_short = name.words().count() <= 4;
        let ends_in = |vocabulary| is_short && name.ends_with_any(vocabulary);
        let is_named =
            |vocabulary| ends_in(vocabulary) || is_short && name.starts_with_any(vocabulary);
        if is_manual(&name) {
            Self::Manual
        } else if whole.contains_any(FUTURE)
            || name.starts_with_any(FUTURE_OPENINGS)
            || is_put_off(&name)
            || says_future(title)
        {
            Self::Future
        } else if name.is_any(LOGS) || name.starts_with_any("review-notes outcomes session-log") {
            Self::Log
        } else if ends_in(RULES) || name.starts_with_any("rules-for conventions-for") {
            Self::Rules
        } else if ends_in(VERIFICATION)
            || name.starts_with_any("checkpoint verification validation-and")
            || ends_in("checklist") && name.contains_any(JUDGING)
        {
            Self::Verification
        } else if name.is_any(FINISHED) {
            Self::Finished
        } else if name.starts_with_any("no-change no-changes nothing-to-do")
            || name.is_any("nothing unchanged")
            || name.starts_with_any("no-new") && name.words().count() == 3
        {
            Self::Nothing
        } else if name.starts_with_any(FILES) || name.ends_with_any("files") && is_short {
            Self::Files
        } else if ends_in(BACKGROUND)
            || name.starts_with_any("current")
                && !name.contains_any("tasks task work sprint focus priority priorities progress")
        {
            Self::Background
        } else if (is_named(WORK) || is_short && name.words().any(is_implementation))
            && !name.starts_with_any("next")
        {
            Self::Work
        } else if is_named("risks appendix overview summary context")
            || name.starts_with_any("goals objective objectives objetivo objetivos")
        {
            Self::Background
        } else {
            Self::Unknown
        }
    }

    /// Whether tasks may stand in a section of this topic.
    pub fn may_hold_tasks(self) -> bool {
        matches!(self, Self::Work | Self::Finished | Self::Unknown)
    }
}

/// Whether a name is one such as "Backlog", "Deferred work" or "Deferred to version 2".
fn is_put_off(name: &ProseWords) -> bool {
    let mut words = name
        .words()
        .take_while(|it| !is_listed_in(it, "to for until from after"));
    name.starts_with_any(FUTURE_NAMES) && words.all(|it| is_listed_in(it, PUT_OFF))
}

/// Many languages have this word, each with its own ending.
fn is_implementation(word: &str) -> bool {
    word.starts_with("implementa")
        || word.starts_with("implémenta")
        || word.starts_with("implementier")
}

/// Whether a title says that a list under it is the work, item by item.
pub fn lists_work(title: &str) -> bool {
    let name = name_of(title);
    name.words().count() <= 4
        && !name.starts_with_any("next")
        && (name.ends_with_any(LISTS_OF_WORK) || name.starts_with_any("tasks todo steps"))
}

/// The title without its number, and without any remark after it.
fn name_of(title: &str) -> ProseWords {
    let name = title.trim_start_matches(|c: char| !c.is_alphabetic());
    ProseWords::of(up_to(name, &["(", "（", ":", "：", " — ", " - "]))
}

/// Whether a title is one such as "Manual testing". "Add a manual override" is not.
fn is_manual(name: &ProseWords) -> bool {
    name.is_any("manual manual-steps by-hand user-actions")
        || name.words().count() <= 5
            && name.contains_any(MANUAL_WORDS)
            && name.contains_any(TESTING_WORDS)
            && !name.ends_with_any("tool tools page mode ui support")
            && !name.starts_with_any("add create write implement fix remove replace automate")
}

/// Whether a remark in parentheses puts the section off, as `(optional, future)` does.
fn says_future(title: &str) -> bool {
    let remark = title.split_once('(').map_or("", |(_, remark)| remark);
    let remark = ProseWords::of(remark);
    remark.words().count() <= 3 && remark.contains_any("future later deferred")
}
