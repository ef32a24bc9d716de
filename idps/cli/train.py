"""`idps train`."""

from pathlib import Path
from typing import Annotated

import typer


def train(
    data: Annotated[Path, typer.Argument(help="A folder with frames/ and boxes.csv.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The model folder to write.")],
    hold_out: Annotated[
        int | None, typer.Option(help="Leave this fold of frames.csv out of training entirely.")
    ] = None,
    folds: Annotated[
        Path | None,
        typer.Option(
            help="Also train a model for each fold into this folder, and refit the depth prior "
            "on what they say of the frames they never saw."
        ),
    ] = None,
    surface: Annotated[
        Path | None, typer.Option(help="A CSV file that says which frames are nodular.")
    ] = None,
    steps: Annotated[int, typer.Option(min=1, help="Steps on real and simulated frames.")] = 2200,
    pretrain_steps: Annotated[
        int,
        typer.Option(
            min=0,
            help="Redo the simulation-only stage for this many steps, instead of starting from "
            "the shipped one. Downloads the ImageNet encoder from huggingface.co.",
        ),
    ] = 0,
    seed: Annotated[int, typer.Option(min=0, help="Seeds every random choice.")] = 0,
    device: Annotated[str, typer.Option(help="cpu or cuda.")] = "cpu",
) -> None:
    """Train the network on simulated frames and your boxed ones. Needs the torch extra."""
    from rich.console import Console
    from rich.progress import Progress, TaskID

    from idps.extras import needs_torch

    with needs_torch("Training"):
        from idps.training.building import Plan, build_model

    plan = Plan(steps=steps, pretrain_steps=pretrain_steps, seed=seed, device=device)
    console, tasks = Console(markup=False, highlight=False), dict[str, TaskID]()
    with Progress(console=Console(stderr=True)) as bars:

        def show(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=total)
            bars.update(tasks[stage], completed=done)

        bundle = build_model(
            data, out, plan, hold_out=hold_out, folds=folds, surface=surface, progress=show
        )
    console.print(f"Wrote the model to {out}. Use it with: idps score --model {out}")
    console.print(f"Depth model: {bundle.depth.specification.fitted_on}")
