//! Draws the task graph as SVG. Each task is placed one column to the right of its rightmost
//! dependency.

use maud::{Markup, html};

use super::markup::{class, label, link};
use crate::run::RunState;
use crate::view::steps;
use crate::view::text::{Text, sanitize};
use crate::view::words::status_style;

const WIDTH: usize = 176;
const HEIGHT: usize = 44;
const COLUMN: usize = WIDTH + 36;
const ROW: usize = HEIGHT + 12;
/// How many characters of a title fit in a box.
const LABEL: usize = 21;

pub fn graph(state: &RunState, live: bool) -> Markup {
    let corners = corners(state);
    let width = corners
        .iter()
        .map(|corner| corner.x + COLUMN)
        .max()
        .unwrap_or(0);
    let height = corners
        .iter()
        .map(|corner| corner.y + ROW)
        .max()
        .unwrap_or(0);
    let edge = |from: usize, to: usize| {
        let left = corners[from].x + WIDTH;
        let right = corners[to].x;
        let start = corners[from].y + HEIGHT / 2;
        let end = corners[to].y + HEIGHT / 2;
        let bend = left.midpoint(right);
        format!("M{left} {start}C{bend} {start} {bend} {end} {right} {end}m-6 -4l6 4l-6 4")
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
                    rect x=(corner.x) y=(corner.y) width=(WIDTH) height=(HEIGHT) rx="6" {}
                    text.name x=(corner.x + 10) y=(corner.y + 18) { (Text::from(label(state, task)).cut(LABEL)) }
                    text x=(corner.x + 10) y=(corner.y + 35) { (style.sign) " " (style.name) }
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

fn corners(state: &RunState) -> Vec<BoxCorner> {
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
            y: 1 + heights[column] * ROW,
        };
        heights[column] += 1;
    }
    corners
}
