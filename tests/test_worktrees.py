"""A worktree's life, and how an agent's work in it is saved."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from cockpit.worktrees import GitError, Head, Repository, Worktree, repository
from tests.harness.repository import ASIDE


def only_prose(path):
    return path.endswith(".md")


def test_a_task_becomes_one_commit_without_caches(scene):
    before = scene.belongings()
    worktree, saved = scene.task(
        "echo 2 > a.py; rm b.py; mkdir b.py __pycache__; echo 1 > b.py/inner\n"
        "touch -- '-v *\n:é' \"$(printf 'latin\\351')\" __pycache__/a.pyc .aider.log .coverage\n"
        "git add .coverage"
    )
    assert saved.files == ["-v *\n:é", "a.py", "b.py", "b.py/inner", os.fsdecode(b"latin\351")]
    assert scene.repository.files(scene.main, saved.commit) == saved.files
    assert scene.sh("git log --format='%an %s' main..task") == "Ada Do the task"
    worktree.switch(scene.main, "next")
    assert {".aider.log", ".coverage", "__pycache__"} < set(os.listdir(worktree.path))
    assert scene.belongings() == before


@pytest.mark.parametrize("script", [":", "echo 2 > a.py; git add a.py; echo a > a.py"])
def test_no_change_makes_no_commit_and_no_branch(scene, script):
    scene.sh(script, worktree := scene.worktree())
    saved = worktree.commit("task", scene.main, "Nothing")
    assert (saved.commit, saved.files, scene.repository.tip("task")) == (scene.main, [], None)
    assert worktree.is_clean()


OWN = "echo own > own; git add own; git commit -qm own\n"
CLASH = (
    "git switch -qc other; echo 1 > a.py; git commit -qam one; git switch -q task\n"
    f"echo 2 > a.py; git commit -qam two\n{OWN}"
)


@pytest.mark.parametrize(
    "script",
    [
        OWN,
        f"git switch -qc other; {OWN}",
        f"{OWN} git switch -q --detach main",
        f"{OWN} git checkout -q --orphan fresh",
        f"{OWN} git switch -q --detach; git branch -qD task",
        f"{OWN} git bisect start; git switch -q --detach",
        f'{OWN} touch "$(git rev-parse --git-path index.lock)"',
        f"{CLASH} ! git merge other",
        f"{CLASH} ! git rebase other",
        f"{CLASH} ! git cherry-pick other",
        f"{CLASH} ! git format-patch -1 --stdout other | git am",
    ],
)
def test_work_is_saved_whatever_the_agent_did_with_git(scene, script):
    _, saved = scene.task(f"{script}\necho new > new")
    assert {"own", "new"} <= set(saved.files) <= {"own", "new", "a.py"}
    assert "own" in scene.sh("git log --format=%s main..task").split()


def test_an_old_checkout_undoes_nothing_and_leaves_the_users_branch_alone(scene):
    scene.sh("git branch old; echo 2 > b.py; git commit -qam newer")
    old = scene.repository.tip("old")
    _, saved = scene.task("git switch -q old; echo 2 > a.py")
    assert (saved.files, scene.repository.tip("old")) == (["a.py"], old)


def test_an_amended_start_is_taken_as_meant(scene):
    _, saved = scene.task("git rm -q b.py; git commit -q --amend -m again")
    assert saved.files == ["b.py"]
    assert scene.repository.contains("task", scene.main)


def test_what_is_not_permitted_is_set_aside(scene):
    worktree, saved = scene.task(
        "touch gone.py; git add .; git commit -qm add; git rm -q gone.py; git commit -qm remove\n"
        "echo 2 > a.py; git mv b.py b.md; echo 2 > notes.md; touch '*' hidden.py\n"
        "echo hidden.py >> .gitignore",
        permitted=only_prose,
    )
    assert saved.files == ["b.md", "notes.md"]
    assert saved.set_aside == ["*", ".gitignore", "a.py", "b.py", "gone.py", "hidden.py"]
    assert scene.sh("git log --format= --name-only main..task").split() == saved.files
    assert scene.sh(f"git show {ASIDE}:a.py {ASIDE}:notes.md {ASIDE}-2:hidden.py") == "2\n2"
    assert scene.sh("cat a.py b.py; ls", worktree).split() == [
        *("a", "b", "a.py", "b.md", "b.py", "notes.md")
    ]


def test_permitted_commits_are_kept_and_the_users_newer_ones_are_no_violation(scene):
    since, worktree = scene.main, scene.start("echo 2 > notes.md; git commit -qam own")
    scene.sh("echo 2 > a.py; git commit -qam theirs")
    scene.sh("git merge -q --no-edit main", worktree)
    head = worktree.head().commit
    saved = worktree.commit("task", since, "Turn", only_prose, ASIDE)
    assert (saved.commit, saved.set_aside) == (head, [])


def test_a_formatter_gets_a_second_try_but_cannot_get_round_what_is_permitted(scene):
    scene.sh("git config core.hooksPath .husky/_; echo .husky >> .gitignore; git commit -qam husky")
    formatter = "echo 2 > a.py; git add a.py; grep -q tidy notes.md || ! echo tidy > notes.md"
    scene.hook("pre-commit", formatter, ".husky/_")
    _, saved = scene.task("echo messy > notes.md", permitted=only_prose)
    assert (saved.files, saved.set_aside, saved.hook_error) == (["notes.md"], ["a.py"], None)
    assert scene.sh("git show task:notes.md task:a.py") == "tidy\na"


@pytest.mark.parametrize(
    ("hook", "seconds", "error"),
    [
        ("echo no way; exit 1", 300, "no way"),
        ("read answer < /dev/tty", 300, "/dev/tty"),
        ("sleep 600", 0.2, "timeout"),
    ],
)
def test_a_hook_that_refuses_or_hangs_loses_nothing(scene, monkeypatch, hook, seconds, error):
    monkeypatch.setattr(repository, "HOOK_SECONDS", seconds)
    scene.hook("pre-commit", hook)
    _, saved = scene.task("echo 2 > a.py")
    assert saved.files == ["a.py"]
    assert error in saved.hook_error


def test_hooks_run_unless_they_are_turned_off(scene):
    scene.hook("commit-msg", 'echo Reviewed >> "$1"')
    scene.task("echo 2 > a.py", "with")
    scene.task("echo 2 > a.py", "without", hooks=False)
    assert scene.sh("git log --all --format=%D --grep Reviewed") == "with"


def test_commits_need_no_identity_no_key_and_no_clean_environment(scene):
    (scene.folder / ".gitconfig").write_text(
        "[user]\nuseConfigOnly = true\n[commit]\ngpgSign = true\n[gpg]\nprogram = false\n"
    )
    misleading = {"GIT_DIR": str(scene.top / ".git"), "GIT_INDEX_FILE": str(scene.folder / "no")}
    (scene.top / "deep").mkdir()
    scene.repository = Repository(scene.top / "deep", scene.env | misleading)
    scene.task("echo 2 > a.py")
    assert scene.sh("git log --format=%an main..task") == "cockpit"


def test_included_files_are_copied_and_never_committed(scene):
    scene.sh("echo key > .env; echo draft > draft; printf '.env\\ndraft\\n' > .worktreeinclude")
    worktree, saved = scene.task("grep -q key .env; : > .gitignore; git add .; git commit -qm all")
    assert saved.files == [".gitignore"]
    assert scene.sh("git log --oneline task -- .env") == ""
    assert not (worktree.path / "draft").exists()
    scene.sh("echo newer > .env")
    worktree.switch(scene.main)
    assert scene.sh("cat .env", worktree) == "newer"


def test_an_inner_repository_is_saved_as_files(scene):
    worktree, saved = scene.task(
        "git init -q new; touch new/x; git init -q added; cd added; touch y; git add y\n"
        "git commit -qm y; cd ..; git add added; git commit -qm link\n"
        "git worktree add -q --detach own"
    )
    assert saved.files == ["added/y", "new/x"]
    worktree.switch(scene.main)
    assert worktree.is_clean()


def test_what_only_the_last_task_ignored_is_not_the_next_ones_work(scene):
    scene.task("echo out >> .gitignore; touch out", "first")
    assert scene.task("echo 2 > a.py", "second")[1].files == ["a.py"]


def test_switch_refuses_to_lose_work_and_carry_takes_it_along(scene):
    worktree = scene.start("echo mine > notes.md; rm b.py")
    scene.sh("echo 2 > a.py; git commit -qam apart")
    with pytest.raises(GitError, match=r"b\.py, notes\.md"):
        worktree.switch(scene.main)
    assert worktree.carry(apart := scene.main, "carried")
    scene.sh("echo 2 > b.py; git commit -qam overlapping")
    assert not worktree.carry(scene.main)
    assert worktree.head() == Head("carried", apart)
    assert scene.sh("cat *.py notes.md", worktree) == "2\nmine"


def test_a_branch_is_in_one_worktree_at_a_time(scene):
    first, saved = scene.task("echo 2 > a.py")
    second = scene.worktree("second")
    for branch in ("task", "main"):
        with pytest.raises(GitError, match="is checked out in"):
            second.switch(saved.commit, branch)
    first.release()
    second.switch(saved.commit, "task")
    assert (first.head().branch, second.head().branch) == (None, "task")


def test_sweep_saves_before_it_cleans(scene):
    worktree = scene.start("echo 2 > a.py; mkdir d; echo new > d/new; touch .aider.log")
    assert worktree.sweep(ASIDE) == ["a.py", "d/new"]
    assert worktree.sweep(ASIDE) == []
    scene.sh("test ! -e d; test -e .aider.log; echo 3 > a.py", worktree)
    assert worktree.sweep(ASIDE) == ["a.py"]
    assert scene.sh(f"git show {ASIDE}:a.py {ASIDE}^2:a.py {ASIDE}^2:d/new") == "3\n2\nnew"
    assert worktree.head() == Head("task", scene.main)


def test_setup_is_needed_again_when_its_files_change_and_leaves_no_work(scene):
    worktree = scene.worktree("[odd]")
    files = [worktree.path / "*.py", worktree.path / "missing"]
    assert worktree.needs_setup("make", files)
    scene.sh("mkdir gen env; touch gen/made env/pyvenv.cfg lock; echo 2 > a.py", worktree)
    worktree.adopt_leftovers("make", files, ASIDE)
    assert worktree.is_clean()
    assert not worktree.needs_setup("make", files)
    assert worktree.needs_setup("make all", files)
    scene.sh("touch gen/written env/installed; echo 2 > b.py", worktree)
    assert worktree.needs_setup("make", files)
    assert worktree.commit("task", scene.main, "Work").files == ["b.py", "gen/written"]
    scene.sh("echo tracked > lock; git add lock; git commit -qm lock")
    worktree.switch(scene.main)
    assert scene.sh("cat lock gen/made", worktree) == "tracked"


@pytest.mark.parametrize("lost", ["folder", "link", "registration"])
def test_a_damaged_worktree_is_mended(scene, lost):
    scene.sh("git worktree add -q ../unplugged; mv ../unplugged ../elsewhere")
    worktree = scene.start("echo mine > a.py; touch new")
    if lost == "link":
        (worktree.path / ".git").unlink()
    else:
        shutil.rmtree(worktree.path if lost == "folder" else scene.top / ".git/worktrees/worker")
    with pytest.raises(GitError, match="is gone"):
        worktree.sweep(ASIDE)
    worktree.ensure()
    saved = worktree.commit("task", scene.main, "Work")
    assert saved.files == ([] if lost == "folder" else ["a.py", "new"])
    assert len(scene.sh("git worktree list").splitlines()) == 3


def test_the_users_own_checkout_is_never_taken_for_a_worktree(scene):
    with pytest.raises(GitError, match="Move it away"):
        Worktree(scene.repository, scene.top).ensure()


def test_eight_worktrees_start_and_commit_at_once(scene):
    def work(name):
        worktree = scene.worktree(name)
        worktree.switch(since := scene.main, name)
        scene.sh(f"touch {name}; git add .; git commit -qm own; touch more", worktree)
        return worktree.commit(name, since, "Work").files

    names = [f"w{number}" for number in range(8)]
    with ThreadPoolExecutor(9) as pool:
        user = pool.submit(scene.sh, "for i in 1 2 3 4 5; do git commit -qm $i --allow-empty; done")
        assert list(pool.map(work, names)) == [["more", name] for name in names]
        user.result()


def test_a_file_that_became_a_folder_is_put_back(scene):
    worktree, saved = scene.task("rm a.py; mkdir a.py; touch a.py/in", permitted=only_prose)
    assert (saved.commit, saved.set_aside) == (scene.main, ["a.py", "a.py/in"])
    assert scene.sh("cat a.py", worktree) == "a"


def test_line_endings_never_keep_work_from_being_saved(scene):
    scene.sh("git config core.autocrlf input; git config core.safecrlf true")
    assert scene.task(r"printf 'a\r\n' > a.py; printf '2\r\n' > b.py")[1].files == ["b.py"]
