"""Python's own HTTP server, giving each request's body back. With a certificate and a key, it speaks HTTPS."""

import ssl
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Echo(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        chunked = self.headers["Transfer-Encoding"] == "chunked"
        body = b"".join(self.chunks()) if chunked else self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Caller-Port", str(self.client_address[1]))
        for value in self.headers.get_all("X-Repeated", []):
            self.send_header("Set-Cookie", value)
        if self.headers["Content-Encoding"]:
            self.send_header("Content-Encoding", self.headers["Content-Encoding"])
        if chunked:
            self.send_header("Transfer-Encoding", "chunked")
            body = b"1\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n" % (body[:1], len(body) - 1, body[1:])
        else:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def chunks(self):
        while size := int(self.rfile.readline(), 16):
            yield self.rfile.read(size + 2)[:-2]
        self.rfile.readline()


server = ThreadingHTTPServer(("127.0.0.1", 0), Echo)
if len(sys.argv) == 3:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(sys.argv[1], sys.argv[2])
    server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_address[1], flush=True)
server.serve_forever()
