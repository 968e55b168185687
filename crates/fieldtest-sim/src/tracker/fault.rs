//! The bugs that a tracker's firmware can be given.

macro_rules! faults {
    ($($class:literal { $($variant:ident $name:literal $about:literal,)+ })+) => {
        /// One bug in the tracker's firmware.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Fault {
            $($(#[doc = $about] $variant,)+)+
        }

        impl Fault {
            /// Every fault, class by class.
            pub const ALL: &[Self] = &[$($(Self::$variant,)+)+];

            /// Its name on a command line.
            pub fn name(self) -> &'static str {
                match self { $($(Self::$variant => $name,)+)+ }
            }

            /// What goes wrong, in a sentence.
            pub fn about(self) -> &'static str {
                match self { $($(Self::$variant => $about,)+)+ }
            }

            /// `control flow`, `communication`, `calculation` or `error handling`.
            pub fn class(self) -> &'static str {
                match self { $($(Self::$variant => $class,)+)+ }
            }
        }
    };
}

faults! {
    "control flow" {
        PinNumberCompared "pin-number-compared" "A switch's pin number is compared in place of its level, so the panel never tilts.",
        UpperSwitchIgnored "upper-switch-ignored" "The panel tilts on past its upper limit switch.",
        LowerSwitchIgnored "lower-switch-ignored" "The panel tilts on past its lower limit switch.",
        DeadBandInclusive "dead-band-inclusive" "A difference of exactly 50 turns the panel.",
        NightExclusive "night-exclusive" "An average of exactly 8 is not night.",
        NightWithoutSwitch "night-without-switch" "The night return runs with neither switch closed.",
        OneAxisAtATime "one-axis-at-a-time" "The panel does not turn while it tilts.",
    }
    "communication" {
        FieldsFromIndexOne "fields-from-index-one" "Fields are read from index 1, so each sensor gets its neighbour's value.",
        ReplyCutShort "reply-cut-short" "The reply loses its last two characters.",
        FiveDigitOverflow "five-digit-overflow" "A field's fifth digit overflows into the next field.",
        BottomFieldsSwapped "bottom-fields-swapped" "The two bottom sensors' fields are swapped.",
        SmallReceiveBuffer "small-receive-buffer" "The longest valid frame loses its last digit.",
        ReplyRepeated "reply-repeated" "Each refusal is published twice.",
        SignDropped "sign-dropped" "Steps down are reported without their sign.",
    }
    "calculation" {
        AveragesRounded "averages-rounded" "Averages are rounded up, not truncated.",
        HalvedBeforeAdding "halved-before-adding" "Each value is halved before the two are added.",
        DifferenceInAByte "difference-in-a-byte" "Differences are kept in a signed byte.",
        NightAverageOfThree "night-average-of-three" "The sum of four sensors is divided by three.",
        AcrossReversed "across-reversed" "The panel turns away from the light.",
        TiltStepOfFour "tilt-step-of-four" "The panel tilts by 4 steps, not 5.",
        NightReturnShort "night-return-short" "The night return is 27 steps, not 72.",
    }
    "error handling" {
        Accepts1024 "accepts-1024" "A value of 1024 is accepted.",
        AcceptsNegative "accepts-negative" "Negative values are accepted.",
        TextReadAsZero "text-read-as-zero" "A field that is not a number is read as 0.",
        ShortFrameAccepted "short-frame-accepted" "Missing fields are read as 0.",
        ExtraFieldsIgnored "extra-fields-ignored" "Fields after the fourth are ignored.",
        RefusedFrameStored "refused-frame-stored" "The fields before a bad one are stored although the frame is refused.",
        HangsOnEmptyField "hangs-on-empty-field" "An empty field hangs the firmware until it is reset.",
        ValuesNotCleared "values-not-cleared" "The sensor values start as whatever the memory held.",
    }
}

impl std::str::FromStr for Fault {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL.iter().copied().find(|fault| fault.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|fault| fault.name()).collect();
            format!("no fault is called `{name}`; choose from {}", names.join(", "))
        })
    }
}
