//! The timed model of a gMAC node: a reconstruction, from published descriptions, of Chess's protocol.

use fieldtest_mbt::timed::{Interface, Network, Specification};

/// The node's MAC layer between its upper and lower testers.
pub fn model() -> fieldtest_mbt::Result<Specification> {
    let network = Network::from_uppaal("gmac.xta", include_str!("../models/gmac.xta"))?;
    Specification::new(&network, &Interface::from_trn("gmac.trn", include_str!("../models/gmac.trn"))?)
}
