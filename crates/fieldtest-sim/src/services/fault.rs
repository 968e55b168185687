macro_rules! faults {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// One way for one service to misbehave. Its name starts with that service's.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Fault {
            $($(#[$doc])* $variant,)*
        }

        impl Fault {
            /// Every fault.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name on a command line.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

faults! {
    /// It answers an update with 500.
    BrokerRejectsUpdate "broker-rejects-update",
    /// It notifies with a temperature that is a string.
    BrokerQuotesNumber "broker-quotes-number",
    /// It notifies with `subscriptionID` for `subscriptionId`.
    BrokerChangesCase "broker-changes-case",
    /// It notifies under another subscription's id.
    BrokerMixesUpIds "broker-mixes-up-ids",
    /// It never notifies.
    BrokerSilent "broker-silent",
    /// It subscribes without its token.
    CepOmitsToken "cep-omits-token",
    /// It raises its event as JSON.
    CepSendsJson "cep-sends-json",
    /// It raises its event with PUT.
    CepUsesPut "cep-uses-put",
    /// It raises its event in an older namespace.
    CepOldNamespace "cep-old-namespace",
    /// It converts the temperature to Fahrenheit.
    CepFahrenheit "cep-fahrenheit",
    /// It raises its event late.
    CepSlow "cep-slow",
    /// It writes the frame's version in the wrong byte order.
    AdaptorLittleEndian "adaptor-little-endian",
    /// It commits before it appends.
    AdaptorCommitsFirst "adaptor-commits-first",
    /// It sends nothing on.
    AdaptorSilent "adaptor-silent",
    /// It writes the object before making its container.
    BigdataObjectFirst "bigdata-object-first",
    /// It writes `mediatype` for `mimetype`.
    BigdataRenamesField "bigdata-renames-field",
    /// It files the object under another path.
    BigdataWrongPath "bigdata-wrong-path",
    /// It deletes the object that it has just filed.
    BigdataDeletes "bigdata-deletes",
    /// It answers a creation with 200, not 201.
    StoreWrongStatus "store-wrong-status",
    /// It leaves out its version header.
    StoreOmitsVersion "store-omits-version",
    /// It labels its capabilities as plain JSON.
    StoreWrongType "store-wrong-type",
    /// It gives back only part of a value.
    StoreTruncates "store-truncates",
    /// It keeps an object that was deleted.
    StoreKeepsDeleted "store-keeps-deleted",
    /// It answers the creation of an object late.
    StoreSlow "store-slow",
    /// It accepts no connection.
    StoreDown "store-down",
}

impl Fault {
    /// The fault of this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|fault| fault.name() == name)
    }

    /// The service that has it.
    pub fn service(self) -> &'static str {
        self.name().split('-').next().unwrap_or_default()
    }
}
