//! Live traffic past each limit. `.ci/run` caps the memory of these tests.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use fieldtest_interop::definition::Component;
use fieldtest_interop::live::Live;
use fieldtest_interop::{MAX_BODY, Unread, Verdict};

use super::coap::{at, receive, socket};
use super::http::{answer, ask, read_until, scripted};
use super::{chain, recorded, when};
use crate::assert_has;

#[test]
#[ignore = "takes much memory"]
fn a_run_ends_when_it_has_recorded_its_limit() {
    const EXCHANGES: usize = 700;
    let (service, _) = scripted(1, |stream| {
        let reply = format!("HTTP/1.1 200 OK\r\nContent-Length: {MAX_BODY}\r\n\r\n{}", "x".repeat(MAX_BODY));
        (0..EXCHANGES).map(|_| answer(stream, "\r\n\r\n", &reply)).collect()
    });
    let model = chain(service, [when(&["status == 204"])]);
    let live = Live::open(model.architecture()).unwrap();
    let (mut stream, mut body) =
        (TcpStream::connect(live.proxy("app", "service").unwrap().address).unwrap(), vec![0; MAX_BODY]);
    for _ in 0..EXCHANGES {
        stream.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
        read_until(&mut stream, "\r\n\r\n");
        stream.read_exact(&mut body).unwrap();
    }
    let outcome = live.run(&model).unwrap();
    assert_eq!((outcome.verdict(), outcome.roles().count()), (Verdict::Inconclusive, 255));
}

#[test]
#[ignore = "takes much memory"]
fn a_request_with_too_many_headers_is_refused() {
    let (service, _) = scripted(0, |_| String::new());
    let request = format!("GET / HTTP/1.1\r\n{}\r\n", "a: b\r\n".repeat(257));
    let model = chain(service, [when(&["status == 204"])]);
    let live = Live::open(model.architecture()).unwrap();
    assert_has(ask(live.proxy("app", "service").unwrap().address, &request, "\n").1, "431");
    assert_has(live.run(&model).unwrap_err(), "too large");
}

#[test]
#[ignore = "takes much memory"]
fn the_largest_mqtt_packets_pass_unread() {
    let (listener, part) = (TcpListener::bind("127.0.0.1:0").unwrap(), vec![0; 2 << 20]);
    let broker = Component::at(format!("mqtt://{}", listener.local_addr().unwrap()));
    let draining = thread::spawn(move || std::io::copy(&mut listener.accept().unwrap().0, &mut std::io::sink()));
    let events = recorded(broker, |proxy| {
        let mut stream = TcpStream::connect(proxy).unwrap();
        stream.write_all(b"\x10\x0e\0\x04MQTT\x04\x02\0\x3c\0\x02id").unwrap();
        for _ in 0..10 {
            stream.write_all(b"\x30\x83\x80\x80\x7f\0\x01t").unwrap();
            (0..127).for_each(|_| stream.write_all(&part).unwrap());
        }
        drop(stream);
        assert!(draining.join().unwrap().unwrap() > 2_600_000_000);
    });
    assert_eq!(events.iter().filter(|event| event.unread == Some(Unread::TooLarge)).count(), 10);
}

#[test]
#[ignore = "takes much memory"]
fn coap_uploads_that_never_end_and_many_callers_leave_the_proxy_working() {
    let (callers, server) = (Vec::from_iter((0..300).map(|_| socket())), socket());
    let events = recorded(at(server.local_addr().unwrap()), |proxy| {
        let mut ids = (0..=u16::MAX).cycle();
        let mut send = |caller: usize, options: &[u8], payload: &[u8]| {
            let datagram = [b"\x50\x03", &ids.next().unwrap().to_be_bytes()[..], options, b"\xff", payload].concat();
            callers[caller].send_to(&datagram, proxy).unwrap();
            receive(&server);
        };
        // Each upload has a path of its own and 3.9 MB in blocks that all promise more.
        for (caller, upload, index) in (0..600).flat_map(|n| (0..64u16).map(move |index| (n / 200, n as u8, index))) {
            let [high, low] = ((index * 60) << 4 | 0b1110).to_be_bytes();
            send(caller, &[0xb1, upload, 0xd2, 3, high, low], &[0; 60 << 10]);
        }
        (0..300).for_each(|caller| send(caller, b"\xb1t", b"whole"));
    });
    assert_eq!(events.iter().filter(|event| *event.body == *b"whole").count(), 300);
}
