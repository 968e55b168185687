//! The MQTT client, sending messages of 100 bytes at QoS 1 to itself.

use std::time::Duration;

use anyhow::{Context, Result};
use fieldtest_benches::survey::Case;
use fieldtest_mqtt::{Broker, Client, Connection, Message, Mosquitto, Options, QoS, topic};

use super::{python_batch, runtime};

const BURST: usize = 100;

pub(super) fn cases() -> Vec<Case> {
    let on_mosquitto = |name, unit, usual, burst, operation| {
        let case = Case::call(name, unit, [1, usual], move |input| {
            let broker = Mosquitto::start()?;
            echoes(&broker.options(), broker, input.size, burst)
        });
        case.peer("paho-mqtt", move |input| python_batch(&Mosquitto::start()?.url(), operation, input.size))
    };
    vec![
        on_mosquitto("mqtt Client, one by one", "messages", 300, 1, "echo"),
        on_mosquitto("mqtt Client, in bursts", "hundreds", 20, BURST, "burst"),
        Case::call("mqtt Broker, in bursts", "hundreds", [1, 20], |input| {
            let broker = Broker::start()?;
            echoes(&broker.options(), broker, input.size, BURST)
        }),
        Case::call("mqtt Connection, a whole life", "connections", [1, 30], |input| {
            let (runtime, broker, times) = (runtime()?, Mosquitto::start()?, input.size);
            Ok(move || (0..times).try_for_each(|_| runtime.block_on(whole_life(&broker.options()))))
        }),
        Case::call("mqtt topic::matches", "topics", [10, 100_000], |input| {
            let topics: Vec<_> = (0..input.size).map(|n| format!("site{}/tele/plug{n}/STATE", n % 7)).collect();
            Ok(move || Ok(topics.iter().filter(|name| topic::matches("+/tele/+/STATE", name)).count()))
        }),
    ]
}

fn echoes<B>(options: &Options, broker: B, times: usize, burst: usize) -> Result<impl FnMut() -> Result<()> + use<B>> {
    let runtime = runtime()?;
    let mut client = runtime.block_on(Client::connect(options))?;
    runtime.block_on(client.subscribe("survey/#", QoS::AtLeastOnce))?;
    Ok(move || {
        let _serving = &broker;
        runtime.block_on(async {
            for _ in 0..times {
                for _ in 0..burst {
                    client.enqueue(Message::new("survey/status", vec![b'x'; 100])).await?;
                }
                for _ in 0..burst {
                    client.recv(Duration::from_secs(10)).await?.context("a message was lost")?;
                }
            }
            Ok(())
        })
    })
}

async fn whole_life(options: &Options) -> Result<()> {
    let mut connection = Connection::open(options).await?;
    connection.subscribe("survey/#", QoS::AtLeastOnce).await?;
    connection.publish("survey/status", "online").await?;
    connection.recv(Duration::from_secs(10)).await?.context("the message was lost")?;
    connection.unsubscribe("survey/#").await?;
    Ok(connection.disconnect().await?)
}
