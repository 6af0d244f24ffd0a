//! Reads a Cursor plan. Its tasks are the `todos` of its front matter, and its body explains them
//! all.

use std::ops::Range;

use saphyr::{LoadableYamlNode, MarkedYaml};

use super::remainder::{Claims, OtherSections};
use super::{Draft, MAX_TASKS};
use crate::error::Result;
use crate::id::{Digest, TaskId};
use crate::plan::markdown::{front_matter, heading};
use crate::plan::{Destination, Format, Lines, Mark, Plan, Source, Task, blocks, extract};
use crate::text::one_line;

pub struct Todo {
    id: String,
    content: String,
    mark: Mark,
    dependencies: Vec<TaskId>,
    span: Range<usize>,
    /// The bytes of the value of its `status`, without quotes.
    pub status: Option<Range<usize>>,
}

/// The plan, or `None` if the text has no front matter with any todos.
pub fn read(source: &Source) -> Result<Option<Draft>> {
    let todos = todos(source)?;
    let Some(front) = front_matter::find(&source.text).filter(|_| !todos.is_empty()) else {
        return Ok(None);
    };
    let body = &source.text[front.span.end..];
    let blocks = blocks::parse(body);
    let layout = extract::layout::infer(&blocks, &source.checkout);
    let field = |key: &str| {
        front
            .yaml
            .lines()
            .find_map(|line| Some(line.strip_prefix(key)?.trim().trim_matches('"')))
    };
    let heading = blocks.iter().find(|block| block.heading_level() == Some(1));
    // The other keys, such as `overview`, go to every brief as they are written.
    let before = front.span.start
        ..source.text[..todos[0].span.start]
            .rfind("todos:")
            .unwrap_or(front.span.start);
    let after = todos[todos.len() - 1].span.end + 1..front.span.end;
    let mut draft = Draft {
        plan: Plan {
            format: Format::Cursor,
            title: one_line(
                field("name:")
                    .or(heading.map(|it| it.content))
                    .unwrap_or_default(),
            ),
            preamble: [before, after.clone()]
                .map(|it| source.text[it].trim_matches(['-', '\n']))
                .join("\n")
                .trim()
                .to_owned(),
            ..Plan::default()
        },
        spans: Vec::new(),
        is_free_form: true,
    };
    let mut claims = Claims::default();
    claims.add(
        front.span.start..todos[0].span.start,
        Destination::EveryBrief,
    );
    if source.text[after.clone()].contains(':') {
        claims.add(after, Destination::EveryBrief);
    }
    for todo in todos {
        let id = TaskId::from(todo.id.as_str());
        let title = heading::title_of_item(&todo.content);
        let text = format!("### Task {id}: {title}\n\n{}", todo.content.trim());
        claims.add(todo.span.clone(), Destination::Task(id.clone()));
        draft.spans.push(todo.span);
        draft.plan.tasks.push(Task {
            hash: Digest::of([one_line(&todo.content)]),
            mark: todo.mark,
            depends_on: todo.dependencies,
            ..extract::task::read(id, &title, &text, &blocks::parse(&text), &layout)
        });
    }
    claims.distribute(source, &mut draft.plan, &layout, OtherSections::Context);
    Ok(Some(draft))
}

/// The todos, in order. Only their own lines have to be sound YAML, since an `overview` that an
/// agent wrote often is not.
pub fn todos(source: &Source) -> Result<Vec<Todo>> {
    let front = front_matter::find(&source.text).map_or("", |it| it.yaml);
    let mut lines = front.lines().skip_while(|line| line.trim_end() != "todos:");
    let Some(key) = lines.next().map(|line| blocks::span(&source.text, line)) else {
        return Ok(Vec::new());
    };
    let is_inside = |line: &&str| line.is_empty() || line.starts_with([' ', '\t', '-', '#']);
    let Some(last) = lines.take_while(is_inside).last() else {
        return Ok(Vec::new());
    };
    let list = key.end + 1..blocks::span(&source.text, last).end;
    let all = source.lines_of(&list);
    let line_of = |line_in_list: usize| (all.first + line_in_list.max(1) - 1).min(all.last);
    let span_of = |first, last| source.span_of(Lines { first, last });
    let documents = MarkedYaml::load_from_str(&source.text[list]).map_err(|error| {
        let line = line_of(error.marker().line());
        let message = format!(
            "the todos of {} are not YAML: {}",
            source.path,
            error.info()
        );
        source
            .error(span_of(line, line), message, "here")
            .hint("put quotes around a text that has a colon")
    })?;
    let items = documents.first().and_then(|it| it.data.as_sequence());
    let items = items.map_or(&[][..], |items| &items[..items.len().min(MAX_TASKS + 1)]);
    let mut todos = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let first = line_of(item.span.start.line());
        let last = items
            .get(index + 1)
            .map_or(all.last, |next| line_of(next.span.start.line()) - 1);
        let member = |key| item.data.as_mapping_get(key);
        let status = member("status").and_then(|status| {
            let word = status.data.as_str()?;
            let line = span_of(
                line_of(status.span.start.line()),
                line_of(status.span.start.line()),
            );
            let (column, _) = source.text[line.clone()]
                .char_indices()
                .nth(status.span.start.col())?;
            let value = line.start + column..line.end;
            let start = value.start + source.text[value].find(word)?;
            Some(start..start + word.len())
        });
        let Some(content) = ["content", "title", "description"]
            .into_iter()
            .filter_map(member)
            .chain([item])
            .filter_map(scalar)
            .find(|it| !it.trim().is_empty())
        else {
            let message = format!("a todo of {} does not say what to do", source.path);
            return Err(source
                .error(span_of(first, first), message, "this one")
                .hint("give it a `content`, or remove it"));
        };
        let dependencies = member("dependencies").and_then(|it| it.data.as_sequence());
        todos.push(Todo {
            id: member("id")
                .and_then(scalar)
                .filter(|id| !id.trim().is_empty())
                .map_or_else(|| (index + 1).to_string(), |id| one_line(&id)),
            content,
            mark: status
                .clone()
                .and_then(|it| heading::parse_status(&source.text[it]))
                .unwrap_or_default(),
            dependencies: dependencies
                .into_iter()
                .flatten()
                .filter_map(scalar)
                .map(TaskId::from)
                .collect(),
            span: span_of(first, last.max(first)),
            status,
        });
    }
    Ok(todos)
}

fn scalar(node: &MarkedYaml) -> Option<String> {
    let text = node.data.as_str().map(str::to_owned);
    text.or_else(|| Some(node.data.as_integer()?.to_string()))
}
