//! Reads a task's Files block: the paths that it may write.

mod entry;
#[cfg(test)]
mod tests;

use std::ops::Range;

use self::entry::{Entry, WRITING_VERBS, opens_with_path};
use super::blocks::{Block, Shape};
use super::layout::{self, Layout};
use super::path;
use super::wording::{Wording, among, distinct};

const FILE_WORDS: &str = "files file 文件 檔案 档案 ファイル 파일 файлы файл archivos arquivos fichiers dateien";
/// What may stand beside the word "files" in the block's label.
const LABEL_WORDS: &str = "s to be and or touched touch changed change modified modify created create edited edit \
    affected involved updated update added add deleted delete removed remove new target output owned key test \
    corrected";
const FOREIGN_LABELS: &str =
    "涉及文件 修改文件 文件变更 文件清单 涉及檔案 修改檔案 対象ファイル 変更ファイル 대상-파일 수정-파일";
const READING_VERBS: &str = "read reads inspect verify reference references ref review keep see check consult \
    context run unchanged no-change no-changes do-not don-t note notes 参考 參考 阅读 閱讀 读取 只读 验证 驗證 保留 \
    参照 참고 참조";

#[derive(Default)]
pub struct Files {
    pub writable: Vec<String>,
    /// The writable paths that are gone when the task is done.
    pub removed: Vec<String>,
    /// Paths outside the repository that the task knowingly leaves to a person.
    pub elsewhere: Vec<String>,
    /// Which of the task's blocks are Files blocks.
    pub places: Vec<Range<usize>>,
}

/// Whether a line of a Files block takes its file to exist already.
pub fn says_to_modify(line: &str) -> bool {
    let verb = line.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
    verb.is_some_and(|verb| among(&verb.to_lowercase(), "modify update edit change extend append delete remove 修改"))
}

pub fn read(blocks: &[Block], layout: &Layout) -> Files {
    let (entries, places) = entries(blocks);
    let mut files = Files { places, ..Files::default() };
    for entry in entries {
        let (elsewhere, paths): (Vec<_>, Vec<_>) = entry
            .resolve(layout)
            .into_iter()
            .partition(|found| entry.is_known_to_be_outside && path::is_outside(found));
        if entry.said.opens_with("delete remove 删除 刪除") {
            files.removed.extend(paths.iter().cloned());
        } else if entry.said.opens_with("rename move") && paths.len() == 2 {
            files.removed.push(paths[0].clone());
        }
        files.elsewhere.extend(elsewhere);
        files.writable.extend(paths.iter().map(|found| path::with_wildcards(found)));
    }
    // A note to add to one's own settings, beside the real work, is no reason to refuse a plan.
    if files.writable.iter().any(|found| !path::is_outside(found)) {
        files.elsewhere.extend(files.writable.extract_if(.., |found| layout::is_personal_setting(found)));
    }
    files.writable = distinct(files.writable);
    files
}

/// The paths that are surely written out in full: the first of each line.
pub fn leading_paths(blocks: &[Block]) -> Vec<String> {
    let whole = |entry: Entry| entry.paths.into_iter().take(if entry.is_quoted { 1 } else { usize::MAX });
    entries(blocks).0.into_iter().flat_map(whole).collect()
}

pub fn is_label(block: &Block) -> bool {
    block.field.as_ref().is_some_and(|field| {
        let label = &field.label;
        let names_files = label.words().any(|word| among(word, FILE_WORDS));
        label.is(FOREIGN_LABELS)
            || names_files && label.words().all(|word| among(word, FILE_WORDS) || among(word, LABEL_WORDS))
    })
}

fn entries(blocks: &[Block]) -> (Vec<Entry>, Vec<Range<usize>>) {
    let mut entries = Vec::new();
    let mut places = Vec::new();
    let mut at = 0;
    while let Some(label) = blocks.get(at) {
        let start = at;
        at += 1;
        let Some(field) = label.field.as_ref().filter(|_| is_label(label)) else { continue };
        if !Wording::of(field.remark).opens_with(READING_VERBS) {
            entries.extend(Entry::read(field.value, label.content));
        }
        // A line with no path passes its verb on to the lines under it; under one with a path, they are comments.
        let mut above: Option<(&Block, bool)> = None;
        while let Some(line) = blocks.get(at).filter(|line| belongs(label, line, at == start + 1)) {
            at += 1;
            let parent =
                above.filter(|(parent, _)| line.indent > parent.indent || (line.is_item() && !parent.is_item()));
            let found = match parent {
                Some((parent, is_heading)) if !is_heading || !is_written(parent) => continue,
                _ if !is_written(line) => Vec::new(),
                _ => entries_of(line),
            };
            if parent.is_none() {
                above = Some((line, found.is_empty())).filter(|_| line.is_item() || found.is_empty());
            }
            entries.extend(found);
        }
        places.push(start..at);
    }
    (entries, places)
}

fn belongs(label: &Block, line: &Block, is_first: bool) -> bool {
    if line.indent <= label.indent && (label.is_item() || is_label(line)) {
        return false;
    }
    let has_verb = |verbs| {
        line.field.as_ref().is_some_and(|field| field.label.words().count() <= 3 && field.label.opens_with(verbs))
    };
    let is_awaited = is_first && label.field.as_ref().is_some_and(|field| field.value.is_empty());
    let names_path = || opens_with_path(line.field.as_ref().map_or(line.content, |field| field.value));
    match line.shape {
        Shape::Bullet => is_awaited || !line.after_gap || has_verb(WRITING_VERBS) || names_path(),
        Shape::Numbered | Shape::Checkbox => (is_awaited || !line.after_gap) && names_path(),
        Shape::Paragraph => {
            let is_bare = line.field.as_ref().is_some_and(|field| field.value.is_empty()) && !line.is_step();
            let is_entry =
                has_verb(WRITING_VERBS) || has_verb("test read 测试 測試") || (line.field.is_none() && is_awaited);
            (is_entry && names_path()) || (is_bare && (is_awaited || !line.after_gap) && has_verb(WRITING_VERBS))
        }
        Shape::TableRow => is_awaited || !line.after_gap,
        Shape::Fence { tag } => {
            let mut lines = line.content.lines().map(str::trim).filter(|line| !line.is_empty());
            is_awaited && matches!(tag, "" | "text") && lines.all(opens_with_path)
        }
        Shape::Heading { .. } | Shape::Ignored => false,
    }
}

fn is_written(line: &Block) -> bool {
    match &line.field {
        Some(field) => {
            let only_reads = field.label.opens_with(READING_VERBS) && !field.label.has(WRITING_VERBS);
            !only_reads && !field.label.is("depends-on dependencies status complexity commit expected install")
        }
        None if line.shape == Shape::TableRow => {
            !line.content.split('|').any(|cell| Wording::of(cell).is(READING_VERBS))
        }
        None => {
            line.content.starts_with('`')
                || opens_with_path(line.content)
                || !Wording::of(line.content).opens_with(READING_VERBS)
        }
    }
}

fn entries_of(line: &Block) -> Vec<Entry> {
    let whole = |text| Entry::read(text, text);
    match (line.shape, &line.field) {
        (Shape::Fence { .. }, _) => line.content.lines().filter_map(whole).collect(),
        (Shape::TableRow, _) => line
            .content
            .split('|')
            .map(str::trim)
            .find(|cell| opens_with_path(cell))
            .and_then(whole)
            .into_iter()
            .collect(),
        (_, Some(field)) if !opens_with_path(line.content) => {
            Entry::read(field.value, line.content).into_iter().collect()
        }
        _ => whole(line.content).into_iter().collect(),
    }
}
