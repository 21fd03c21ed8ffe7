"""The user's checkout: what is read from it, and how a task's work reaches it."""

import pytest

from cockpit.worktrees import Conflict, GitError, Head, Repository, advance, git, top_of


def merge(scene, commit):
    scratch, old = scene.worktree("merge"), scene.main
    scratch.switch(old)
    scratch.merge(commit, "Merge the task")
    return scene.repository.advance("main", old, scratch.head().commit)


def test_a_folder_without_a_repository_or_a_commit_is_explained(scene):
    (folder := scene.folder / "empty").mkdir()
    assert top_of(folder) is None
    with pytest.raises(GitError, match="git init"):
        Repository(folder, scene.env).head()
    scene.sh("git init -q", folder)
    with pytest.raises(GitError, match="no commit yet"):
        Repository(folder, scene.env).head()


def test_head_and_stamp_follow_the_user(scene):
    stamps = [scene.repository.stamp()]
    for script, branch in [
        ("git commit -qm more --allow-empty", "main"),
        ("git switch -qc side/one; git pack-refs --all", "side/one"),
        ("git reset -q --hard HEAD~", "side/one"),
        ("git switch -q --detach", None),
    ]:
        commit = scene.sh(f"{script}; git rev-parse HEAD")
        assert scene.repository.head() == Head(branch, commit)
        assert scene.repository.stamp() not in stamps
        stamps.append(scene.repository.stamp())
    scene.task("echo 2 > a.py")
    assert scene.repository.stamp() == stamps[-1]


def test_snapshots_show_what_changed_between_them_and_touch_nothing(scene):
    scene.sh("echo 2 > a.py; git add a.py; touch draft")
    first = scene.repository.snapshot([".aider*"])
    scene.sh("touch .aider.log .env; git init -q inner")
    assert scene.repository.snapshot([".aider*"]) == first
    scene.sh("mv b.py c.py; printf 'caf\\351\\n' > draft; git config color.ui always")
    before = scene.belongings()
    second = scene.repository.snapshot([".aider*"])
    assert scene.repository.files(first, second) == ["b.py", "c.py", "draft"]
    assert "\n+caf\ufffd\n" in scene.repository.diff(first, second)
    assert {"a.py", "b.py", "c.py", "draft"} < set(scene.repository.changed_files())
    assert scene.belongings() == before


def test_a_merge_leaves_the_users_own_changes_as_they_are(scene):
    worktree, saved = scene.task("echo 2 > a.py; git rm -q notes.md; mkdir notes.md; : >notes.md/1")
    scene.hook("pre-merge-commit", f"touch {scene.folder}/hooked")
    scene.sh(
        "git commit -qm newer --allow-empty; echo stashed > a.py; git stash -q\n"
        "echo staged > b.py; git add b.py; echo more >> b.py; touch draft .env\n"
        "git config merge.autoStash true; git config merge.ff only\n"
        "git config branch.main.mergeOptions '--squash --no-commit'"
    )
    look = "git status -s --ignored; git diff; git diff --cached; git stash list"
    before = scene.sh(look)
    assert scene.repository.files(scene.main, saved.commit) == saved.files
    assert not scene.repository.contains("main", saved.commit)
    assert merge(scene, saved.commit)
    assert scene.repository.contains("main", saved.commit)
    assert (scene.sh(look), scene.sh("cat a.py ../hooked")) == (before, "2")

    worktree.release()
    for _ in range(2):
        scene.repository.delete_branch("task", keep_as="refs/cockpit/discarded/1")
    assert scene.repository.tip("task") is None
    assert scene.sh("git rev-parse refs/cockpit/discarded/1") == saved.commit


def test_a_merge_names_all_that_it_would_overwrite(scene):
    _, saved = scene.task(
        "echo 2 | tee a.py b.py notes.md new .env folder > /dev/null; mkdir file; touch file/in\n"
        "git add -f ."
    )
    scene.sh(
        "git config merge.autoStash true; echo mine | tee a.py notes.md new .env file\n"
        "git add notes.md; rm b.py; mkdir folder; touch folder/.env apart"
    )
    before = scene.belongings(), scene.main
    names = ": .env, a.py, b.py, file, folder/.env, new, notes.md. "
    with pytest.raises(GitError, match=names):
        merge(scene, saved.commit)
    assert (scene.belongings(), scene.main) == before


def test_an_overlap_above_a_changed_file_is_named_too(scene):
    _, saved = scene.task("mkdir inner gone; touch inner/x gone/x ':(top)*'")
    scene.sh("git init -q inner; touch gone ':(top)*' apart; git add gone; rm gone")
    with pytest.raises(GitError, match=r": :\(top\)\*, gone, inner\. "):
        merge(scene, saved.commit)


def test_the_second_change_to_a_line_is_a_conflict(scene):
    _, first = scene.task("echo 1 > a.py", "first")
    worktree, second = scene.task("echo 2 > a.py; touch more", "second")
    assert merge(scene, first.commit)
    with pytest.raises(Conflict) as conflict:
        merge(scene, second.commit)
    assert conflict.value.files == ["a.py"]
    assert scene.worktree("merge").is_clean()
    assert (scene.main, scene.repository.changed_files()) == (first.commit, [])
    assert not worktree.follow(scene.main)
    assert worktree.is_clean()
    assert worktree.head() == Head("second", second.commit)


def test_a_hook_may_refuse_a_merge_but_not_a_follow(scene):
    worktree, saved = scene.task("echo 2 > a.py")
    scene.sh("echo 2 > b.py; git commit -qam newer")
    scene.hook("pre-merge-commit", "echo not today; exit 1")
    with pytest.raises(GitError, match="not today"):
        merge(scene, saved.commit)
    assert scene.worktree("merge").is_clean()
    assert worktree.follow(scene.main)
    assert scene.repository.contains("task", scene.main)


