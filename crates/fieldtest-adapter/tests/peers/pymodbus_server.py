"""A pymodbus server: `tcp`, `rtu-tcp` or `rtu PORT`. It decodes its own registers on request."""

import asyncio
import json
import sys
from typing import Any

from pymodbus import FramerType
from pymodbus.client import ModbusTcpClient as Converter
from pymodbus.server import ModbusSerialServer, ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

TYPES = {"i": "INT", "u": "UINT", "f": "FLOAT"}


def swapped(words: list[int], order: str) -> list[int]:
    return [word >> 8 | (word & 255) << 8 for word in words] if order in ("BADC", "DCBA") else words


async def answer(server: Any, question: dict[str, Any]) -> Any:
    function, address, order = question["function"], question["address"], question.get("order", "ABCD")
    name = question["type"]
    words = list(await server.async_getValues(1, function, address, question["count"]))
    if name == "raw":
        return [int(word) for word in words]
    kind = Converter.DATATYPE["STRING" if name == "string" else TYPES[name[0]] + name[1:]]
    word_order = "little" if order in ("CDAB", "DCBA") else "big"
    return Converter.convert_from_registers(swapped(words, order), kind, word_order=word_order)


async def main() -> None:
    def bits(first: bool) -> list[SimData]:
        return [SimData(0, values=[first, not first] * 8, datatype=DataType.BITS)]

    def registers(values: list[int]) -> list[SimData]:
        return [SimData(0, values=values, datatype=DataType.REGISTERS)]

    inputs = Converter.convert_to_registers(-1.5, Converter.DATATYPE.FLOAT32)
    device = SimDevice(id=1, simdata=(bits(False), bits(True), registers([0] * 256), registers(inputs)))
    if sys.argv[1] == "rtu":
        server = ModbusSerialServer(device, port=sys.argv[2], baudrate=19200)
    else:
        framer = FramerType.RTU if sys.argv[1] == "rtu-tcp" else FramerType.SOCKET
        server = ModbusTcpServer(device, address=("127.0.0.1", 0), framer=framer)
    await server.serve_forever(background=True)
    print(0 if sys.argv[1] == "rtu" else server.transport.sockets[0].getsockname()[1], flush=True)
    while line := await asyncio.to_thread(sys.stdin.readline):
        print(json.dumps(await answer(server, json.loads(line))), flush=True)


asyncio.run(main())
