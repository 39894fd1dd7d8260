"""Serves moto on loopback, at the given port, until standard input closes."""

import sys

from moto.server import ThreadedMotoServer


def main(port: int) -> None:
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=port, verbose=False)
    server.start()
    sys.stdin.read()
    server.stop()


main(int(sys.argv[1]))
