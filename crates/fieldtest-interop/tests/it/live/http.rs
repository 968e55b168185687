use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::thread::{self, JoinHandle};

use fieldtest_interop::definition::{Component, Trigger};
use fieldtest_interop::live::Live;
use fieldtest_interop::{Fault, MAX_BODY, Verdict};

use super::{Running, assert_blames, chain, output, recorded, run, step, when};
use crate::rules::assert_rules;
use crate::{assert_has, ms};

pub(super) fn read_until(stream: &mut TcpStream, end: &str) -> String {
    stream.set_read_timeout(Some(ms(60_000))).unwrap();
    let (mut text, mut byte) = (Vec::new(), [0]);
    while !text.ends_with(end.as_bytes()) && stream.read(&mut byte).unwrap() == 1 {
        text.push(byte[0]);
    }
    String::from_utf8_lossy(&text).into_owned()
}

/// A server that plays `script` on each of its first connections, and gives back what those returned.
pub(super) fn scripted(connections: usize, script: fn(&mut TcpStream) -> String) -> (Component, JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let service = Component::at(format!("http://{}", listener.local_addr().unwrap()));
    (service, thread::spawn(move || listener.incoming().take(connections).map(|s| script(&mut s.unwrap())).collect()))
}

pub(super) fn answer(stream: &mut TcpStream, request_end: &str, reply: &str) -> String {
    let request = read_until(stream, request_end);
    stream.write_all(reply.as_bytes()).unwrap();
    request
}

pub(super) fn ask(proxy: SocketAddr, request: &str, reply_end: &str) -> (TcpStream, String) {
    let mut stream = TcpStream::connect(proxy).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    let reply = read_until(&mut stream, reply_end);
    (stream, reply)
}

/// A port that refuses connections for as long as the socket lives.
fn closed() -> (tokio::net::TcpSocket, Component) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let service = Component::at(format!("http://{}", socket.local_addr().unwrap()));
    (socket, service)
}

#[test]
fn only_the_host_and_hop_by_hop_headers_change() {
    let (service, server) = scripted(1, |s| {
        answer(
            s,
            "\r\n\r\nhi",
            "HTTP/1.1 302 Look There\r\nlocation: /b\r\nKeep-Alive: max=1\r\nContent-Length: 2\r\n\r\nok",
        )
    });
    let host = service.url.clone().unwrap().replace("http://", "");
    let events = recorded(service, |proxy| {
        let request = "PUT /a%2f/../b?x=%20 HTTP/1.1\r\nHost: proxy\r\nConnection: X-Hop\r\nX-Hop: 1\r\nx-ODD: a, b\r\n\
            x-ODD: c\r\nContent-Length: 2\r\n\r\nhi";
        assert_eq!(
            ask(proxy, request, "\r\n\r\nok").1,
            "HTTP/1.1 302 Look There\r\nlocation: /b\r\nContent-Length: 2\r\n\r\nok"
        );
    });
    let expected = format!(
        "PUT /a%2f/../b?x=%20 HTTP/1.1\r\nHost: {host}\r\nx-ODD: a, b\r\nx-ODD: c\r\nContent-Length: 2\r\n\r\nhi"
    );
    assert_eq!(server.join().unwrap(), expected);
    assert_rules(
        &events[0],
        "+ header \"X-Hop\" == 1\n+ header \"x-odd\" count == 2\n+ body == \"hi\"\n+ sender == \"app\"",
    );
    assert_eq!((events[1].exchange, &*events[1].body), (events[0].exchange, &b"ok"[..]));
}

#[test]
fn a_reply_may_have_no_body_or_no_length() {
    let (service, _) = scripted(2, |stream| match read_until(stream, "\r\n\r\n") {
        head if head.starts_with("HEAD") => answer(stream, "", "HTTP/1.0 200 OK\r\nContent-Length: 99\r\n\r\n"),
        _ => answer(stream, "", "HTTP/1.0 200 OK\r\n\r\nto the close"),
    });
    let events = recorded(service, |proxy| {
        let (mut kept, head) = ask(proxy, "HEAD / HTTP/1.1\r\n\r\n", "\r\n\r\n");
        assert_has(head, "Content-Length: 99");
        kept.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
        assert_has(read_until(&mut kept, "0\r\n\r\n"), "to the close");
    });
    assert_eq!((&*events[1].body, &*events[3].body), (&b""[..], &b"to the close"[..]));
}

