"""A user's repository with worktrees beside it, and plain git to look at them."""

import os
import subprocess
from pathlib import Path

from cockpit.worktrees import Repository, Worktree

IDENTITY = "[user]\nname = Ada\nemail = ada@example.com\n"
ASIDE = "refs/cockpit/aside/1"


class Scene:
    def __init__(self, folder: Path):
        self.folder = folder.resolve()
        self.top = self.folder / "it's a project"
        self.top.mkdir()
        (self.folder / ".gitconfig").write_text(f"{IDENTITY}[init]\ndefaultBranch = main\n")
        self.env = {
            "HOME": str(self.folder),
            "PATH": os.environ["PATH"],
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.sh(
            "git init -q --template=; echo a > a.py; echo b > b.py; echo notes > notes.md\n"
            "echo .env > .gitignore; git add .; git commit -qm start"
        )
        self.repository = Repository(self.top, self.env)

    def sh(self, script, where=None):
        """Its output. `where` is a folder or a worktree; by default, the user's checkout."""
        cwd = getattr(where, "path", where) or self.top
        done = subprocess.run(
            ["/bin/sh", "-ec", script], cwd=cwd, env=self.env, capture_output=True, input=b""
        )
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return os.fsdecode(done.stdout).rstrip("\n")

    @property
    def main(self):
        return self.repository.tip("main")

    def worktree(self, name="worker", free=()):
        worktree = Worktree(self.repository, self.folder / "worktrees" / name, free)
        worktree.ensure()
        return worktree

    def start(self, script, branch="task"):
        """A worktree in which an agent has run `script`, from the tip of main."""
        worktree = self.worktree(free=[".aider*"])
        worktree.switch(self.main, branch)
        self.sh(script, worktree)
        return worktree

    def task(self, script, branch="task", **options):
        """A worktree after a task, and what was saved."""
        since, worktree = self.main, self.start(script, branch)
        saved = worktree.commit(branch, since, "Do the task", aside=ASIDE, **options)
        assert worktree.is_clean()
        assert self.sh("git symbolic-ref --short HEAD; git rev-parse HEAD", worktree).split() == [
            branch,
            saved.commit,
        ]
        return worktree, saved

    def hook(self, name, script, folder=".git/hooks"):
        (path := self.top / folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def belongings(self):
        """All that is the user's: files, index, configuration and stash."""
        paths = [p for p in self.top.rglob("*") if ".git" not in p.parts and p.is_file()]
        paths += [self.top / ".git" / name for name in ("index", "config", "HEAD")]
        return {path: path.read_bytes() for path in paths}, self.sh("git stash list")
