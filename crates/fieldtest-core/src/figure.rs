//! Plots, tables and diagrams as plain data. `fieldtest-report` draws them.

use std::fmt;

use crate::Verdict;
use crate::text::printable;

/// Something to draw in a report.
#[derive(Debug, Clone, PartialEq)]
pub enum Figure {
    /// Rows of text.
    Table(Table),
    /// Values over time or over another value.
    Chart(Chart),
    /// Every pair of columns as a scatter plot.
    Pairs(Pairs),
    /// A correlation matrix.
    Matrix(Matrix),
    /// Stacked counts.
    Bars(Bars),
    /// A state machine or net.
    Graph(Graph),
    /// Messages between parties.
    Sequence(Sequence),
    /// Events and windows along a time axis.
    Timeline(Timeline),
}

macro_rules! into_figure {
    ($($kind:ident),*) => {$(
        impl From<$kind> for Figure {
            fn from(figure: $kind) -> Self {
                Self::$kind(figure)
            }
        }
    )*};
}
into_figure!(Table, Chart, Pairs, Matrix, Bars, Graph, Sequence, Timeline);

/// How a part of a figure stands out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tone {
    /// Not at all.
    #[default]
    Plain,
    /// Passed, allowed or covered.
    Good,
    /// Failed or forbidden.
    Bad,
    /// Inconclusive or suspect.
    Doubtful,
    /// Unrelated or not covered.
    Muted,
    /// The subject: the judged device, the current state.
    Focus,
}

impl From<Verdict> for Tone {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Good,
            Verdict::Inconclusive => Self::Doubtful,
            Verdict::Fail => Self::Bad,
        }
    }
}

/// Rows of text under a header.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Table {
    /// The caption.
    pub title: String,
    /// The columns' names.
    pub header: Vec<String>,
    /// The cells, a row at a time.
    pub rows: Vec<Vec<String>>,
}

/// The caption, then the rows in aligned columns.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = || std::iter::once(&self.header).chain(&self.rows);
        let width = |column| rows().filter_map(|row| row.get(column)).map(|cell: &String| cell.chars().count()).max();
        let widths: Vec<usize> = (0..).map_while(width).map(|width| width.min(60)).collect();
        f.write_str(&printable(&self.title))?;
        rows().try_for_each(|row| {
            let cells = row.iter().zip(&widths).map(|(cell, width)| format!("  {:<width$}", printable(cell)));
            write!(f, "\n{}", cells.collect::<String>().trim_end())
        })
    }
}

/// Lines over shaded bands.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Chart {
    /// The caption.
    pub title: String,
    /// The horizontal axis, with its unit.
    pub x_label: String,
    /// The vertical axis, with its unit.
    pub y_label: String,
    /// The lines.
    pub series: Vec<Series>,
    /// Horizontal bands, such as a healthy range or a target.
    pub bands: Vec<Span>,
}

/// One line of a [`Chart`].
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Series {
    /// Its name in the legend.
    pub name: String,
    /// Its points, as `(x, y)`. NaN breaks the line.
    pub points: Vec<(f64, f64)>,
    /// How it stands out.
    pub tone: Tone,
}

/// A named range along an axis. Either end may be infinite; equal ends make an instant or a level.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Span {
    /// What it is.
    pub label: String,
    /// The lower end.
    pub from: f64,
    /// The upper end.
    pub to: f64,
    /// How it stands out.
    pub tone: Tone,
}

/// Groups of rows, plotted for every pair of columns.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Pairs {
    /// The caption.
    pub title: String,
    /// The columns' names, with their units.
    pub columns: Vec<String>,
    /// The groups; later ones are drawn on top.
    pub groups: Vec<Group>,
}

/// Rows that share a colour in [`Pairs`].
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Group {
    /// Its name in the legend.
    pub name: String,
    /// The rows, or a sample of them, a value for each column.
    pub rows: Vec<Vec<f64>>,
    /// How it stands out. Plain groups each get their own colour.
    pub tone: Tone,
}

/// A square matrix of values from -1 to 1.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Matrix {
    /// The caption.
    pub title: String,
    /// The names of the rows, and so of the columns.
    pub labels: Vec<String>,
    /// The values, a row at a time. NaN is undefined.
    pub values: Vec<Vec<f64>>,
}

/// One stacked bar for each category.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Bars {
    /// The caption.
    pub title: String,
    /// The names of the parts of a bar.
    pub parts: Vec<String>,
    /// Each category's name, and its value for each part.
    pub bars: Vec<(String, Vec<f64>)>,
}

/// A directed graph, laid out when it is drawn.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Graph {
    /// The caption.
    pub title: String,
    /// The nodes.
    pub nodes: Vec<Node>,
    /// The edges.
    pub edges: Vec<Edge>,
}

/// A node of a [`Graph`].
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Node {
    /// Its text, which may have several lines.
    pub label: String,
    /// Whether runs start here.
    pub initial: bool,
    /// Whether it is drawn as a box, as a Petri net's transition is.
    pub boxed: bool,
    /// How it stands out.
    pub tone: Tone,
}

/// An edge of a [`Graph`].
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Edge {
    /// The index of its source node.
    pub from: usize,
    /// The index of its target node.
    pub to: usize,
    /// Its text, which may have several lines.
    pub label: String,
    /// How it stands out.
    pub tone: Tone,
}

/// A sequence diagram.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Sequence {
    /// The caption.
    pub title: String,
    /// The parties, from left to right.
    pub parties: Vec<String>,
    /// The messages in order, between indices into `parties`.
    pub messages: Vec<Edge>,
}

/// Lanes of events and windows.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Timeline {
    /// The caption.
    pub title: String,
    /// The unit of time.
    pub unit: String,
    /// Each lane's name, and what happened or was allowed in it.
    pub lanes: Vec<(String, Vec<Span>)>,
}
