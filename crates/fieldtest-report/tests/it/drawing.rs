//! Reads the geometry of a drawn figure.

use fieldtest_report::{Figure, svg};

#[derive(Debug)]
pub(crate) struct Area {
    pub text: String,
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Area {
    fn overlaps(&self, other: &Self) -> bool {
        self.left < other.right && other.left < self.right && self.top < other.bottom && other.top < self.bottom
    }

    fn holds(&self, other: &Self) -> bool {
        self.left <= other.left && other.right <= self.right && self.top <= other.top && other.bottom <= self.bottom
    }
}

pub(crate) struct Drawing {
    pub source: String,
    pub frame: Area,
    pub texts: Vec<Area>,
    pub nodes: Vec<Area>,
}

fn numbers(text: &str) -> Vec<f64> {
    text.split([' ', '(', ')']).filter_map(|word| word.parse().ok()).collect()
}

impl Drawing {
    pub(crate) fn of(figure: impl Into<Figure>) -> Self {
        let source = svg(&figure.into());
        let document = roxmltree::Document::parse(&source).unwrap();
        let area = |left, top, width: f64, height: f64| Area {
            text: String::new(),
            left,
            top,
            right: left + width,
            bottom: top + height,
        };
        let view = numbers(document.root_element().attribute("viewBox").unwrap());
        let (mut texts, mut nodes) = (Vec::new(), Vec::new());
        for element in document.descendants() {
            let value = |name| element.attribute(name).unwrap().parse::<f64>().unwrap();
            let path = element.attribute("d").unwrap_or("");
            assert!(!path.contains("NaN") && !path.contains("inf"), "{path}");
            if element.has_tag_name("rect") {
                nodes.push(area(value("x"), value("y"), value("width"), value("height")));
            } else if element.has_tag_name("text") {
                let text = element.text().unwrap_or("").to_owned();
                // DejaVu Sans Mono at 12 px; an ideograph is a full em.
                let width: f64 = text.chars().map(|c| if c >= '\u{3000}' { 12.0 } else { 7.23 }).sum();
                let share = match element.attribute("text-anchor") {
                    Some("middle") => 0.5,
                    Some("end") => 1.0,
                    _ => 0.0,
                };
                let (left, top) = (value("x") - share * width, value("y") - 11.0);
                let place = match element.parent().unwrap().attribute("transform").map(numbers) {
                    Some(origin) => area(origin[0] + top, origin[1] + left, 14.0, width),
                    None => area(left, top, width, 14.0),
                };
                texts.extend((!text.is_empty()).then_some(Area { text, ..place }));
            }
        }
        Self { frame: area(view[0], view[1], view[2], view[3]), texts, nodes, source }
    }

    #[track_caller]
    pub(crate) fn text(&self, text: &str) -> &Area {
        self.texts.iter().find(|area| area.text == text).unwrap_or_else(|| panic!("no `{text}` in {:?}", self.texts))
    }

    /// Every label is inside the picture, clear of the others, and wholly inside or outside each node.
    #[track_caller]
    pub(crate) fn assert_legible(&self) {
        for areas in [&self.texts, &self.nodes] {
            for (index, area) in areas.iter().enumerate() {
                assert!(self.frame.holds(area), "{area:?} is outside {:?}", self.frame);
                let other = areas[..index].iter().find(|other| other.overlaps(area));
                assert!(other.is_none(), "{area:?} overlaps {other:?}");
            }
        }
        for text in &self.texts {
            let node = self.nodes.iter().find(|node| node.overlaps(text) && !node.holds(text));
            assert!(node.is_none(), "{text:?} lies across {node:?}");
        }
    }
}
