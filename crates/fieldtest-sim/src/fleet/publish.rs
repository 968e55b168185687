use fieldtest_mqtt::{Connection, Error, Message, Options};

use super::{Board, Status};

/// The message formats of the source paper's devices.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wire {
    /// JSON with every value quoted, on `ID/status`. It has no time, uptime or firmware.
    Esp32,
    /// A list of fields and then JSON, on `FIRMWARE/ID/pub`. The id must be six hex digits.
    Esp8266,
}

impl Board {
    /// One reading as the board would send it.
    pub fn message(&self, wire: Wire, status: &Status) -> Message {
        let (id, firmware) = (self.id(), &self.firmware().name);
        let Status { time, uptime, free_heap, min_free_heap, temperature, rssi, fs_used, max_loop_wdt_cnt, .. } =
            status;
        match wire {
            Wire::Esp32 => {
                let fields = serde_json::json!({
                    "chipid": id,
                    "minfreeheap": min_free_heap.to_string(),
                    "freeheap": free_heap.to_string(),
                    "internal_temperature": format!("{temperature:.2}"),
                    "wifi_level": rssi.to_string(),
                });
                Message::new(format!("{id}/status"), fields.to_string())
            }
            Wire::Esp8266 => {
                let whole = |value: &f64| *value as i64;
                let fields = serde_json::json!({
                    "time": whole(time),
                    "fs_usedBytes": whole(fs_used),
                    "millis": whole(&(uptime * 1e3).round()),
                    "max_loop_wdt_cnt": whole(max_loop_wdt_cnt),
                    "MQTT_ID": format!("{firmware}/{id}"),
                    "FreeHeap": whole(free_heap),
                    "minFreeHeap": whole(min_free_heap),
                    "wifi_rssi": whole(rssi),
                });
                let list =
                    "&fields=monitor,MQTT_ID,time,millis,max_loop_wdt_cnt,FreeHeap,minFreeHeap,fs_usedBytes,wifi_rssi";
                Message::new(format!("{firmware}/{id}/pub"), format!("{list} {fields}"))
            }
        }
    }

    /// Connects to a broker and publishes readings of a [`run`](Self::run), `pace` apart on the real clock.
    ///
    /// The times inside the messages keep the board's own period, so an hour of its life can pass in a second.
    pub async fn publish(
        &self,
        broker: &Options,
        wire: Wire,
        readings: impl IntoIterator<Item = Status>,
        pace: std::time::Duration,
    ) -> Result<(), Error> {
        let connection = Connection::open(broker).await?;
        for status in readings {
            connection.enqueue(self.message(wire, &status)).await?;
            tokio::time::sleep(pace).await;
        }
        connection.flush().await?;
        connection.disconnect().await
    }
}
