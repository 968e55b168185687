"""Prints the seconds that each run of an operation takes pymodbus, asyncua or paho-mqtt: URL OPERATION RUNS.

Each client is imported only when it is used, since a whole run of this script is timed too.
"""

import asyncio
import json
import logging
import sys
import time
from collections.abc import Awaitable, Callable
from typing import Any

SETTINGS = 100
BURST = 100
PAYLOAD = b"x" * 100


def timed(job: Callable[[], object], runs: int) -> list[float]:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return times


def modbus(host: str, port: int, operation: str, runs: int) -> list[float]:
    """The blocking client, which is the faster of the two that pymodbus has."""
    from pymodbus.client import ModbusTcpClient

    with ModbusTcpClient(host, port=port) as client:
        jobs: dict[str, Callable[[], object]] = {
            "read": lambda: client.read_input_registers(0, count=1, device_id=1).registers[0] * 0.1,
            "read_many": lambda: client.read_holding_registers(100, count=SETTINGS, device_id=1).registers[99],
            "write": lambda: client.write_register(100, 7, device_id=1).registers[0],
            "call": lambda: client.write_coil(1, True, device_id=1).bits[0],
        }
        return timed(jobs[operation], runs)


async def opcua(url: str, operation: str, runs: int) -> list[float]:
    from asyncua import ua
    from asyncua.client.client import Client

    times = []
    async with Client(url) as client:
        position, actuator, stop = (client.get_node(f"ns=2;s={name}") for name in ("Position", "Actuator", "Stop"))
        settings = [client.get_node(f"ns=2;s=Setting{n}") for n in range(SETTINGS)]
        jobs: dict[str, Callable[[], Awaitable[object]]] = {
            "read": position.read_value,
            "read_many": lambda: client.read_values(settings),
            "write": lambda: settings[0].write_value(ua.DataValue(ua.Variant(7, ua.VariantType.UInt16))),
            "call": lambda: actuator.call_method(stop.nodeid),
        }
        for _ in range(runs):
            start = time.perf_counter()
            await jobs[operation]()
            times.append(time.perf_counter() - start)
    return times


def mqtt(host: str, port: int, operation: str, runs: int) -> list[float]:
    """The loop is driven from this thread and Nagle's delay is off, which is paho at its fastest."""
    import socket

    from paho.mqtt.client import Client
    from paho.mqtt.enums import CallbackAPIVersion

    client: Any = Client(CallbackAPIVersion.VERSION2)
    client.max_inflight_messages_set(0)
    heard: list[object] = []
    client.on_message = client.on_subscribe = lambda *event: heard.append(event)

    def wait_for(events: int) -> None:
        while len(heard) < events:
            client.loop()
        heard.clear()

    def echo(messages: int) -> None:
        for _ in range(messages):
            client.publish("survey/status", PAYLOAD, qos=1)
        wait_for(messages)

    client.connect(host, port)
    client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.subscribe("survey/#", qos=1)
    wait_for(1)
    return timed(lambda: echo(BURST if operation == "burst" else 1), runs)


def main() -> None:
    logging.disable()
    url, operation, runs = sys.argv[1], sys.argv[2], int(sys.argv[3])
    scheme, host, port = url.replace("//", "").split(":")
    if scheme == "opc.tcp":
        print(json.dumps(asyncio.run(opcua(url, operation, runs))))
    else:
        print(json.dumps((mqtt if scheme == "mqtt" else modbus)(host, int(port), operation, runs)))


if __name__ == "__main__":
    main()
