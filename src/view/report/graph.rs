//! The task graph: each task stands one column to the right of the last that it waits for.

use maud::{Markup, html};

use super::{class, label, link};
use crate::run::RunState;
use crate::view::text::{Text, clean};
use crate::view::words::look;

const WIDTH: usize = 176;
const HEIGHT: usize = 44;
const COLUMN: usize = WIDTH + 36;
const ROW: usize = HEIGHT + 12;
/// How many characters of a title fit in a box.
const LABEL: usize = 21;

pub fn graph(state: &RunState, live: bool) -> Markup {
    let corners = corners(state);
    let (width, height) = corners.iter().fold((0, 0), |size, (x, y)| (size.0.max(x + COLUMN), size.1.max(y + ROW)));
    let edge = |from: usize, to: usize| {
        let left = corners[from].0 + WIDTH;
        let right = corners[to].0;
        let start = corners[from].1 + HEIGHT / 2;
        let end = corners[to].1 + HEIGHT / 2;
        let bend = left.midpoint(right);
        format!("M{left} {start}C{bend} {start} {bend} {end} {right} {end}m-6 -4l6 4l-6 4")
    };
    html! {
        div.graph { svg width=(width) height=(height) role="img" aria-label="Which task waits for which" {
            @for (task, card) in state.task_specs().iter().enumerate() { @for need in &card.needs {
                @if let Some(from) = state.index_of(&need.task) {
                    path d=(edge(from, task)) { title { (clean(&need.why)) } }
                }
            } }
            @for (task, (x, y)) in corners.iter().enumerate() {
                @let (sign, status, tone) = look(state.task_status(task, live));
                a href=(link(task)) class=(class(tone)) {
                    title { (label(state, task)) }
                    rect x=(x) y=(y) width=(WIDTH) height=(HEIGHT) rx="6" {}
                    text.name x=(x + 10) y=(y + 18) { (Text::from(label(state, task)).cut(LABEL)) }
                    text x=(x + 10) y=(y + 35) { (sign) " " (status) }
                }
            }
        } }
    }
}

/// The top left corner of each task's box.
fn corners(state: &RunState) -> Vec<(usize, usize)> {
    let mut corners = vec![(0, 0); state.tasks.len()];
    let mut columns = vec![0; state.tasks.len()];
    let mut heights = vec![0; state.tasks.len()];
    for task in state.in_order() {
        let needs = state.task_spec(task).needs.iter().filter_map(|need| state.index_of(&need.task));
        let column = needs.map(|need| columns[need] + 1).max().unwrap_or(0);
        columns[task] = column;
        corners[task] = (1 + column * COLUMN, 1 + heights[column] * ROW);
        heights[column] += 1;
    }
    corners
}
