//! Opening a model of any format.

use std::path::Path;

use fieldtest_core::text::{MAX_FILE_BYTES, suggest};
use fieldtest_core::xml;
use wildmatch::WildMatchPattern;

use super::{AnyModel, TimedModel, aut, dot};
use crate::coverage::Dialogue;
use crate::graphwalker::GraphWalker;
use crate::petri::Net;
use crate::requirements::Requirements;
use crate::space::IndexSet;
use crate::timed::{Interface, Network};
use crate::{Action, Error, Label, Located, Result};

/// A kind of model file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Aldebaran: a labelled transition system.
    Aut,
    /// Graphviz: a labelled transition system or a Mealy machine.
    Dot,
    /// UPPAAL's XML or text: a network of timed automata.
    Uppaal,
    /// PNML: a Petri net.
    Pnml,
    /// GraphWalker's JSON.
    GraphWalker,
    /// Requirements in TOML, which merge into a Petri net.
    Requirements,
}

/// Each format's extensions, and what only its text holds. The first that fits is taken.
const FORMATS: &[(Format, &[&str], &[&str])] = &[
    (Format::Aut, &["aut"], &["des (", "des("]),
    (Format::Dot, &["dot", "gv"], &["digraph"]),
    (Format::Uppaal, &["xml", "ta", "xta"], &["<nta", "\nprocess "]),
    (Format::Pnml, &["pnml"], &["<pnml"]),
    (Format::GraphWalker, &["json"], &["\"models\""]),
    (Format::Requirements, &["toml"], &["[[requirement"]),
];

impl Format {
    /// The format that a file's extension names.
    pub fn of_path(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        FORMATS
            .iter()
            .find(|(_, known, _)| known.iter().any(|known| extension.eq_ignore_ascii_case(known)))
            .map(|entry| entry.0)
    }

    /// The format that the beginning of a text shows.
    pub fn of_text(text: &str) -> Option<Self> {
        let beginning = &text[..text.floor_char_boundary(4096)];
        FORMATS.iter().find(|(_, _, signs)| signs.iter().any(|sign| beginning.contains(sign))).map(|entry| entry.0)
    }
}

/// Only `*` is special, since labels hold question marks.
type Pattern = WildMatchPattern<'*', '\0'>;

/// Opens model files, with the options that some of them need.
///
/// ```
/// use fieldtest_mbt::{Format, Loader};
///
/// let text = "des (0, 3, 3)\n(0, \"get(1)\", 1)\n(1, \"store\", 2)\n(2, \"put(1)\", 0)";
/// let buffer = Loader::new().inputs(["get(*)"]).outputs(["put"]).parse(text, Format::Aut)?;
/// assert_eq!(buffer.info()?.states, 3);
/// # Ok::<(), fieldtest_mbt::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Loader {
    inputs: Vec<Pattern>,
    outputs: Vec<Pattern>,
    silence: Vec<String>,
    interface: Option<Interface>,
}

fn patterns(texts: impl IntoIterator<Item: AsRef<str>>) -> Vec<Pattern> {
    texts.into_iter().map(|text| Pattern::new(text.as_ref())).collect()
}

impl Loader {
    /// A loader that takes each file as it is.
    pub fn new() -> Self {
        Self::default()
    }

    /// Says which unmarked labels are inputs, by their names or by patterns with `*`.
    /// Once inputs or outputs are given, the unmarked labels that are neither are internal.
    pub fn inputs(self, inputs: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self { inputs: patterns(inputs), ..self }
    }

    /// Says which unmarked labels are outputs, in the same way.
    pub fn outputs(self, outputs: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self { outputs: patterns(outputs), ..self }
    }

    /// Says which outputs of a Mealy machine stand for silence, such as `TIMEOUT`.
    pub fn silence(self, outputs: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { silence: outputs.into_iter().map(Into::into).collect(), ..self }
    }

    /// Gives a timed model its interface, in place of the `.trn` file beside it.
    pub fn interface(self, interface: Interface) -> Self {
        Self { interface: Some(interface), ..self }
    }

