//! Reads a task's Files block: a label such as `**Files:**`, and the lines under it that list the
//! paths which the task may write.

mod line;
mod links;
#[cfg(test)]
mod tests;

use std::ops::Range;

use self::line::{FilesLine, LEFT_ALONE, NEGATIONS, WRITING_VERBS, starts_with_path};
use crate::distinct::distinct;
use crate::plan::blocks::{Block, BlockType};
use crate::plan::files::{self, DeclaredFiles};
use crate::plan::layout::{self, RepoLayout};
use crate::plan::path;
use crate::plan::wording::{ProseWords, Strings, is_listed_in, trimmed_lines};

const FILE_WORDS: &str =
    "files file 文件 檔案 档案 ファイル 파일 файлы файл archivos arquivos fichiers dateien";
/// The words that may stand beside "files" in the block's label.
const LABEL_WORDS: &str = "s to be and or touched touch changed change modified modify created \
                           create edited edit affected involved updated update added add deleted \
                           delete removed remove new target output owned key test corrected";
const NON_ENGLISH_LABELS: &str = "涉及文件 修改文件 文件变更 文件清单 涉及檔案 修改檔案 \
                                  対象ファイル 変更ファイル 대상-파일 수정-파일";
const READING_VERBS: &str = "read reads inspect verify reference references ref review keep see \
                             check consult context run unchanged no-change no-changes \
                             note notes 参考 參考 阅读 閱讀 读取 只读 验证 驗證 保留 参照 \
                             참고 참조";

pub fn read(blocks: &[Block], layout: &RepoLayout) -> DeclaredFiles {
    let FilesBlocks { entries, ranges } = find(blocks);
    let mut files = DeclaredFiles {
        block_ranges: ranges,
        ..DeclaredFiles::default()
    };
    for entry in entries {
        let (outside_repo, paths): (Vec<_>, Vec<_>) = entry
            .resolve(layout)
            .into_iter()
            .partition(|file| entry.is_known_to_be_outside && path::is_outside(file));
        let verb = entry.prose.words().next().unwrap_or("");
        let is_in_doubt = entry
            .prose
            .contains_any("create new if or optional optionally");
        if files::says_to_modify(verb) && !is_in_doubt {
            files.existing.extend(paths.iter().cloned());
        } else if entry.prose.contains_any("create new add 创建 新建 新增") {
            files.created.extend(paths.iter().cloned());
        }
        if entry.prose.starts_with_any("delete remove 删除 刪除") {
            files.removed.extend(paths.iter().cloned());
        } else if entry.prose.starts_with_any("rename move") && paths.len() == 2 {
            files.removed.push(paths[0].clone());
        }
        files.outside_repo.extend(outside_repo);
        files
            .writable
            .extend(paths.iter().map(|file| path::with_wildcards(file)));
    }
    // A task may ask for a change to the user's own settings beside its real work. That is no
    // reason to refuse the plan, so the change is left to the user.
    if files.writable.iter().any(|file| !path::is_outside(file)) {
        files.outside_repo.extend(
            files
                .writable
                .extract_if(.., |file| layout::is_user_config(file)),
        );
    }
    files.writable = distinct(files.writable);
    files
}

/// The paths that are certainly written out in full. On a line with code spans that is only the
/// first path, since the later ones may be abbreviated.
pub fn leading_paths(blocks: &[Block]) -> Vec<String> {
    let leading = |entry: FilesLine| {
        entry
            .paths
            .into_iter()
            .take(if entry.has_code_spans { 1 } else { usize::MAX })
    };
    find(blocks).entries.into_iter().flat_map(leading).collect()
}

/// Whether the block is the label that starts a Files block, such as `**Files:**` or `### Files
/// touched`.
pub fn is_label(block: &Block) -> bool {
    block.field.as_ref().is_some_and(|field| {
        let label = &field.label;
        let names_files = label.words().any_listed_in(FILE_WORDS);
        label.is_any(NON_ENGLISH_LABELS)
            || names_files
                && label
                    .words()
                    .all(|word| is_listed_in(word, FILE_WORDS) || is_listed_in(word, LABEL_WORDS))
    })
}

/// The Files blocks of a text, with their paths as they are written.
pub struct FilesBlocks {
    /// The lines that list paths to write.
    entries: Vec<FilesLine>,
    /// Each Files block, as a range of the text's blocks.
    pub ranges: Vec<Range<usize>>,
}

