//! The search of `ctxcheck fuzz`, with libFuzzer in the same process. A finding is a crash.

use std::cell::RefCell;
use std::env;
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Duration;

use ctxcheck::check::{self, Plan, Sighting};
use ctxcheck::config::{self, Config};
use ctxcheck::engine::Target;
use ctxcheck::fuzz::{
    Campaign, Case, Kind, Player, Random, Search, SearchSpace, features, is_legal,
};
use ctxcheck::host::Setup;
use ctxcheck::report::inert;
use libfuzzer_sys::Corpus;

use crate::runner::block_on;

const DEFAULT_ENGINE: &str = "builtin:summary-graph";
const SHRINK_FOR: Duration = Duration::from_secs(10);
const COUNTER_COUNT: usize = 1 << 17;

static COUNTERS: [AtomicU8; COUNTER_COUNT] = [const { AtomicU8::new(0) }; COUNTER_COUNT];
/// libFuzzer wants an address and flags for every counter, once any counter has them.
static ADDRESSES: [[usize; 2]; COUNTER_COUNT] = [[0; 2]; COUNTER_COUNT];

unsafe extern "C" {
    fn __sanitizer_cov_8bit_counters_init(start: *const AtomicU8, end: *const AtomicU8);
    fn __sanitizer_cov_pcs_init(start: *const [usize; 2], end: *const [usize; 2]);
}

thread_local! {
    // Never dropped, as the runtime may go first. Its processes and folders end with ours.
    static SESSION: ManuallyDrop<RefCell<Option<Session>>> = const { ManuallyDrop::new(RefCell::new(None)) };
}

struct Session {
    plan: Plan,
    space: SearchSpace,
    player: Player,
    search: Search,
}

/// Loads the plugin that `CTXCHECK_ENGINE` names, with the file that `CTXCHECK_CONFIG` names.
pub fn start(kind: Kind) {
    use_bundled_node();
    let named = env::var("CTXCHECK_ENGINE").unwrap_or(DEFAULT_ENGINE.into());
    let target = Target::find(&named).unwrap_or_else(|error| refuse(&error));
    let given = env::var_os("CTXCHECK_CONFIG").map(PathBuf::from);
    let own = target.root().map(|root| root.join(config::FILE_NAME)).filter(|file| file.exists());
    let config =
        Config::read(given.clone().or(own).as_slice()).unwrap_or_else(|error| refuse(&error));
    let mut plan = Plan::new(Setup::new(target, Arc::new(config)));
    plan.contract_only_advises = true;
    plan.origin.target = named;
    plan.origin.config.extend(given.map(|file| file.display().to_string()));
    plan.origin.findings = Some(".ctxcheck/findings".into());

    let campaign = Campaign { kinds: vec![kind], ..Campaign::new(plan, 0) };
    let (space, plan) = (campaign.space(), campaign.plan);
    let (player, search) = (Player::new(&plan), Search::new(space.clone(), Random::new("")));
    SESSION.with(|session| session.replace(Some(Session { plan, space, player, search })));

    let (counters, addresses) = (COUNTERS.as_ptr_range(), ADDRESSES.as_ptr_range());
    // SAFETY: both ranges are statics of equal length.
    unsafe {
        __sanitizer_cov_8bit_counters_init(counters.start, counters.end);
        __sanitizer_cov_pcs_init(addresses.start, addresses.end);
    }
}

pub fn play(bytes: &[u8]) -> Corpus {
    with_session(|session| {
        let Some(case) = Case::from_bytes(bytes).filter(|case| session.space.holds(case)) else {
            return Corpus::Reject;
        };
        let play = block_on(session.player.play(&case)).unwrap_or_else(|error| refuse(&error));
        let coverage = play.coverage.unwrap_or_default();
        session.search.learn(&case, &play.played.trace, Some(&coverage));
        for feature in features::of(&coverage) {
            COUNTERS[feature as usize % COUNTER_COUNT].store(1, Ordering::Relaxed);
        }
        let plan = &session.plan;
        for sighting in
            play.played.sightings.into_iter().filter(|it| it.violation.level <= plan.fail_on)
        {
            let sighting = Sighting { after: session.player.before(&case), ..sighting };
            let finding = block_on(check::investigate(plan, sighting, SHRINK_FOR, is_legal));
            let finding = finding.unwrap_or_else(|error| refuse(&error));
            let text =
                format!("{}: {}\nreplay: {}", finding.rule.id, finding.message, finding.replay);
            assert!(!finding.is_established(), "{}", inert(&text));
        }
        Corpus::Keep
    })
}

pub fn mutate(bytes: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    with_session(|Session { search, .. }| {
        search.reseed(Random::new(seed.to_le_bytes()));
        let parent = Case::from_bytes(&bytes[..size]);
        let mutant = search.next_case(parent.as_ref()).to_bytes();
        if mutant.len() > max_size {
            return size.clamp(1, max_size);
        }
        bytes[..mutant.len()].copy_from_slice(&mutant);
        mutant.len()
    })
}

fn with_session<T>(act: impl FnOnce(&mut Session) -> T) -> T {
    SESSION.with(|session| act(session.borrow_mut().as_mut().expect("`start` has run")))
}

/// ClusterFuzzLite runs a target where there is no Node but the one that its build put beside it.
fn use_bundled_node() {
    let node = env::current_exe().map(|program| program.with_file_name("bin").join("node"));
    let Some(folder) =
        node.as_deref().ok().filter(|node| node.exists()).and_then(|node| node.parent())
    else {
        return;
    };
    let path = format!("{}:{}", folder.display(), env::var("PATH").unwrap_or_default());
    // SAFETY: libFuzzer has started no other thread yet.
    unsafe { env::set_var("PATH", path) };
}

fn refuse(error: &dyn std::error::Error) -> ! {
    eprintln!("error: {}", inert(&error.to_string()));
    std::process::exit(2)
}
