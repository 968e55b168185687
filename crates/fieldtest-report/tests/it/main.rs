//! Reports are read back with an XML parser, as a CI server or a browser would read them.

mod capped;
mod drawing;
mod figures;
mod graphs;
mod junit;
mod page;