pub fn find(blocks: &[Block]) -> FilesBlocks {
    let mut entries = Vec::new();
    let mut ranges = Vec::new();
    let mut index = 0;
    while let Some(label) = blocks.get(index) {
        let start = index;
        index += 1;
        let Some(field) = label.field.as_ref().filter(|_| is_label(label)) else {
            continue;
        };
        let remark = ProseWords::of(field.remark);
        let is_writable =
            !remark.starts_with_any(READING_VERBS) && !remark.starts_with_any("do-not don-t");
        if is_writable {
            entries.extend(FilesLine::read(field.value, label.content));
        }
        // `above` is the latest outer line, and whether it has no paths. If it has none, as in
        // `Create:`, it gives its verb to the lines nested under it. If it has paths, the
        // nested lines are only comments.
        let mut above: Option<(&Block, bool)> = None;
        while let Some(line) = blocks
            .get(index)
            .filter(|line| belongs_under(label, line, index == start + 1))
        {
            index += 1;
            let parent = above.filter(|(parent, _)| {
                line.indent > parent.indent || (line.is_item() && !parent.is_item())
            });
            let found = match parent {
                Some((parent, has_no_paths)) if !has_no_paths || !may_list_writable(parent) => {
                    continue;
                }
                _ if !is_writable || !may_list_writable(line) => Vec::new(),
                _ => read_block(line),
            };
            if parent.is_none() {
                above =
                    Some((line, found.is_empty())).filter(|_| line.is_item() || found.is_empty());
            }
            entries.extend(found);
        }
        ranges.push(start..index);
    }
    FilesBlocks { entries, ranges }
}

/// Whether `line` is still part of the Files block that starts at `label`. `is_first` says that the
/// line comes right after the label.
fn belongs_under(label: &Block, line: &Block, is_first: bool) -> bool {
    if line.indent <= label.indent && (label.is_item() || is_label(line)) {
        return false;
    }
    let has_verb = |verbs| {
        line.field.as_ref().is_some_and(|field| {
            field.label.words().count() <= 3 && field.label.starts_with_any(verbs)
        })
    };
    let completes_label = is_first && label.is_label_only();
    let is_attached = completes_label || !line.follows_blank_line;
    let names_path = || {
        starts_with_path(
            line.field
                .as_ref()
                .map_or(line.content, |field| field.value),
        )
    };
    match line.kind {
        BlockType::Bullet => is_attached || has_verb(WRITING_VERBS) || names_path(),
        BlockType::Numbered | BlockType::Checkbox => is_attached && names_path(),
        BlockType::Paragraph => {
            let is_label_only = line.is_label_only() && !line.is_step();
            let is_entry = has_verb(WRITING_VERBS)
                || has_verb("test read 测试 測試")
                || (line.field.is_none() && completes_label);
            (is_entry && names_path()) || (is_label_only && is_attached && has_verb(WRITING_VERBS))
        }
        BlockType::TableRow => is_attached,
        BlockType::Fence { tag } => {
            completes_label
                && matches!(tag, "" | "text")
                && trimmed_lines(line.content).all(starts_with_path)
        }
        BlockType::Heading { .. } | BlockType::Ignored => false,
    }
}

/// False for a line whose verb only reads or forbids, such as `Inspect:` or `Do not modify:`, and for another field of the task,
/// such as `Status:`.
fn may_list_writable(line: &Block) -> bool {
    match &line.field {
        Some(field) => {
            let only_reads = field.label.starts_with_any(READING_VERBS)
                && !field.label.contains_any(WRITING_VERBS);
            !only_reads
                && !field.label.contains_any(NEGATIONS)
                && !field
                    .label
                    .is_any("depends-on dependencies status complexity commit expected install")
        }
        None if line.kind == BlockType::TableRow => !line.content.split('|').any(|cell| {
            let cell = ProseWords::of(cell);
            cell.is_any(READING_VERBS) || cell.is_any(LEFT_ALONE)
        }),
        None => {
            line.content.starts_with('`')
                || starts_with_path(line.content)
                || !line.words().starts_with_any(READING_VERBS)
        }
    }
}

/// The entries in one block under the label. Only a fence can hold more than one.
fn read_block(line: &Block) -> Vec<FilesLine> {
    let read_line = |text| FilesLine::read(text, text);
    let entry = match &line.field {
        _ if line.is_fence() => return line.content.lines().filter_map(read_line).collect(),
        _ if line.kind == BlockType::TableRow => line
            .content
            .split('|')
            .map(str::trim)
            .find(|cell| starts_with_path(cell))
            .and_then(read_line),
        Some(field) if !starts_with_path(line.content) => {
            FilesLine::read(field.value, line.content)
        }
        _ => read_line(line.content),
    };
    Vec::from_iter(entry)
}
