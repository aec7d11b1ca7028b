//! Chooses the driver that suits a target.

use std::rc::Rc;

use super::child::{ChildDriver, Program};
use super::native::NativeDriver;
use super::target::Kind;
use super::{Driver, Launch};

pub fn driver(launch: Launch) -> Rc<dyn Driver> {
    match launch.target.kind().clone() {
        Kind::Plugin(plugin) => Rc::new(ChildDriver::new(launch, Program::Bridge(plugin))),
        Kind::Exec(command) => Rc::new(ChildDriver::new(launch, Program::Exec(command))),
        Kind::Legacy => Rc::new(NativeDriver::legacy(launch)),
        Kind::Native(factory) => Rc::new(NativeDriver::new(launch, factory)),
    }
}
