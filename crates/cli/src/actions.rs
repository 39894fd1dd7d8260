//! `pause`, `resume`, `stop` and `restart`.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use indicatif::{MultiProgress, ProgressBar};
use penstock_engine::{AT_ONCE, OperationView, Planned, Selection};
use penstock_model::action::{Action, Order};
use penstock_model::diagnosis::RestartHelps;
use penstock_model::operation::{Kind, Operation};
use penstock_model::printable::printable;
use penstock_model::text::count;
use penstock_model::{Problem, Result};
use serde_json::json;

use crate::Context;
use crate::arguments::Targets;
use crate::following::{Ask, Subject, print_result};
use crate::output::{Exit, complain, remark, table, word};

pub async fn act(context: &Context, action: Action, targets: &Targets) -> Result<Exit> {
    act_as(context, action, false, targets).await
}

/// With `fits`, each workload gets the restart that suits it, in place of `action`.
pub async fn act_as(
    context: &Context,
    action: Action,
    fits: bool,
    targets: &Targets,
) -> Result<Exit> {
    let connection = context.connection().await?;
    let traits = context.traits().await?;
    if targets.grace.is_some() && !traits.has_flows {
        return Err(Problem::invalid("Only a Numaflow pipeline has a grace period."));
    }
    if let Some(caveat) =
        traits.pause_caveat.filter(|_| action == Action::Pause && !context.output.json)
    {
        remark(caveat);
    }
    let (mut names, mut plan) = (targets.chosen.workloads.clone(), None::<Vec<Planned>>);
    if targets.dry_run || targets.chosen.pattern.is_some() || targets.idle.is_some() {
        let mut previewed = preview(context, &connection, action, fits, targets).await?;
        if targets.dry_run {
            context.output.result(&json!({ "plan": previewed }), || print_plan(&previewed));
            return Ok(Exit::Done);
        }
        // What a dead process left would otherwise have its workload skipped, as busy.
        let mut had_orphans = false;
        for name in previewed.iter().filter(|it| it.skipped.is_some()).map(|it| &it.workload) {
            if context.engine.orphan_on(&connection, name)?.is_some() {
                had_orphans = true;
                let subject = Subject { context, connection: &connection, name };
                if let Some(refused) = subject.ask_to_clear_the_way(targets.yes).await? {
                    return Ok(refused);
                }
            }
        }
        if had_orphans {
            previewed = preview(context, &connection, action, fits, targets).await?;
        }
        // A stream that has no idle partition is not in the plan, and must not be paused whole.
        let planned: HashSet<_> = previewed.iter().map(|it| &it.workload).collect();
        names.retain(|name| planned.contains(name));
        // One that was asked for by name is refused by the gate, and not skipped in silence.
        let acting = previewed.iter().filter(|it| it.skipped.is_none());
        names.extend(acting.map(|it| it.workload.clone()));
        let subject =
            Subject { context, connection: &connection, name: &count(names.len(), traits.noun) };
        let ask = Ask::unless(targets.yes || names.is_empty(), Ask::Yes);
        if let Some(exit) = subject.confirm(ask, &previewed, || print_plan(&previewed)) {
            return Ok(exit);
        }
        plan = Some(previewed);
    } else if (traits.is_declarative || traits.has_streams)
        && let Some(exit) = warn(context, &connection, action, targets).await
    {
        return Ok(exit);
    }
    let spinners = MultiProgress::new();
    let mut distinct = HashSet::new();
    let by_name: HashMap<_, _> = plan.iter().flatten().map(|it| (&it.workload, it)).collect();
    let results: Vec<_> = stream::iter(names.iter().filter(|name| distinct.insert(*name)))
        .map(async |name| {
            let spinner = if context.output.json {
                ProgressBar::hidden()
            } else {
                spinners.add(ProgressBar::new_spinner())
            };
            spinner.enable_steady_tick(Duration::from_millis(100));
            // What was confirmed as a restart of failed parts must not become a restart of all.
            let planned = by_name.get(name);
            let action = planned.map(|it| it.action).or((!fits).then_some(action));
            let part = planned.and_then(|it| it.part.clone()).or_else(|| targets.part.clone());
            let result =
                act_on(context, &connection, name, (action, part), targets, &spinner).await;
            spinner.finish_and_clear();
            (name, result)
        })
        .buffered(AT_ONCE)
        .collect()
        .await;

    let exit = |result: &Result<OperationView>| result.as_ref().map_or_else(Exit::of, Exit::after);
    let worst = Exit::worst(&results.iter().map(|(_, result)| exit(result)).collect::<Vec<_>>());
    let operations: Vec<_> =
        results.iter().rev().filter_map(|(_, result)| result.as_ref().ok()).collect();
    let errors =
        results.iter().filter_map(|(name, result)| Some((name.as_str(), result.as_ref().err()?)));

    let mut document = json!({ "operations": operations });
    if let Some(plan) = plan {
        document["plan"] = json!(plan);
    }
    add_errors(&mut document, errors);
    context.output.result(&document, || {
        for (name, result) in &results {
            match result {
                Ok(operation) => print_result(operation),
                Err(problem) => complain(Some(name), problem),
            }
        }
    });
    Ok(worst)
}

