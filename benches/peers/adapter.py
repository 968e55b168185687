"""Prints the median seconds that pymodbus or asyncua takes to read the simulated actuator's position."""

import asyncio
import logging
import statistics
import sys
import time

from asyncua.client.client import Client
from pymodbus.client import ModbusTcpClient


def modbus(url: str, reads: int) -> list[float]:
    """The blocking client, which is the faster of the two that pymodbus has."""
    host, port = url.removeprefix("modbus-tcp://").split(":")
    times = []
    with ModbusTcpClient(host, port=int(port)) as client:
        for _ in range(reads):
            start = time.perf_counter()
            position = client.read_input_registers(0, count=1, device_id=1).registers[0] * 0.1
            times.append(time.perf_counter() - start)
            assert position == 0
    return times


async def opcua(url: str, reads: int) -> list[float]:
    times = []
    async with Client(url) as client:
        node = client.get_node("ns=2;s=Position")
        for _ in range(reads):
            start = time.perf_counter()
            position = await node.read_value()
            times.append(time.perf_counter() - start)
            assert position == 0
    return times


def main() -> None:
    logging.disable()
    url, reads = sys.argv[1], int(sys.argv[2])
    print(statistics.median(asyncio.run(opcua(url, reads)) if url.startswith("opc") else modbus(url, reads)))


if __name__ == "__main__":
    main()
