#[path = "../../../../fieldtest-mqtt/src/port.rs"]
mod port;

use std::net::{SocketAddr, UdpSocket};
use std::process::{Command, Stdio};
use std::thread;

use fieldtest_interop::Kind;
use fieldtest_interop::definition::{Component, Trigger};

use super::{Running, assert_blames, chain, output, recorded, run, step, wait_until_listening, when};
use crate::ms;
use crate::rules::assert_rules;

pub(super) fn socket() -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(ms(60_000))).unwrap();
    socket
}

pub(super) fn receive(socket: &UdpSocket) -> (Vec<u8>, SocketAddr) {
    let mut buffer = [0; 2048];
    let (length, peer) = socket.recv_from(&mut buffer).unwrap();
    (buffer[..length].to_vec(), peer)
}

pub(super) fn at(address: SocketAddr) -> Component {
    Component::at(format!("coap://{address}"))
}

#[test]
fn retransmissions_and_empty_acknowledgements_pass_but_are_no_messages() {
    let (client, server) = (socket(), socket());
    let events = recorded(at(server.local_addr().unwrap()), |proxy| {
        let mut upstream = proxy;
        for _ in 0..2 {
            client.send_to(b"\x41\x01\0\x01T\xb1t\x43a=1", proxy).unwrap();
            (_, upstream) = receive(&server);
        }
        let observed = [
            &b"\x60\0\0\x01"[..],
            b"\x41\x45\0\x09T\x61\x01\xff1",
            b"\x41\x45\0\x09T\x61\x01\xff1",
            b"\x51\x45\0\x0aT\x61\x02\xff2",
        ];
        for datagram in observed {
            server.send_to(datagram, upstream).unwrap();
            assert_eq!(receive(&client).0, datagram);
        }
    });
    let [request, first, second] = &events[..] else { panic!("{events:?}") };
    assert_rules(request, "+ method == \"GET\"\n+ path == \"/t\"\n+ query \"a\" == 1");
    assert_rules(first, "+ code == 2.05\n+ body == 1");
    assert_rules(second, "+ code == \"2.05\"\n+ header \"Observe\" == 2");
}

#[test]
fn a_trigger_acknowledges_a_separate_reply() {
    let server = socket();
    let model = chain(
        at(server.local_addr().unwrap()),
        [step().send(Trigger::request("service", "GET", "/t")), when(&["code == 2.05"])],
    );
    let acknowledged = thread::spawn(move || {
        let (request, client) = receive(&server);
        server.send_to(&[0x60, 0, request[2], request[3]], client).unwrap();
        server.send_to(&[b"\x44\x84\0\x09", &request[4..8]].concat(), client).unwrap();
        receive(&server).0
    });
    assert_blames(&run(&model, drop), "service");
    assert_eq!(acknowledged.join().unwrap(), b"\x60\0\0\x09");
}

#[test]
#[ignore = "needs libcoap's client and server"]
fn libcoap_talks_in_blocks_through_the_proxy_and_to_triggers() {
    let (address, _reservation) = port::reserve().unwrap();
    let mut server = Command::new("coap-server-notls");
    server.args(["-A", "127.0.0.1", "-d", "4", "-p", &address.port().to_string()]).stdout(Stdio::null());
    let _server = Running(server.spawn().unwrap());
    wait_until_listening(address);

    let body = serde_json::to_string(&Vec::from_iter(0..1000)).unwrap();
    let events = recorded(at(address), |proxy| {
        let client = |arguments: &[&str]| {
            output(
                Command::new("coap-client-notls")
                    .args(["-B", "60", "-b", "256"])
                    .args(arguments)
                    .arg(format!("coap://{proxy}/list")),
            )
        };
        client(&["-m", "put", "-t", "json", "-e", &body]);
        assert_eq!(client(&["-m", "get"]).trim_ascii(), body.as_bytes());
    });
    assert_eq!(
        Vec::from_iter(events.iter().map(|event| event.kind)),
        [Kind::Request, Kind::Reply, Kind::Request, Kind::Reply]
    );
    assert_rules(&events[0], "+ header \"Content-Format\" == 50\n+ jsonpath \"$\" count == 1000");
    assert_rules(&events[3], "+ code == 2.05\n+ jsonpath \"$[-1]\" == 999");

    let steps = [
        step()
            .send(Trigger::request("service", "PUT", "/copy").header("Content-Format", "application/json").body(body)),
        when(&["code == 2.01"]),
        step().send(Trigger::request("service", "GET", "/copy")),
        when(&["code == 2.05", "jsonpath \"$\" count == 1000"]),
        step().send(Trigger::request("service", "GET", "/time").header("Observe", "0")),
        when(&["code == 2.05", "header \"Observe\" exists"]),
        when(&["code == 2.05", "header \"Observe\" exists"]),
    ];
    run(&chain(at(address), steps), drop).assert_pass();
}
