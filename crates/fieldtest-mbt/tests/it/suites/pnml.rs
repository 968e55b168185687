//! PNML as tools write it.

use fieldtest_mbt::coverage::Cover;
use fieldtest_mbt::petri::Net;
use fieldtest_mbt::{Explorable, Format, Loader, Size, TestOptions, Verdict};
use serde_json::json;

use super::{assert_error, suite};

fn document(kind: &str, body: &str) -> String {
    format!(
        "<?xml version='1.0'?>\n<pnml xmlns='http://www.pnml.org/version-2009/grammar/pnml'>\n\
         <net id='n' type='http://www.pnml.org/version-2009/grammar/{kind}'><page id='top'>\n{body}</page></net></pnml>"
    )
}

fn read(body: &str) -> fieldtest_mbt::Result<Net> {
    Net::from_pnml(&document("ptnet", body))
}

const TWO_TOKENS: &str = "<place id='p'><initialMarking><graphics/><text> 2\n</text></initialMarking></place>";

#[test]
fn follows_nested_pages_and_references_and_skips_other_tools() {
    let net = read(&format!(
        "<arc id='a' source='near' target='t'><inscription><value>Default,2</value></inscription></arc>{TWO_TOKENS}
         <page id='inner'><referencePlace id='near' ref='p'/><transition id='t'/></page>
         <toolspecific tool='other'><place id='ghost'/></toolspecific>"
    ));
    let net = net.unwrap();
    assert_eq!(net.places().collect::<Vec<_>>(), ["p"]);
    assert_eq!(net.analyse().unwrap().size().unwrap(), Size { states: 2, transitions: 1 });
}

#[test]
fn reads_variables_guards_updates_and_steps() {
    let net = read(
        r#"<toolspecific tool='fieldtest' version='1'><variable name='x'>0.5</variable><reset>"off"</reset></toolspecific>
        <transition id='t'><toolspecific tool='fieldtest' version='1'>
          <guard>x &lt; 1</guard><update>x *= 3</update><requirement>R1</requirement><step>{"set": "{{x}}"}</step>
        </toolspecific></transition>"#,
    );
    let json = serde_json::to_value(suite(&net.unwrap(), Cover::Requirements)).unwrap();
    assert_eq!((&json["setup"], &json["cases"][0]["steps"]), (&json!(["off"]), &json!([{ "set": 1.5 }])));
}

#[test]
fn refuses_what_it_cannot_honour_with_the_line() {
    assert_error(Net::from_pnml(&document("symmetricnet", "")), "line 3: this is a coloured net (`symmetricnet`)");
    let arc = |inside: &str| format!("<place id='p'/><transition id='t'/>\n<arc source='p' target='t'>{inside}</arc>");
    for (body, expected) in [
        (arc("<hlinscription/>"), "line 5: this is a coloured net"),
        (arc("<inscription><inhibitor/></inscription>"), "line 5: this is a coloured net (`inhibitor`)"),
        ("<place id='p'><initialMarking><multiset/></initialMarking></place>".into(), "(`multiset`)"),
        (arc("<type value='reset'/>"), "line 5: an arc of type `reset`"),
        (arc("<inscription><text>0</text></inscription>"), "the `inscription` is `0`"),
        ("<place id='p'/><place id='p'/>".into(), "the id `p` is used twice"),
        ("<place id='p'/><arc source='p' target='p'/>".into(), "joins two places"),
        ("<place id='pump'/><arc source='pumps' target='t'/>".into(), "the closest is `pump`"),
        ("<referencePlace id='r' ref='r'/><arc source='r' target='r'/>".into(), "in a circle"),
        ("<transition id='t' guard='x&gt;1'/>".into(), "the `guard` of this transition"),
        ("<page id='/>'>".repeat(50_000), "line 4: the file is nested more than 128 elements deep"),
        ("<place id='p'>".into(), "line 4: the file is not well-formed XML"),
    ] {
        assert_error(read(&body), expected);
    }
}

#[test]
fn a_system_that_cannot_fire_a_transition_fails() {
    let model = |weight: u32| {
        let arc = format!("<arc source='p' target='t'><inscription><text>{weight}</text></inscription></arc>");
        Loader::new()
            .parse(&document("ptnet", &format!("{TWO_TOKENS}<transition id='t'/>{arc}")), Format::Pnml)
            .unwrap()
    };
    let verdict = |weight| model(1).test_model(&model(weight), &TestOptions::default()).unwrap().verdict();
    assert_eq!((verdict(1), verdict(2)), (Verdict::Pass, Verdict::Fail));
}

#[test]
fn priorities_are_refused_only_where_they_differ() {
    let ranked =
        |id: &str, rank: u8| format!("<transition id='{id}'><priority><value>{rank}</value></priority></transition>\n");
    assert_eq!(read(&(ranked("t", 1) + &ranked("u", 1))).unwrap().analyse().unwrap().size().unwrap().transitions, 2);
    assert_error(read(&(ranked("t", 1) + &ranked("u", 2))), "line 5: transitions that differ in `priority`");
}

#[test]
fn a_capacity_bounds_what_a_firing_leaves() {
    let tank = |capacity: u32, poured: u32| {
        read(&format!(
            "<place id='p' initialMarking='2'><capacity><value>{capacity}</value></capacity></place>
             <transition id='pour'/><arc source='pour' target='p' inscription='{poured}'/>
             <transition id='stir'/><arc source='p' target='stir'/><arc source='stir' target='p'/>"
        ))
    };
    for (capacity, poured, states, transitions) in [(5, 1, 4, 7), (5, 2, 2, 3), (2, 1, 1, 1), (2, 7, 1, 1)] {
        let (net, size) = (tank(capacity, poured).unwrap(), Size { states, transitions });
        assert_eq!((net.analyse().unwrap().size().unwrap(), net.state_space().explore().unwrap()), (size, size));
        assert_eq!(net.arc_count(), 3);
    }
    assert_eq!(tank(0, 1).unwrap().analyse().unwrap().unbounded_places, ["p"]);
    assert_error(tank(1, 1), "line 4: `p` starts with 2 tokens, over its capacity of 1");
}

#[test]
fn a_transition_that_prom_marks_invisible_is_no_step() {
    let net = read("<transition id='t'><toolspecific tool='ProM' activity='$invisible$'/></transition>");
    assert_eq!(super::counts(&suite(&net.unwrap(), Cover::Edges)), [1, 0, 1, 1]);
}

#[test]
fn older_spellings_of_a_marking_keep_their_tokens() {
    for marking in
        ["<marking><value>4</value></marking>", "<initialMarking><token><value>4</value></token></initialMarking>"]
    {
        let net = format!(
            "<pnml><net><place id='p'>{marking}</place><transition id='t'/><arc id='a' source='p' target='t'/></net></pnml>"
        );
        assert_eq!(Net::from_pnml(&net).unwrap().analyse().unwrap().size().unwrap().states, 5);
    }
}
