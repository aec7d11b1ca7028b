//! Answers the bridge's module loader.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::engine::mirror::Mirror;
use crate::engine::plugin::Plugin;
use crate::engine::plugin::surface::OfferedApi;
use crate::engine::plugin::transform::Transformed;
use crate::engine::{Launch, Probes};

const MAX_SOURCE_BYTES: u64 = 64 << 20;

pub struct Modules {
    plugin: Arc<Plugin>,
    mirror: Mirror,
    offer: OfferedApi,
    probes: Option<Arc<Probes>>,
    inspect: bool,
    /// The files as this process runs them. Another process may run them with other probes.
    loaded: RefCell<HashMap<PathBuf, Arc<Transformed>>>,
}

impl Modules {
    pub(in crate::engine) fn new(plugin: Arc<Plugin>, offer: OfferedApi, launch: &Launch) -> Self {
        Self {
            plugin,
            mirror: launch.scratch.plugin_mirror(),
            offer,
            probes: launch.probes.clone(),
            inspect: launch.inspect,
            loaded: RefCell::default(),
        }
    }

    pub fn answer(&self, method: &str, params: &Value) -> Value {
        let copy = Path::new(params["file"].as_str().unwrap_or_default());
        // Every copy of a file shares its transform and its probes.
        let file = &self.mirror.original_of(copy);
        match method {
            "load" => self.load(copy, file).unwrap_or_else(|problem| {
                let file = file.strip_prefix(self.plugin.root()).unwrap_or(file);
                json!({"error": format!("{}:{problem}", file.display())})
            }),
            "locate" => {
                let [line, column] =
                    ["line", "column"].map(|key| params[key].as_u64().unwrap_or(1) as u32);
                let place = self.loaded.borrow().get(file).and_then(|it| it.locate(line, column));
                json!(place.unwrap_or((1, 1)))
            }
            "sdk" => json!(self.offer.subpath(params["subpath"].as_str().unwrap_or_default())),
            _ => Value::Null,
        }
    }

    fn load(&self, copy: &Path, file: &Path) -> Result<Value, String> {
        if copy.metadata().is_ok_and(|file| file.len() > MAX_SOURCE_BYTES) {
            return Err(format!(" it is over the limit of {} MiB", MAX_SOURCE_BYTES >> 20));
        }
        let bytes = std::fs::read(copy).map_err(|cause| format!(" {cause}"))?;
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_start_matches('\u{feff}');
        let within = file.strip_prefix(self.plugin.root());
        let is_own = within.is_ok_and(|path| path.iter().all(|part| part != "node_modules"));
        let source = match &self.probes {
            Some(probes) if is_own => probes.instrument(file, text),
            _ => text.to_owned(),
        };
        let made = self.plugin.transforms.get(file, source, self.inspect)?;
        self.loaded.borrow_mut().insert(file.to_owned(), made.clone());
        Ok(json!(made))
    }
}
