"""Serves the working directory over TLS: tls_server.py CERTIFICATE KEY [AUTHORITY_OF_CLIENTS]. Prints its port."""

import http.server
import ssl
import sys


def main(certificate: str, key: str, authority_of_clients: str | None = None) -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    if authority_of_clients:
        context.load_verify_locations(authority_of_clients)
        context.verify_mode = ssl.CERT_REQUIRED
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    print(server.server_port, flush=True)
    server.serve_forever()


main(*sys.argv[1:])