#[test]
fn event_streams_and_upgrades_flow_without_waiting_for_an_end() {
    let (service, _) = scripted(2, |stream| match read_until(stream, "\r\n\r\n") {
        head if head.contains("Upgrade: chat") => {
            answer(stream, "", "HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: chat\r\n\r\n");
            answer(stream, "ping", "pong")
        }
        _ => {
            answer(stream, "", "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: 1\n\n")
                + &read_until(stream, "never")
        }
    });
    let events = recorded(service, |proxy| {
        let (mut tunnel, _) = ask(proxy, "GET / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: chat\r\n\r\n", "\r\n\r\n");
        tunnel.write_all(b"ping").unwrap();
        assert_eq!(read_until(&mut tunnel, "pong"), "pong");
        assert_has(ask(proxy, "GET / HTTP/1.1\r\n\r\n", "data: 1").1, "data: 1");
    });
    assert_rules(&events[3], "+ status == 200\n- body exists");
}

#[test]
fn the_proxys_own_502_is_never_the_services_reply() {
    let (_socket, service) = closed();
    let model = chain(service, [when(&["method == \"GET\""]).within(ms(2000))]);
    let outcome = run(&model, |proxy| assert_has(ask(proxy, "GET / HTTP/1.1\r\n\r\n", "\n").1, "502"));
    assert_blames(&outcome, "service");
    assert_eq!((outcome.diagnoses()[0].fault, outcome.trace().events.len()), (Fault::Undelivered, 1));

    let (hanging_up, _) = scripted(1, |stream| read_until(stream, "\r\n\r\n"));
    let model = chain(hanging_up, [when(&["method == \"GET\""]), when(&["status == 502"])]);
    assert_blames(&run(&model, |proxy| drop(ask(proxy, "GET / HTTP/1.1\r\n\r\n", "\n"))), "service");
}

#[test]
fn triggers_go_out_in_order_and_a_refused_one_is_an_error() {
    let (service, server) = scripted(2, |s| answer(s, "\r\n\r\n", "HTTP/1.0 200 OK\r\n\r\n[7]"));
    let get = |path| step().send(Trigger::request("service", "GET", path));
    let model =
        chain(service, [get("/a"), when(&["status == 200"]).capture("id", "jsonpath \"$[0]\""), get("/b/{{id}}")]);
    run(&model, drop).assert_pass();
    assert_has(server.join().unwrap(), "GET /b/7 HTTP/1.1");

    let (_socket, service) = closed();
    let model = chain(service, [get("/a")]);
    assert_has(Live::open(model.architecture()).unwrap().run(&model).unwrap_err(), "cannot send to service");
}

#[tokio::test]
async fn a_run_in_which_nothing_happens_is_inconclusive() {
    let model = chain(closed().1, [when(&["status == 200"])]);
    let outcome = Live::open(model.architecture()).unwrap().timeout(ms(20)).run_async(&model).await.unwrap();
    assert_eq!(outcome.verdict(), Verdict::Inconclusive);
}

fn python_echo(arguments: &[&OsStr]) -> (Running, u16) {
    let mut command = Command::new("python3");
    command.args(["-c", include_str!("echo.py")]).args(arguments).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = Running(command.spawn().unwrap());
    let port = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap().parse().unwrap();
    (server, port)
}

fn curl(proxy: SocketAddr, arguments: &[&str]) -> Vec<u8> {
    output(
        Command::new("curl")
            .args(["-sS", "--noproxy", "*", "-m", "60"])
            .args(arguments)
            .arg(format!("http://{proxy}/")),
    )
}

