"""A delivery through a real host, with no supervisor."""

import asyncio

from cockpit.mux import open_mux
from cockpit.pane.link import HostLink
from cockpit.pane.view import Keystrokes, Program
from tests.harness import Terminal, program
from tests.harness.waiting import PATIENCE


def test_an_enter_taken_for_a_line_break_is_pressed_again_before_the_humans_keys(project):
    project.paths.create()
    socket = project.paths.pane_socket("box")

    async def deliver():
        host = HostLink(socket, lambda: None, watch_screen=True)
        async with asyncio.timeout(PATIENCE):
            while not await host.connect():
                await asyncio.sleep(0.01)
        await host.spawn(Program(program("swallower"), project.env, str(project.root)))
        ready = await host.until(lambda view: view.before_cursor == "> ", PATIENCE)
        typed = Keystrokes("task", shows="task", settle=0.01, linger=PATIENCE, ends_in="task")
        await host.deliver(typed, ready)
        await host.human_keys("mine")
        await host.until(lambda view: view.shows("sent"), PATIENCE)
        await host.abort()
        return await host.until(lambda view: view.shows("mine"), PATIENCE)

    argv = open_mux("none", project.paths).host_command("box")
    with Terminal(argv, project.env, project.root):
        assert asyncio.run(deliver()).last_lines(9) == ["> task", "sent by Enter 3", "> mine"]
