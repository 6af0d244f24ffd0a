//! Renders where each part of a plan's document has gone, so that approval accounts for all of it.

use super::text::{Text, dim, warn};
use super::text_builder::TextBuilder;
use super::words::list;
use crate::plan::{Destination, Lines, Part, Plan};

pub(super) fn add(out: &mut TextBuilder, plan: &Plan) {
    if plan.parts.is_empty() {
        return;
    }
    out.heading("Where the plan's lines go");
    out.field(
        "read by",
        plan.outlined_by.iter().map(|model| {
            warn(format!("a model, {model}, made this outline")) + "; --outline=NOTE asks it again"
        }),
    );
    let going_to = |is_wanted: fn(&Destination) -> bool| {
        // Parts that follow one another are given as one range.
        let runs = plan
            .parts
            .chunk_by(move |a, b| is_wanted(&a.destination) == is_wanted(&b.destination));
        runs.filter(move |run| is_wanted(&run[0].destination))
    };
    let as_ranges = |is_wanted| {
        let ranges: Vec<_> = going_to(is_wanted).map(range).collect();
        (!ranges.is_empty()).then(|| list(ranges))
    };
    out.field("tasks", as_ranges(|it| matches!(it, Destination::Task(_))));
    out.field("phases", as_ranges(|it| *it == Destination::Phase));
    out.field(
        "briefs",
        going_to(|it| *it == Destination::EveryBrief).map(with_titles),
    );
    out.field("checks", plan.parts.iter().filter_map(as_checks));
    out.field(
        "order",
        going_to(|it| *it == Destination::Order).map(with_titles),
    );
    out.field(
        "you",
        going_to(|it| *it == Destination::User).map(with_titles),
    );
    out.field(
        "nobody",
        going_to(|it| *it == Destination::Nobody).map(with_titles),
    );
}

fn range(parts: &[Part]) -> Lines {
    Lines {
        first: parts[0].lines.first,
        last: parts
            .iter()
            .map(|part| part.lines.last)
            .max()
            .unwrap_or_default(),
    }
}

fn with_titles(parts: &[Part]) -> Text {
    let titles = parts
        .iter()
        .map(|part| part.title.as_str())
        .filter(|title| !title.is_empty());
    Text::from(format!("{} ", range(parts))) + dim(titles.collect::<Vec<_>>().join("; "))
}

fn as_checks(part: &Part) -> Option<Text> {
    let Destination::Checks(task) = &part.destination else {
        return None;
    };
    let whose = task
        .as_ref()
        .map_or("every task".to_owned(), |id| format!("task {id}"));
    Some(with_titles(std::slice::from_ref(part)) + format!(", for {whose}"))
}