    /// Opens a file in the format that its extension names or, failing that, its text shows.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<AnyModel> {
        let path = path.as_ref();
        let text = xml::read(path, MAX_FILE_BYTES)?;
        // Editors also save PNML as .xml.
        let shown = Format::of_text(&text);
        let Some(format) = shown.filter(|&format| format == Format::Pnml).or(Format::of_path(path)).or(shown) else {
            let known = crate::action::join(FORMATS.iter().flat_map(|entry| entry.1), ", .");
            return Err(Located::new(format_args!("this is not a model in a known format: .{known}"))
                .in_file(path)
                .into());
        };
        self.read(&text, format, Some(path)).map_err(|error| match error {
            Error::File(located) => located.in_file(path).into(),
            Error::Model(message) => Located::new(message).in_file(path).into(),
            other => other,
        })
    }

    /// Reads a model from text.
    pub fn parse(&self, text: &str, format: Format) -> Result<AnyModel> {
        self.read(text, format, None)
    }

    fn read(&self, text: &str, format: Format, path: Option<&Path>) -> Result<AnyModel> {
        let unix_lines = (!text.contains('\n')).then(|| text.replace('\r', "\n"));
        let text = unix_lines.as_deref().unwrap_or(text);
        let mut model = match format {
            Format::Aut => AnyModel::Lts(aut::parse(text)?),
            Format::Dot => dot::parse(text, &self.silence)?,
            Format::Uppaal => {
                let network = Network::from_uppaal(&path.unwrap_or("model".as_ref()).display().to_string(), text)?;
                AnyModel::Timed(TimedModel { network, interface: self.interface.clone() })
            }
            Format::Pnml => self.net(Net::parse_pnml(text, path)?)?,
            Format::GraphWalker => AnyModel::GraphWalker(Box::new(Dialogue::new(GraphWalker::parse(text, path)?))),
            Format::Requirements => self.net(Requirements::parse(text, path)?.net()?.clone())?,
        };
        let file = path.map(|path| path.display().to_string());
        match &mut model {
            AnyModel::Lts(lts) => lts.origin.file = file,
            AnyModel::Mealy(machine) => machine.origin.file = file,
            AnyModel::NondeterministicMealy(machine) => machine.origin.file = file,
            _ => {}
        }
        match model {
            AnyModel::Lts(lts) if self.has_patterns() => {
                self.check_patterns(lts.graph().edge_weights())?;
                Ok(AnyModel::Lts(lts.map_labels(|label| self.mark(label))))
            }
            model => Ok(model),
        }
    }

    fn has_patterns(&self) -> bool {
        !(self.inputs.is_empty() && self.outputs.is_empty())
    }

    fn net(&self, mut net: Net) -> Result<AnyModel> {
        if self.has_patterns() {
            self.check_patterns(net.firings.iter().map(|firing| &firing.label))?;
            net = net.map_labels(|label| self.mark(label));
        }
        Ok(AnyModel::Net(Box::new(Dialogue::new(net))))
    }

    /// A misspelt pattern would hide steps, and anything silent conforms to that. One model of a pair may lack a label,
    /// so a pattern that matches none is refused only if no other of its kind does, or if it is near a hidden one.
    fn check_patterns<'a>(&self, labels: impl Iterator<Item = &'a Label>) -> Result<()> {
        let labels = Vec::from_iter(labels);
        let actions: IndexSet<_> = labels.iter().copied().filter_map(Label::action).collect();
        let is_hidden = |label: &&Label| matches!((label, self.mark(label)), (Label::Unmarked(_), Label::Internal));
        let hidden: IndexSet<_> = labels.into_iter().filter(is_hidden).filter_map(Label::action).map(gate).collect();
        for patterns in [&self.inputs, &self.outputs] {
            let unused = Vec::from_iter(patterns.iter().filter(|own| !actions.iter().any(|action| names(own, action))));
            for (pattern, example) in unused.iter().filter_map(|pattern| Some((pattern.to_string(), hidden.first()?))) {
                let stem = pattern.trim_end_matches(['*', '(', ')']);
                let near = suggest(stem, hidden.iter().filter(|gate| gate.len().abs_diff(stem.len()) <= 1));
                if !near.is_empty() || unused.len() == patterns.len() {
                    let hint = if near.is_empty() { format!(", such as `{example}`") } else { near };
                    return Err(Error::Model(format!("the pattern `{pattern}` matches none of the labels{hint}")));
                }
            }
        }
        Ok(())
    }

    fn mark(&self, label: &Label) -> Label {
        let Label::Unmarked(action) = label else { return label.clone() };
        let matches = |patterns: &[Pattern]| patterns.iter().any(|pattern| names(pattern, action));
        if matches(&self.inputs) {
            Label::Input(action.clone())
        } else if matches(&self.outputs) {
            Label::Output(action.clone())
        } else {
            Label::Internal
        }
    }
}

/// An action without its data, as mCRL2 writes that in `get(1)` and CADP in `GET !1`.
fn gate(action: &Action) -> &str {
    action.name().split_once(" !").map_or(action.name(), |(gate, _)| gate)
}

fn names(pattern: &Pattern, action: &Action) -> bool {
    pattern.matches(action.as_str()) || pattern.matches(gate(action))
}
