use fieldtest_mqtt::topic::{check_filter, check_level, check_name, matches};
use proptest::prelude::*;

#[test]
fn dollar_topics_and_shared_filters_follow_the_standard() {
    assert!(matches("$SYS/#", "$SYS/load") && !matches("#", "$SYS/load") && !matches("+/load", "$SYS/load"));
    assert!(matches("$share/group/a/+", "a/b") && matches("é/#", "é"));
    for filter in ["", "a/#/b", "a+", "$share/group", "$share//a", "a\0", "a\u{ffff}"] {
        assert!(check_filter(filter).is_err(), "{filter:?}");
    }
    assert!(check_name("a/+").is_err() && check_level("a/b").is_err() && check_level("a b").is_ok());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]
    #[test]
    fn matching_agrees_with_rumqttc(filter in "([ab+]?/){0,3}[ab+#]", topic in "([ab]?/){0,3}[ab]") {
        prop_assert!(check_filter(&filter).is_ok());
        prop_assert_eq!(matches(&filter, &topic), rumqttc::matches(&topic, &filter));
    }
}
