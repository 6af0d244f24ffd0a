//! Draws the task graph as SVG. Each task is placed one column to the right of its rightmost
//! dependency.

use maud::{Markup, html};

use super::markup::{class, label, link};
use crate::run::RunState;
use crate::view::steps;
use crate::view::text::sanitize;
use crate::view::words::status_style;

const WIDTH: usize = 176;
const COLUMN: usize = WIDTH + 36;
const LINE: usize = 17;
/// The space between two rows, through which an edge passes the columns that it skips.
const GUTTER: usize = 14;
/// How many characters of a title fit on a line of a box.
const LABEL: usize = 21;

pub fn graph(state: &RunState, live: bool) -> Markup {
    let wrapped = |task| {
        Vec::from_iter(
            textwrap::wrap(&label(state, task), LABEL)
                .into_iter()
                .map(String::from),
        )
    };
    let titles: Vec<_> = (0..state.tasks.len()).map(wrapped).collect();
    let box_height = LINE * (titles.iter().map(Vec::len).max().unwrap_or(1) + 1) + 10;
    let row = box_height + GUTTER;
    let corners = corners(state, row);
    let width = corners
        .iter()
        .map(|corner| corner.x + COLUMN)
        .max()
        .unwrap_or(0);
    let height = corners
        .iter()
        .map(|corner| corner.y + row)
        .max()
        .unwrap_or(0);
    let edge = |from: usize, to: usize| {
        let left = corners[from].x + WIDTH;
        let right = corners[to].x;
        let start = corners[from].y + box_height / 2;
        let end = corners[to].y + box_height / 2;
        let curve = |x: usize, y: usize, to_x: usize, to_y: usize| {
            let bend = x.midpoint(to_x);
            format!("C{bend} {y} {bend} {to_y} {to_x} {to_y}")
        };
        let gap = COLUMN - WIDTH;
        let path = if right > left + gap {
            let gutter = corners[from].y + box_height + GUTTER / 2;
            let down = curve(left, start, left + gap, gutter);
            format!(
                "{down}H{}{}",
                right - gap,
                curve(right - gap, gutter, right, end)
            )
        } else {
            curve(left, start, right, end)
        };
        format!("M{left} {start}{path}m-6 -4l6 4l-6 4")
    };
    html! {
        div.graph { svg width=(width) height=(height) role="img" aria-label="Which task waits for which" {
            @for (task, spec) in state.task_specs().iter().enumerate() { @for need in &spec.needs {
                @if let Some(from) = state.index_of(&need.task) {
                    path d=(edge(from, task)) { title { (sanitize(&need.why)) } }
                }
            } }
            @for (task, corner) in corners.iter().enumerate() {
                @let style = status_style(state.task_status(task, live));
                a href=(link(task)) class=(class(style.tone)) {
                    title { (label(state, task)) }
                    rect x=(corner.x) y=(corner.y) width=(WIDTH) height=(box_height) rx="6" {}
                    @for (at, line) in titles[task].iter().enumerate() {
                        text.name x=(corner.x + 10) y=(corner.y + LINE * (at + 1)) { (line) }
                    }
                    text x=(corner.x + 10) y=(corner.y + box_height - 9) { (style.sign) " " (style.name) }
                }
            }
        } }
    }
}

/// The top left corner of a task's box.
#[derive(Clone, Default)]
struct BoxCorner {
    x: usize,
    y: usize,
}

fn corners(state: &RunState, row: usize) -> Vec<BoxCorner> {
    let mut corners = vec![BoxCorner::default(); state.tasks.len()];
    let mut heights = vec![0; state.tasks.len()];
    for task in state.in_order() {
        let needs = steps::dependencies(state, task);
        let column = needs
            .map(|need| corners[need].x / COLUMN + 1)
            .max()
            .unwrap_or(0);

        corners[task] = BoxCorner {
            x: 1 + column * COLUMN,
            y: 1 + heights[column] * row,
        };
        heights[column] += 1;
    }
    corners
}
