"""navsim train"""

from navsim.cli.arguments import Arguments
from navsim.cli.briefing import say_where_wandb_is, show_config, show_reward, warn_of_loopholes
from navsim.cli.terminal import progress_bar, resumable, say, warn
from navsim.config.compose import Composer
from navsim.config.recipe import Recipe
from navsim.records.folder import Row, RunFolder


def run(arguments: Arguments) -> int:
    composer = Composer(arguments.config_dirs, arguments.from_run)
    if not arguments.multirun:
        recipe = composer.compose(arguments.overrides)
        if arguments.show_config:
            return show_config(recipe)
        if not (recipe.config.seeds or recipe.hydra.get("sweeper", {}).get("params")):
            return _train(recipe)
    from navsim.cli.sweep import train_sweep

    return train_sweep(composer, arguments, ablate=False)


def _train(recipe: Recipe) -> int:
    # These load torch, which a misspelt key should not have to wait for.
    from navsim.cli.results import present_run
    from navsim.config.trial import try_training
    from navsim.runs.identity import check_out
    from navsim.runs.train import train_run

    notes = try_training(recipe)
    folder = RunFolder(recipe.out(recipe.config.task["name"]))
    check_out(folder, recipe)
    if folder.is_finished:
        say(f"{folder.path} is finished, so nothing is trained.")
    else:
        show_reward(recipe)
        for note in notes:
            warn(note)
        warn_of_loopholes(recipe)
        if folder.checkpoint.is_file():
            say(f"Resuming from {folder.checkpoint}.")
        with resumable(folder.path), progress_bar("training") as advance:
            train_run(recipe, folder, lambda row, done: advance(done, _status(row, done)))
    present_run(folder)
    logged = folder.result()["wandb"]
    say_where_wandb_is({logged["mode"]}, logged["url"], folder.path)
    return 0


def _status(row: Row, done: float) -> str:
    success = f", success {row['outcome/success']:.0%}" if "outcome/success" in row else ""
    return f"{row['env_steps']:,} steps{success}" + ("; evaluating" if done == 1 else "")
