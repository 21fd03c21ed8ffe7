"""The dashboard, by its keys, and the events that it lives on."""

from concurrent.futures import ThreadPoolExecutor

from cockpit.client import Client
from tests.harness import lines_pane, wait_for


def test_a_follower_hears_each_event_once_through_a_crash_until_the_shift_ends(project):
    project.up(lines_pane())
    heard = []

    def follow():
        with Client(project.root) as client:
            for event in client.events(follow=True):
                heard.append(event)

    with ThreadPoolExecutor() as meanwhile, Client(project.root) as slow:
        following = meanwhile.submit(follow)
        first = next(stalled := slow.events(follow=True))
        try:
            for text in ("before", "after"):
                task = project.ask("lines", text)
                wait_for(lambda t=task: ("task.done", t.id) in [(e.kind, e.task) for e in heard])
                project.kill_supervisor()
        finally:
            project.run("down", "--force")
        following.result()
        assert heard == [first, *stalled] == list(project.client.events())
    assert heard[-1].kind == "shift.closed"
