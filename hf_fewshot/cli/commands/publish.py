"""`hf-fewshot publish`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...hub.shipped import shipped_folders
from ..messages import note


def publish(
    name: Annotated[str, Argument(help="A shipped name, or the folder of a checkpoint.", show_default=False)],
    to: Annotated[str, Option(help="The repository: OWNER/NAME, or a NAME in your own account.", show_default=False)],
    private: Annotated[bool, Option("--private", help="Create it as a private one, and refuse a public one.")] = False,
    revision: Annotated[
        str | None, Option(help="The branch, which is created if need be.", show_default="main")
    ] = None,
    message: Annotated[str | None, Option(help="The commit's message.", show_default=False)] = None,
    include_examples: Annotated[
        bool, Option("--include-examples", help="Upload the examples' texts too, if they were saved.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="List the files, and send nothing.")] = False,
) -> None:
    """Upload a checkpoint and its card to the Hugging Face Hub, in one commit."""
    if name not in shipped_folders() and not (name and Path(name).expanduser().is_dir()):
        raise ValueError(f"'{name}' is not a folder, and not a shipped model: {', '.join(shipped_folders())}.")

    from ...hub.checkpoint import Checkpoint
    from ...hub.upload import files_to_upload, upload

    folder = Checkpoint(name).folder
    if dry_run:
        for file, content in files_to_upload(folder, to, include_examples, revision).items():
            print(f"{len(content) if isinstance(content, bytes) else content.stat().st_size:>13,}  {file}")
        note(f"These files would go to {to}, on the branch {revision or 'main'}. Nothing was sent.")
        return
    commit = upload(
        folder,
        to,
        private=private or None,
        revision=revision,
        commit_message=message,
        include_examples=include_examples,
    )
    note(f"Published {name} as {commit.repo_url.repo_id}.")
    print(commit.commit_url)