@pytest.mark.parametrize("place", ["nowhere", "another worktree"])
def test_only_the_branch_that_the_task_started_from_moves(scene, place):
    old, (_, saved) = scene.main, scene.task("echo 2 > a.py")
    scene.sh("git switch -qc side")
    if place != "nowhere":
        scene.sh("git worktree add -q ../theirs main")
    assert merge(scene, saved.commit)
    assert (scene.main, scene.repository.head()) == (saved.commit, Head("side", old))
    if place != "nowhere":
        assert scene.sh("cd ../theirs; git status -s; cat a.py") == "2"
    assert not scene.repository.advance("main", old, saved.commit)
    with pytest.raises(GitError, match="does not continue"):
        scene.repository.advance("main", saved.commit, old)


@pytest.mark.parametrize(
    ("operation", "script"),
    [
        ("rebase", "! git rebase other"),
        ("merge", "! git merge other"),
        ("cherry-pick", "! git cherry-pick other"),
        ("am", "! git format-patch -1 --stdout other | git am"),
        ("bisect", "git bisect start; git switch -q --detach other"),
    ],
)
def test_a_branch_in_the_middle_of_something_is_refused(scene, operation, script):
    scene.sh(
        "git switch -qc other; echo 1 > a.py; git commit -qam one; git switch -q main\n"
        "echo 2 > a.py; git commit -qam two"
    )
    old, new = scene.main, scene.sh("git commit-tree -p main -m task main^{tree}")
    scene.sh(script)
    assert scene.repository.head() == Head("main", old)
    scene.repository.check_ready("other")
    with pytest.raises(GitError, match=f"middle of a git {operation} "):
        scene.repository.check_ready("main")
    with pytest.raises(GitError, match=f"middle of a git {operation} "):
        scene.repository.advance("main", old, new)


def test_a_lock_is_waited_for_but_never_taken_from_the_user(scene, monkeypatch):
    old, (_, saved) = scene.main, scene.task("echo 2 > a.py")
    (lock := scene.top / ".git/index.lock").touch()
    monkeypatch.setattr(git, "LOCK_SECONDS", 0.1)
    with pytest.raises(GitError, match=r"index\.lock"):
        scene.repository.advance("main", old, saved.commit)

    def released_after_one_look():
        yield
        lock.unlink()
        yield

    monkeypatch.setattr(advance, "while_locked", released_after_one_look)
    assert scene.repository.advance("main", old, saved.commit)


@pytest.fixture
def library(scene):
    """A submodule that has a submodule. Where they came from is gone."""
    scene.sh(
        'git() { command git -c protocol.file.allow=always "$@"; }; cd ..\n'
        "for name in inner lib; do git init -q $name; echo 1 > $name/code; done\n"
        "cd inner; git add .; git commit -qm start\n"
        "cd ../lib; git submodule -q add ../inner; git add .; git commit -qm start\n"
        "cd ../it*; git branch before; git submodule -q add ../lib; git commit -qm lib\n"
        "git submodule -q update --init --recursive; rm -rf ../lib ../inner"
    )


def test_work_in_submodules_outlasts_a_switch_and_is_merged(scene, library):
    config = (scene.top / ".git/config").read_text()
    worktree, saved = scene.task("cat lib/inner/code; echo 2 | tee lib/code lib/inner/code")
    assert saved.files == ["lib"]
    worktree.switch(scene.repository.tip("before"))
    assert not (worktree.path / "lib").exists()
    worktree.switch(scene.main)
    assert scene.sh("cat lib/code lib/inner/code", worktree) == "1\n1"

    scene.sh("echo mine > lib/code")
    with pytest.raises(GitError, match=r": lib\. "):
        merge(scene, saved.commit)
    scene.sh("echo 1 > lib/code")
    assert merge(scene, saved.commit)
    assert scene.sh("git status -s; cat lib/code lib/inner/code") == "2\n2"
    assert (scene.top / ".git/config").read_text() == config


def test_a_change_in_a_submodule_can_be_set_aside_or_swept(scene, library):
    worktree, saved = scene.task(
        "cd lib; echo 2 > code; git commit -qam own; cd ..; git commit -qam own",
        permitted=lambda path: False,
    )
    assert (saved.commit, saved.set_aside) == (scene.main, ["lib"])
    scene.sh("echo 3 > lib/code", worktree)
    assert worktree.sweep("refs/cockpit/swept") == ["lib"]
    assert scene.sh("cat lib/code", worktree) == "1"
    show = "for r in aside/1 swept; do git -C lib show $(git rev-parse cockpit/$r:lib):code; done"
    assert scene.sh(show) == "2\n3"


def test_a_submodule_that_is_out_of_reach_stops_nothing(scene):
    scene.sh(
        "printf '[submodule \"lib\"]\\npath = lib\\nurl = ../missing\\n' > .gitmodules; mkdir lib\n"
        f"git update-index --add --cacheinfo 160000,{'1' * 40},lib; git add .; git commit -qm lib"
    )
    assert scene.task("echo 2 > a.py")[1].files == ["a.py"]


def test_the_users_checkout_may_itself_be_a_worktree(scene):
    scene.sh("git worktree add -q -b side ../theirs")
    scene.repository = Repository(scene.folder / "theirs", scene.env)
    _, saved = scene.task("echo 2 > a.py")
    assert scene.repository.advance("side", scene.main, saved.commit)
    assert merge(scene, saved.commit)
    assert scene.sh("git status -s; git -C ../theirs status -s; cat a.py ../theirs/a.py") == "2\n2"
