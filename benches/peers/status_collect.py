"""Stores COUNT ESP32 readings from a persistent session: status_collect.py PORT DATABASE COUNT. Prints the seconds."""

import json
import sqlite3
import sys
import time
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

BATCH = 16384
FIELDS = ["freeheap", "minfreeheap", "internal_temperature", "wifi_level"]


def main() -> None:
    port, database, count = int(sys.argv[1]), sqlite3.connect(sys.argv[2]), int(sys.argv[3])
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -32768;"
        f"CREATE TABLE IF NOT EXISTS readings (device TEXT, time REAL, {', '.join(FIELDS)});"
        "CREATE INDEX IF NOT EXISTS by_device ON readings (device);"
    )
    rows: list[tuple[Any, ...]] = []
    stored = 0
    began = ended = time.perf_counter()

    def on_message(client: Client, _userdata: Any, message: MQTTMessage) -> None:
        nonlocal stored, ended
        reading = json.loads(message.payload)
        rows.append((reading["chipid"], time.time(), *[float(reading[field]) for field in FIELDS]))
        if len(rows) == BATCH or stored + len(rows) == count:
            database.executemany("INSERT INTO readings VALUES (?, ?, ?, ?, ?, ?)", rows)
            database.commit()
            stored += len(rows)
            rows.clear()
            if stored == count:
                ended = time.perf_counter()
                client.disconnect()

    def on_subscribe(client: Client, *_answer: Any) -> None:
        client.disconnect()

    client = Client(CallbackAPIVersion.VERSION2, client_id="peer", protocol=MQTTProtocolVersion.MQTTv5)
    client.on_message = on_message
    client.on_subscribe = on_subscribe
    properties: Any = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call, unused-ignore]
    properties.SessionExpiryInterval = 3600
    properties.ReceiveMaximum = BATCH
    client.connect("127.0.0.1", port, clean_start=False, properties=properties)
    if count == 0:
        client.subscribe("+/status", qos=1)
    client.loop_forever()
    print(ended - began)


if __name__ == "__main__":
    main()
