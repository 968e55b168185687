//! The sun's path, and the light that it throws on the panel's four corners.

/// Degrees north.
const LATITUDE: f64 = 45.75;
/// The sun's declination in early May, in degrees.
const DECLINATION: f64 = 16.0;
/// Counts of difference between opposite sides for each degree of error.
const SENSITIVITY: f64 = 15.0;

/// A direction in the sky, in degrees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bearing {
    /// West of south.
    pub azimuth: f64,
    /// Above the horizon.
    pub elevation: f64,
}

impl Bearing {
    /// The sun at an hour of solar time, on a day in early May at 45.75° north.
    pub fn of_sun(hour: f64) -> Self {
        let (latitude, declination) = (LATITUDE.to_radians(), DECLINATION.to_radians());
        let angle = (15.0 * (hour - 12.0)).to_radians();
        let height = latitude.sin() * declination.sin() + latitude.cos() * declination.cos() * angle.cos();
        let southward = angle.cos() * latitude.sin() - declination.tan() * latitude.cos();
        Self { azimuth: angle.sin().atan2(southward).to_degrees(), elevation: height.asin().to_degrees() }
    }

    /// The panel after so many motor steps from where a reset parks it, facing south at 45°.
    pub fn of_panel(across: i64, up: i64) -> Self {
        Self { azimuth: 0.1 * across as f64, elevation: 45.0 + up as f64 }
    }

    /// The angle to another direction.
    pub fn angle_to(self, other: Self) -> f64 {
        let (own, theirs) = (self.elevation.to_radians(), other.elevation.to_radians());
        let apart = (self.azimuth - other.azimuth).to_radians();
        let cosine = own.sin() * theirs.sin() + own.cos() * theirs.cos() * apart.cos();
        cosine.clamp(-1.0, 1.0).acos().to_degrees()
    }
}

/// What the sensors read: left top, right top, left down, right down.
///
/// Screens at the corners shade the top when the sun is higher than the panel points, and the
/// left when it is further west.
pub fn light(sun: Bearing, panel: Bearing) -> [i32; 4] {
    let daylight = ((sun.elevation + 2.0) / 6.0).clamp(0.0, 1.0);
    let shade = |error: f64| (SENSITIVITY * error / 2.0).clamp(-180.0, 180.0);
    let (west, high) = (shade(sun.azimuth - panel.azimuth), shade(sun.elevation - panel.elevation));
    [-west - high, west - high, -west + high, west + high].map(|offset| (daylight * (640.0 + offset)).round() as i32)
}
