//! Follows the panel's position from the steps that a tracker reports, and takes it through a day.

use anyhow::Context;
use fieldtest_core::figure::{Chart, Series, Tone};
use fieldtest_mbt::inject::{Failure, Frame, Session};
use fieldtest_sim::tracker::{Bearing, light};
use serde::Serialize;

use crate::link::Link;
use crate::spec::Answer;

/// Enough frames to turn from south to where the sun rises.
const FRAMES_TO_SETTLE: usize = 80;

/// A tracker under injection.
pub(crate) struct Panel {
    pub session: Session<'static, Link>,
    /// The steps across and up since the last reset.
    pub steps: (i64, i64),
    /// The first failure of the session.
    pub failure: Option<Failure>,
}

/// Where the sun and the panel point at one time: azimuth and elevation, in degrees.
#[derive(Serialize)]
pub(crate) struct Moment {
    hour: f64,
    sun: [f64; 2],
    panel: [f64; 2],
    /// The angle between them, while the sun is up.
    pub error: Option<f64>,
}

impl Panel {
    pub(crate) async fn open(link: Link) -> anyhow::Result<Self> {
        let mut panel = Self { session: link.injection().session(link)?, steps: (0, 0), failure: None };
        panel.reset().await?;
        Ok(panel)
    }

    pub(crate) async fn reset(&mut self) -> anyhow::Result<()> {
        let failure = self.session.reset().await?;
        (self.failure, self.steps) = (self.failure.take().or(failure), (0, 0));
        Ok(())
    }

    pub(crate) fn bearing(&self) -> Bearing {
        Bearing::of_panel(self.steps.0, self.steps.1)
    }

    pub(crate) fn last_answer(&self) -> Option<Answer> {
        Answer::parse(self.session.exchanges().last()?.answer.as_ref()?)
    }

    /// Returns the answer, if a whole one came.
    pub(crate) async fn inject(&mut self, frame: Frame) -> anyhow::Result<Option<Answer>> {
        anyhow::ensure!(!frame.text().starts_with("reset."), "`{frame}` is a reset, not a frame");
        let before = self.session.injections();
        let failure = self.session.inject(frame).await?;
        self.failure = self.failure.take().or(failure);
        let answer = self.last_answer().filter(|_| self.session.injections() > before);
        if let Some(answer) = answer {
            self.steps = (self.steps.0 + i64::from(answer.across), self.steps.1 + i64::from(answer.up));
        }
        Ok(answer)
    }

    /// Every five minutes from 4:00 to 20:00, injects the light that the panel would see, until it stops moving.
    pub(crate) async fn follow_the_sun(&mut self) -> anyhow::Result<Vec<Moment>> {
        self.reset().await?;
        let mut day = Vec::new();
        for hour in (4 * 12..=20 * 12).map(|fifth| f64::from(fifth) / 12.0) {
            let sun = Bearing::of_sun(hour);
            for _ in 0..FRAMES_TO_SETTLE {
                let frame = self.session.inputs().frame(light(sun, self.bearing()));
                match self.inject(frame).await? {
                    None if self.failure.is_some() => return Ok(day),
                    answer => {
                        let answer =
                            answer.context("the board does not report its steps, so its panel cannot be followed")?;
                        if (answer.across, answer.up) == (0, 0) {
                            break;
                        }
                    }
                }
            }
            let (panel, angles) = (self.bearing(), |bearing: Bearing| [bearing.azimuth, bearing.elevation]);
            let error = (sun.elevation > 0.0).then(|| sun.angle_to(panel));
            day.push(Moment { hour, sun: angles(sun), panel: angles(panel), error });
        }
        Ok(day)
    }
}

pub(crate) fn error_chart(day: &[Moment]) -> Chart {
    let points = day.iter().map(|moment| (moment.hour, moment.error.unwrap_or(f64::NAN))).collect();
    Chart {
        title: "Pointing error over a day".into(),
        x_label: "solar time (h)".into(),
        y_label: "angle between panel and sun (°)".into(),
        series: vec![Series { name: String::new(), points, tone: Tone::Plain }],
        bands: Vec::new(),
    }
}

/// The mean and the greatest pointing error, in words.
pub(crate) fn summary(day: &[Moment]) -> String {
    let errors: Vec<f64> = day.iter().filter_map(|moment| moment.error).collect();
    match errors.iter().copied().reduce(f64::max) {
        Some(worst) => format!(
            "pointing error: mean {:.1}°, at most {worst:.1}°",
            errors.iter().sum::<f64>() / errors.len() as f64
        ),
        None => "the run ended before sunrise".into(),
    }
}
