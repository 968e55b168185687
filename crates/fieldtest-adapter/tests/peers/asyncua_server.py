"""An asyncua server. Given a node's name on a line, it prints the type and value that it holds."""

import argparse
import asyncio
import dataclasses
import json
import logging
import sys
import uuid
from pathlib import Path
from typing import Any

from asyncua import Server, ua, uamethod
from asyncua.common.structures104 import new_enum, new_struct, new_struct_field
from asyncua.crypto.cert_gen import setup_self_signed_certificate
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.browse_continuation import BrowseContinuationPoints
from cryptography.x509.oid import ExtendedKeyUsageOID

SCALARS = ["Boolean", "SByte", "Byte", "Int16", "UInt16", "Int32", "UInt32", "Int64", "UInt64", "Float", "Double"]


class Users:
    """Admits one password and one certificate."""

    def __init__(self, certificate: bytes) -> None:
        self.certificate = certificate

    def get_user(self, iserver: Any, username: Any = None, password: Any = None, certificate: Any = None) -> Any:
        admitted = (username, password) == ("operator", "sesame") or (not username and certificate == self.certificate)
        return User(role=UserRole.User) if admitted else None


async def secure_server(folder: Path) -> Server:
    for name, use in [("server", ExtendedKeyUsageOID.SERVER_AUTH), ("user", ExtendedKeyUsageOID.CLIENT_AUTH)]:
        key, certificate = folder / f"{name}.pem", folder / f"{name}.der"
        await setup_self_signed_certificate(key, certificate, f"urn:{name}", "localhost", [use], {})
    server = Server(user_manager=Users((folder / "user.der").read_bytes()))
    await server.init()
    await server.set_application_uri("urn:server")
    policies = ua.SecurityPolicyType
    server.set_security_policy([policies.Basic256Sha256_Sign, policies.Basic256Sha256_SignAndEncrypt])
    await server.load_certificate(folder / "server.der")
    await server.load_private_key(folder / "server.pem")
    return server


async def add_nodes(server: Server, index: int) -> None:
    plant = await server.nodes.objects.add_object(ua.NodeId("Plant", index), f"{index}:Plant")

    async def add(name: str, value: Any, kind: str, **more: Any) -> Any:
        variant = ua.Variant(value, ua.VariantType[kind])
        node = await plant.add_variable(ua.NodeId(name, index), ua.QualifiedName(name, index), variant, **more)
        await node.set_writable()
        return node

    for kind in SCALARS:
        await add(kind, {"Boolean": False, "Float": 0.0, "Double": 0.0}.get(kind, 0), kind)
    await add("String", "", "String")
    await add("Time", ua.win_epoch_to_datetime(0), "DateTime")
    await add("ByteString", b"", "ByteString")
    await add('"DB 1"."Speed"', 0, "Int16")
    await add("Array", [1, 2, 3], "Int16")
    await add("Matrix", [[1.0, 2.0], [3.0, 4.0]], "Double")
    await add("Period", 1.0, "Double", datatype=ua.NodeId(ua.ObjectIds.Duration))
    await add("Range", ua.Range(0.0, 1.0), "ExtensionObject")
    await add("Untyped", None, "Null", datatype=ua.NodeId(ua.ObjectIds.BaseDataType))
    await add("Guid", uuid.UUID(int=0xAB), "Guid")
    await add("NaN", float("nan"), "Double")
    for name, code in [("Bad", "BadSensorFailure"), ("Uncertain", "UncertainLastUsableValue")]:
        node = await add(name, 1.0, "Double")
        await node.write_value(ua.DataValue(ua.Variant(1.0), ua.StatusCode(getattr(ua.StatusCodes, code))))

    mode = await new_enum(server, index, "Mode", ["Off", "Manual", "Auto"])
    limits, _ = await new_struct(server, index, "Limits", [new_struct_field("Max", ua.VariantType.Float)])
    fields = [("Speed", ua.VariantType.UInt16), ("Mode", mode), ("Limits", limits)]
    axis, _ = await new_struct(server, index, "Axis", [new_struct_field(*field) for field in fields])
    steps = new_struct_field("Steps", ua.VariantType.Int16, array=True)
    recipe, _ = await new_struct(server, index, "Recipe", [steps, new_struct_field("Id", ua.VariantType.Byte)])
    await server.load_data_type_definitions()
    await add("Recipe", ua.Recipe(Steps=None, Id=7), "ExtensionObject", datatype=recipe.nodeid)
    await add("Mode", 0, "Int32", datatype=mode.nodeid)
    await add("Axis", ua.Axis(), "ExtensionObject", datatype=axis.nodeid)

    @uamethod
    def scale(parent: Any, count: int, factor: float) -> float:
        return count * factor

    inputs = [ua.VariantType.Int16, ua.VariantType.Float]
    await plant.add_method(ua.NodeId("Scale", index), f"{index}:Scale", scale, inputs, [ua.VariantType.Double])
    single = [ua.VariantType.Float]
    await plant.add_method(ua.NodeId("Echo", index), f"{index}:Echo", lambda parent, value: [value], single, single)


