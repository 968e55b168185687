use std::future::{Ready, ready};
use std::io;

use tokio::net::{TcpListener, TcpStream};
use tokio_modbus::server::{Service, tcp};
use tokio_modbus::{ExceptionCode, Request, Response};

use super::{Actuator, Drive, SETTINGS};

const FIRST_SETTING: usize = 100;

pub(super) async fn serve(actuator: Actuator, listener: TcpListener) -> io::Result<()> {
    let accept = |socket: TcpStream, _| ready(Ok(Some((Registers(actuator.clone()), socket))));
    tcp::Server::new(listener).serve(&accept, drop).await
}

struct Registers(Actuator);

impl Service for Registers {
    type Request = Request<'static>;
    type Response = Response;
    type Exception = ExceptionCode;
    type Future = Ready<Result<Response, ExceptionCode>>;

    fn call(&self, request: Request<'static>) -> Self::Future {
        ready(match request {
            Request::ReadCoils(at, count) => self.read(at, count, coil).map(Response::ReadCoils),
            Request::ReadDiscreteInputs(at, count) => self.read(at, count, discrete).map(Response::ReadDiscreteInputs),
            Request::ReadInputRegisters(at, count) => self.read(at, count, input).map(Response::ReadInputRegisters),
            Request::ReadHoldingRegisters(at, count) => {
                self.read(at, count, holding).map(Response::ReadHoldingRegisters)
            }
            Request::WriteSingleCoil(at, on) => {
                self.write(at, &[on], set_coil).map(|_| Response::WriteSingleCoil(at, on))
            }
            Request::WriteMultipleCoils(at, bits) => {
                self.write(at, &bits, set_coil).map(|count| Response::WriteMultipleCoils(at, count))
            }
            Request::WriteSingleRegister(at, word) => {
                self.write(at, &[word], set_holding).map(|_| Response::WriteSingleRegister(at, word))
            }
            Request::WriteMultipleRegisters(at, words) => {
                self.write(at, &words, set_holding).map(|count| Response::WriteMultipleRegisters(at, count))
            }
            _ => Err(ExceptionCode::IllegalFunction),
        })
    }
}

impl Registers {
    fn read<T>(&self, at: u16, count: u16, get: fn(&Drive, usize) -> Option<T>) -> Result<Vec<T>, ExceptionCode> {
        let drive = self.0.drive();
        let values = (usize::from(at)..).take(count.into()).map(|address| get(&drive, address));
        values.collect::<Option<_>>().ok_or(ExceptionCode::IllegalDataAddress)
    }

    fn write<T: Copy>(&self, at: u16, values: &[T], set: Setter<T>) -> Result<u16, ExceptionCode> {
        self.0.change(|drive| {
            values.iter().zip(usize::from(at)..).try_for_each(|(value, address)| set(drive, address, *value))
        })?;
        Ok(values.len() as u16)
    }
}

type Setter<T> = fn(&mut Drive, usize, T) -> Result<(), ExceptionCode>;

fn coil(drive: &Drive, address: usize) -> Option<bool> {
    [drive.is_enabled, false].get(address).copied()
}

fn discrete(drive: &Drive, address: usize) -> Option<bool> {
    (address == 0).then(|| drive.is_moving())
}

fn input(drive: &Drive, address: usize) -> Option<u16> {
    match address {
        0 => Some(tenths(drive.reported_position())),
        2 => Some(drive.torque().to_bits() as u16),
        3 => Some((drive.torque().to_bits() >> 16) as u16),
        _ => None,
    }
}

fn holding(drive: &Drive, address: usize) -> Option<u16> {
    if address == 0 { Some(tenths(drive.target)) } else { setting(address).map(|setting| drive.settings[setting]) }
}

fn set_coil(drive: &mut Drive, address: usize, on: bool) -> Result<(), ExceptionCode> {
    match address {
        0 => drive.is_enabled = on,
        1 if on => drive.stop(),
        1 => {}
        _ => return Err(ExceptionCode::IllegalDataAddress),
    }
    Ok(())
}

fn set_holding(drive: &mut Drive, address: usize, word: u16) -> Result<(), ExceptionCode> {
    if address == 0 {
        return drive.aim(f64::from(word) / 10.0).then_some(()).ok_or(ExceptionCode::IllegalDataValue);
    }
    drive.settings[setting(address).ok_or(ExceptionCode::IllegalDataAddress)?] = word;
    Ok(())
}

fn setting(address: usize) -> Option<usize> {
    address.checked_sub(FIRST_SETTING).filter(|setting| *setting < SETTINGS)
}

fn tenths(degrees: f64) -> u16 {
    (degrees * 10.0).round() as u16
}