/// Lists the workloads that were not acted on, the gravest first.
pub fn add_errors<'a>(
    document: &mut serde_json::Value,
    errors: impl Iterator<Item = (&'a str, &'a Problem)>,
) {
    let mut errors: Vec<_> = errors.collect();
    let worst =
        Exit::worst(&errors.iter().map(|(_, problem)| Exit::of(problem)).collect::<Vec<_>>());
    errors.sort_by_key(|(_, problem)| Exit::of(problem) != worst);
    if let Some((_, gravest)) = errors.first() {
        document["error"] = json!(gravest);
        document["errors"] = errors
            .iter()
            .map(|(name, problem)| json!({ "workload": name, "error": problem }))
            .collect();
    }
}

/// Says what is unexpected about the action, and asks if data can be lost. Returns how to exit if
/// it is not confirmed. What the gate would refuse is left for it to say.
async fn warn(
    context: &Context,
    connection: &str,
    action: Action,
    targets: &Targets,
) -> Option<Exit> {
    for name in &targets.chosen.workloads {
        context.engine.observe_orphans(connection, Some(name)).await.ok();
        let Ok(effect) = context.engine.effect(connection, name, action).await else { continue };
        let print =
            || effect.warning.iter().for_each(|it| remark(&format!("warning: {name}: {it}")));
        let ask = Ask::unless(targets.yes || !effect.loses_data, Ask::Yes);
        if let Some(exit) = (Subject { context, connection, name }).confirm(ask, &effect, print) {
            return Some(exit);
        }
    }
    None
}

pub async fn withdraw(context: &Context, name: &str) -> Result<Exit> {
    let connection = context.connection().await?;
    let operation = context.engine.withdraw(&connection, name).await?;
    Subject { context, connection: &connection, name }.report(&operation, &());
    let is_withdrawn = match &operation.error_info {
        Some(error) => error.code == "Withdrawn",
        None => operation.kind == Kind::Withdraw,
    };
    Ok(if is_withdrawn { Exit::Done } else { Exit::Failed })
}

/// A pause or a stop is warned of what it puts at stake, where the broker can tell.
async fn preview(
    context: &Context,
    connection: &str,
    action: Action,
    fits: bool,
    targets: &Targets,
) -> Result<Vec<Planned>> {
    let engine = &context.engine;
    engine.observe_orphans(connection, None).await?;
    let selection = Selection { idle_for: targets.idle.clone(), ..targets.chosen.on(connection) };
    let mut plan = engine.plan_bulk(selection, action, fits).await?;
    if matches!(action, Action::Pause | Action::Stop) {
        let names =
            plan.iter().filter(|it| it.skipped.is_none()).map(|it| it.workload.clone()).collect();
        let expiries = engine.expiries(connection.to_owned(), names, action == Action::Stop).await;
        for expiry in expiries.unwrap_or_default() {
            if let Some(planned) = plan.iter_mut().find(|it| it.workload == expiry.workload) {
                let lines = planned.warning.take().into_iter().chain(expiry.lines().cloned());
                planned.warning = Some(Vec::from_iter(lines).join(" "));
            }
        }
    }
    Ok(plan)
}

fn print_plan(plan: &[Planned]) {
    let cells = |it: &Planned| {
        let action = if it.skipped.is_some() { "skip".to_owned() } else { word(it.action) };
        [it.workload.clone(), action, it.skipped.clone().or(it.warning.clone()).unwrap_or_default()]
    };
    table(["WORKLOAD", "ACTION", ""], plan.iter().map(cells));
}

/// With no action, it is the restart that suits the workload.
async fn act_on(
    context: &Context,
    connection: &str,
    name: &str,
    (action, part): (Option<Action>, Option<String>),
    targets: &Targets,
    spinner: &ProgressBar,
) -> Result<OperationView> {
    let engine = &context.engine;
    let progress = |operation: &Operation| {
        let step = operation.progress().unwrap_or_default();
        spinner.set_message(printable(&format!("{} {name}: {step}", operation.title)));
    };
    Subject { context, connection, name }.clear_the_way().await?;
    let action = match (action, &part) {
        (None | Some(Action::Restart), Some(_)) => Action::RestartPart,
        (None, None) => engine.fitting_restart(connection, name).await?,
        (Some(action), _) => action,
    };
    if action == Action::RestartFailed && !context.output.json {
        let detail = engine.workload(connection.to_owned(), name.to_owned()).await?;
        let mut diagnoses = detail.parts().filter_map(|part| part.diagnosis.as_ref());
        if let Some(futile) =
            diagnoses.find(|diagnosis| diagnosis.restart_helps != RestartHelps::Yes)
        {
            spinner.suspend(|| {
                remark(&format!("warning: {name}: {}. {}", futile.summary, futile.restart_advice))
            });
        }
        let effect = detail.effects.iter().find(|effect| effect.action == action);
        if let Some(harm) = effect.and_then(|effect| effect.warning.as_ref()) {
            spinner.suspend(|| remark(&format!("warning: {name}: {harm}")));
        }
    }
    let order = Order {
        part,
        resume_all: targets.resume_all,
        idle_for: targets.idle.clone(),
        timeout_seconds: targets.timeout,
        grace_seconds: targets.grace,
        ..action.into()
    };
    engine.act_and_wait(connection, name, &order, !targets.no_wait, progress).await
}