#[test]
#[ignore = "needs curl and python3"]
fn curl_and_pythons_server_talk_through_the_proxy_unchanged() {
    let ((_server, port), folder) = (python_echo(&[]), tempfile::tempdir().unwrap());
    let binary = |length: usize| Vec::from_iter((0..length).map(|index| (index % 251) as u8));
    let cases = [
        (br#"{"a": 1}"#.to_vec(), "Transfer-Encoding: chunked", r#"+ jsonpath "$.a" == 1"#),
        (crate::bodies::gzip(br#"{"a": 2}"#), "Content-Encoding: gzip", r#"+ jsonpath "$.a" == 2"#),
        (binary(300), "Expect: 100-continue", "+ hex startsWith \"000102\"\n+ size == 300"),
        (binary(3 * MAX_BODY), "Accept: */*", "- body exists\n+ header \"Content-Length\" > 12000000"),
    ];
    let service = || Component::at(format!("http://127.0.0.1:{port}"));
    for (body, header, rules) in cases {
        let file = folder.path().join("body");
        std::fs::write(&file, &body).unwrap();
        let events = recorded(service(), |proxy| {
            assert!(curl(proxy, &["-H", header, "--data-binary", &format!("@{}", file.display())]) == body, "{header}");
        });
        assert_eq!(events.len(), 2);
        events.iter().for_each(|event| assert_rules(event, rules));
    }

    let events = recorded(service(), |proxy| {
        let twice = [
            "-i",
            "-dx",
            "-HX-Repeated: a=1, b",
            "-HX-Repeated: c=2",
            "-w%{num_connects}",
            &format!("http://{proxy}/"),
        ];
        let printed = String::from_utf8(curl(proxy, &twice)).unwrap();
        assert_has(&printed, "Set-Cookie: a=1, b\r\nSet-Cookie: c=2\r\n");
        assert!(printed.ends_with("x0"), "the second request should reuse the connection: {printed}");
    });
    assert!(events[1].headers_named("caller-port").eq(events[3].headers_named("caller-port")));
    assert_rules(&events[1], "+ header \"Set-Cookie\" count == 2");
}

#[test]
#[ignore = "needs curl, openssl and python3"]
fn an_https_service_is_reached_only_if_its_certificate_is_trusted() {
    let folder = tempfile::tempdir().unwrap();
    let (certificate, key) = (folder.path().join("certificate.pem"), folder.path().join("key.pem"));
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    output(Command::new("openssl").args(request.split(' ')).arg("-out").arg(&certificate).arg("-keyout").arg(&key));
    let (_server, port) = python_echo(&[certificate.as_os_str(), key.as_os_str()]);
    let service = Component::at(format!("https://127.0.0.1:{port}"));

    let trusted = Component { ca: Some(certificate.display().to_string()), ..service.clone() };
    let events = recorded(trusted, |proxy| assert_eq!(curl(proxy, &["-dhello"]), b"hello"));
    assert_rules(&events[1], "+ body == \"hello\"");
    assert_has(recorded(service, |proxy| drop(curl(proxy, &["-dhello"])))[0].error.as_ref().unwrap(), "certificate");
}

#[test]
fn a_query_as_curl_types_it_arrives_escaped_and_a_body_is_left_alone() {
    const LINE: &str = "GET /a>b HTTP/1.1\r\n";
    let (service, server) = scripted(1, |stream| {
        answer(stream, LINE, "HTTP/1.1 204 No Content\r\n\r\n") + &answer(stream, "\r\n\r\n", "HTTP/1.0 200 OK\r\n\r\n")
    });
    let events = recorded(service, |proxy| {
        let head = format!("PUT /?q=t>40 HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {}\r\n\r\n", LINE.len());
        let (mut stream, _) = ask(proxy, &head, "Continue\r\n\r\n");
        answer(&mut stream, "", LINE);
        answer(&mut stream, "\r\n\r\n", "GET /?q=name==\"a\" HTTP/1.1\r\n\r\n");
        assert_has(read_until(&mut stream, "\r\n\r\n"), "200");
    });
    let received = server.join().unwrap();
    assert!(received.starts_with("PUT /?q=t%3E40 ") && received.contains(&format!("{LINE}GET /?q=name==%22a%22 ")));
    assert_rules(&events[0], "+ query \"q\" == \"t>40\"");
}

#[test]
fn a_request_that_cannot_be_read_ends_the_run_with_an_error() {
    let model = chain(scripted(0, |_| String::new()).0, [when(&["status == 204"])]);
    let live = Live::open(model.architecture()).unwrap();
    assert_has(ask(live.proxy("app", "service").unwrap().address, "DELETE /a b HTTP/1.1\r\n\r\n", "\n").1, "400");
    assert_has(live.run(&model).unwrap_err(), "cannot read app's request to service as HTTP/1.1");
}

#[test]
fn a_server_may_answer_an_upload_early_and_hang_up() {
    const UPLOADS: usize = 10;
    let (service, _) =
        scripted(UPLOADS, |stream| answer(stream, "\r\n\r\n", "HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n"));
    let events = recorded(service, |proxy| {
        for _ in 0..UPLOADS {
            let (mut stream, _) = ask(proxy, "PUT / HTTP/1.1\r\nContent-Length: 3000000\r\n\r\n", "");
            let _may_be_cut_off = stream.write_all(&vec![b'x'; 3_000_000]);
            assert_has(read_until(&mut stream, "\n"), "413");
        }
    });
    assert_eq!(events.iter().filter(|event| event.summary() == "413").count(), UPLOADS);
}

#[test]
fn old_spellings_of_a_reply_get_through() {
    let (service, _) = scripted(1, |stream| {
        let head = "HTTP/1.1 200 OK\r\nX-A : 1\r\nX-B: 2\r\n 3\r\nTransfer-Encoding: br, chunked\r\n\r\n";
        answer(stream, "\r\n\r\n", &format!("{head}2\r\nok\r\n0\r\n\r\n"))
    });
    let events = recorded(service, |proxy| {
        assert_has(ask(proxy, "GET / HTTP/1.1\r\n\r\n", "0\r\n\r\n").1, "Transfer-Encoding: br, chunked\r\n");
    });
    assert_rules(&events[1], "+ header \"X-A\" == 1\n+ header \"X-B\" == \"2 3\"");
}