async def add_vast_nodes(server: Server, index: int) -> None:
    """Values at and past a client's limits, and a folder whose every node has 11,000 more."""
    values = {"Longest": [7] * 2**22, "TooLong": [7] * (2**22 + 1), "TooLarge": bytes(65 << 20)}
    for name, value in values.items():
        kind = ua.VariantType.Int16 if isinstance(value, list) else ua.VariantType.ByteString
        await server.nodes.objects.add_variable(ua.NodeId(name, index), f"{index}:{name}", ua.Variant(value, kind))
    await server.nodes.objects.add_folder(ua.NodeId("Endless", index), f"{index}:Endless")
    view = server.iserver.view_service
    browse = view._browse

    def endless(description: Any) -> Any:
        parent = str(description.NodeId.Identifier)
        if not parent.startswith("Endless"):
            return browse(description)
        name, kind = ua.QualifiedName("Part", index), ua.NodeClass.Object
        ids = [ua.NodeId(f"{parent}.{part}", index) for part in range(11_000)]
        return ua.BrowseResult(
            References=[ua.ReferenceDescription(NodeId=i, BrowseName=name, NodeClass=kind) for i in ids]
        )

    view._browse = endless


async def add_crowded_folder(server: Server, index: int) -> None:
    """A folder whose references come 50,000 at a time, without end."""
    folder = await server.nodes.objects.add_folder(ua.NodeId("Crowded", index), f"{index}:Crowded")
    page = ua.BrowseResult(ContinuationPoint=b"more", References=[ua.ReferenceDescription()] * 50_000)
    view = server.iserver.view_service
    browse = view._browse
    view._browse = lambda description: page if description.NodeId == folder.nodeid else browse(description)
    BrowseContinuationPoints.next_page = lambda *_: page


async def add_null_arrays(server: Server, index: int) -> None:
    """Structures with as many null arrays as a client reads, and with one more."""
    steps = new_struct_field("Steps", ua.VariantType.Int16, array=True)
    stage, _ = await new_struct(server, index, "Stage", [steps])
    plan, _ = await new_struct(server, index, "Plan", [new_struct_field("Stages", stage, array=True)])
    await server.load_data_type_definitions()
    for name, count in [("MostNulls", 1000), ("TooManyNulls", 1001)]:
        value = ua.Variant(ua.Plan(Stages=[ua.Stage(Steps=None)] * count), ua.VariantType.ExtensionObject)
        await server.nodes.objects.add_variable(ua.NodeId(name, index), f"{index}:{name}", value, datatype=plan.nodeid)


async def add_vast_types(server: Server, index: int) -> None:
    """Nodes whose types are too deep, have too many fields in all, or have too many dimensions."""
    for name, levels, width in [("TooDeep", 20, 1), ("TooWide", 15, 10)]:
        inner: Any = ua.VariantType.Byte
        for level in range(levels):
            fields = [new_struct_field(f"Field{field}", inner) for field in range(width)]
            inner, _ = await new_struct(server, index, f"{name}{level}", fields)
        await server.nodes.objects.add_variable(ua.NodeId(name, index), f"{index}:{name}", None, datatype=inner.nodeid)
    node = await server.nodes.objects.add_variable(ua.NodeId("TooHigh", index), f"{index}:TooHigh", 1)
    await node.write_value_rank(17)


def plain(value: Any) -> Any:
    return dataclasses.asdict(value) if dataclasses.is_dataclass(value) else list(value)


async def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--port", default=0)
    parser.add_argument("--shifted", action="store_true", help="put a decoy where the namespace usually is")
    parser.add_argument("--secure", type=Path, help="make certificates in this folder, and require them")
    parser.add_argument("--vast", action="store_true", help="add nodes past a client's limits")
    arguments = parser.parse_args()
    logging.disable()
    if arguments.secure:
        server = await secure_server(arguments.secure)
    else:
        server = Server()
        await server.init()
        server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
    server.set_endpoint(f"opc.tcp://127.0.0.1:{arguments.port}/dut/")
    if arguments.shifted:
        decoy = await server.register_namespace("urn:decoy")
        await server.nodes.objects.add_variable(ua.NodeId("Double", decoy), "Decoy", -1.0)
    index = await server.register_namespace("urn:dut")
    await add_nodes(server, index)
    if arguments.vast:
        await add_vast_nodes(server, index)
        await add_crowded_folder(server, index)
        await add_null_arrays(server, index)
        await add_vast_types(server, index)
    async with server:
        print(server.bserver.port, flush=True)
        while line := await asyncio.to_thread(sys.stdin.readline):
            held = (await server.get_node(ua.NodeId(json.loads(line), index)).read_data_value()).Value
            print(json.dumps([held.VariantType.name, held.Value], default=plain), flush=True)


asyncio.run(main())
