//! How soon a search finds each mutant that needs one, and how good the finding is.

use std::sync::Mutex;
use std::time::Duration;

use ctxcheck::check::{self, Finding, Plan, Stage};
use ctxcheck::config::Level;
use ctxcheck::fuzz::{Campaign, CampaignStatus, Listener};

use crate::mutant::Mutant;
use crate::{median, plan, setting};

const REPLAYS: usize = 3;

struct Find {
    seconds: f64,
    cases: u64,
    steps: usize,
    replays: usize,
    rule: &'static str,
}

/// When the first failing finding was seen, and how many cases had been played at each moment.
#[derive(Default)]
struct Clock(Mutex<(Option<Duration>, Vec<CampaignStatus>)>);

impl Listener for Clock {
    fn tick(&self, status: CampaignStatus) {
        self.0.lock().unwrap().1.push(status);
    }

    fn found(&self, finding: &Finding, seen_after: Duration) {
        if finding.level <= Level::Warning {
            self.0.lock().unwrap().0.get_or_insert(seen_after);
        }
    }
}

pub fn times(modes: &[&str], only: &[String]) {
    let (seeds, limit) =
        (setting("SEEDS", 5), Duration::from_secs(setting("SECONDS_PER_SEED", 30)));
    println!(
        "\n| Mutant | Search | Found | Median seconds | Median cases | Most steps | Replays | Rule |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    let mut mutants = Mutant::all();
    mutants.retain(|mutant| mutant.search.is_some());
    for mutant in mutants.iter().filter(|mutant| only.is_empty() || only.contains(&mutant.name)) {
        let folder = mutant.build();
        let plan = plan(&folder.path().to_string_lossy());
        for mode in modes {
            let finds: Vec<_> = (1..=seeds)
                .filter_map(|seed| search(&plan, seed, limit, *mode == "guided"))
                .collect();
            // A seed that found nothing counts as endless.
            let median_of = |figure: fn(&Find) -> f64, decimals: usize| {
                let all = finds.iter().map(figure).chain(std::iter::repeat(f64::INFINITY));
                format!("{:.decimals$}", median(all.take(seeds as usize).collect()))
                    .replace("inf", "-")
            };
            println!(
                "| {} | {mode} | {}/{seeds} | {} | {} | {} | {}/{} | {} |",
                mutant.name,
                finds.len(),
                median_of(|find| find.seconds, 1),
                median_of(|find| find.cases as f64, 0),
                finds
                    .iter()
                    .map(|find| find.steps)
                    .max()
                    .map_or("-".into(), |steps| steps.to_string()),
                finds.iter().map(|find| find.replays).sum::<usize>(),
                finds.len() * REPLAYS,
                finds.first().map_or("", |find| find.rule),
            );
        }
    }
}

fn search(plan: &Plan, seed: u64, time: Duration, guided: bool) -> Option<Find> {
    let mut campaign = Campaign { time, fail_fast: true, ..Campaign::new(plan.clone(), seed) };

    campaign.plan.setup.probes.take_if(|_| !guided);
    let clock = Clock::default();
    let report = campaign.run(&clock).expect("the campaign runs").report;
    let finding = report.findings.iter().find(|finding| report.fails(finding))?;
    let (seen_after, ticks) = clock.0.into_inner().unwrap();
    let seen_after = seen_after.filter(|seen_after| *seen_after <= time)?;
    Some(Find {
        seconds: seen_after.as_secs_f64(),
        cases: ticks.iter().find(|tick| tick.elapsed >= seen_after).or(ticks.last())?.cases,
        steps: finding.case.steps.len(),
        replays: (0..REPLAYS).filter(|_| shows_afresh(plan, finding)).count(),
        rule: finding.rule.id,
    })
}

fn shows_afresh(plan: &Plan, finding: &Finding) -> bool {
    check::on_local_runtime(async {
        let mut stage = Stage::open(plan, finding.trace.host).await.expect("the host opens");
        let played = stage.play(plan, &finding.case).await.expect("the case plays");
        stage.close().await;
        played.sightings.iter().any(|it| {
            it.violation.rule.id == finding.rule.id && it.violation.cause == finding.cause
        })
    })
}
