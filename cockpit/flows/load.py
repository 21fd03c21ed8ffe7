"""From a flow file to a graph that can run: find, validate, and work out what each step needs."""

from collections.abc import Callable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from cockpit.core.errors import BadInput, suggest
from cockpit.core.text import MAX_EXPANDED
from cockpit.flows import templates
from cockpit.flows.expect import check_shape_itself
from cockpit.flows.schema import MAX_STEPS, OFF, Flow, Option, Step
from cockpit.layout.document import Document, Place
from cockpit.layout.find import find_ready

_ALWAYS = {"goal", "run", "layout"}
_OF_STORIES = {
    "build": {"story", "findings"},
    "review": {"story", "diff", "open_points"},
    "replan": {"story", "stories", "failure"},
}
_RESERVED = {*_ALWAYS, "item", "round", "earlier", "result", "failure", *templates.BUILT_IN}
_DEEPEST = 5


def load_flow(root: Path, name: str, settings: Mapping[str, str], depth: int = 0) -> Flow:
    """With `settings` in its options, the flows that it calls loaded, and all `needs` complete."""
    document = Document.read(find_ready(root, "protocols", name, "flow"))
    flow = document.validate(Flow)
    for key, names in {"options": flow.options, "data": flow.data}.items():
        for taken in _RESERVED & names.keys():
            document.fail((key, taken), f"the name {taken} is taken. Rename it.")
    flow.options = _options(flow.options, settings)

    def call(other: str, wanted: Mapping[str, str]) -> Flow:
        if depth == _DEEPEST:
            raise BadInput(f"flows call each other over {_DEEPEST} deep. Break the cycle")
        return load_flow(root, other, wanted, depth + 1)

    linker, known = _Linker(document, flow, call), _ALWAYS | flow.constants.keys()
    linker.link(flow.steps, ("steps",), known)
    for key in ("result", "fails_with"):
        linker.used(getattr(flow, key) or "", (key,), known | flow.steps.keys())
    return flow


def _options(defaults: dict[str, Option], settings: Mapping[str, str]) -> dict[str, Option]:
    options = {k: v[0] if isinstance(v, list) and v else v for k, v in defaults.items()}
    for name, text in settings.items():
        if name not in defaults:
            raise BadInput(f"The flow has no option {name}. {suggest(name, defaults)}")
        if isinstance(choices := defaults[name], list) and text not in choices:
            raise BadInput(f"There is no {name} {text}. {suggest(text, choices)}")
        kind = str if options[name] is None else type(options[name])
        try:
            options[name] = TypeAdapter(kind).validate_python(text)
        except ValidationError:
            raise BadInput(f"{name} takes a value like {defaults[name]}, not {text!r}.") from None
    if unset := [name for name, value in options.items() if value is None]:
        raise BadInput(f"The flow needs a value for {unset[0]}. Add: --set {unset[0]}=VALUE")
    return options


def _count(steps: dict[str, Step]) -> int:
    """Those that are off too: they have to be loaded all the same."""
    return sum(1 + _count(step.inner) for step in steps.values())


class _Linker:
    def __init__(
        self, document: Document, flow: Flow, call: Callable[[str, Mapping[str, str]], Flow]
    ) -> None:
        self._document, self._flow, self._call = document, flow, call
        self._constants = flow.constants
        self._count = self._size = 0

    def link(self, steps: dict[str, Step], place: Place, outer: set[str]) -> set[str]:
        """Returns the names from outside that these steps use."""
        used: set[str] = set()
        for name, step in steps.items():
            if name in outer | _RESERVED:
                self._document.fail((*place, name), f"the name {name} is taken. Rename this step.")
            own = set(self._uses(step, (*place, name), outer | steps.keys()))
            try:
                self._settle(step, dict.fromkeys(name for name in steps if steps[name].is_off))
            except BadInput as error:
                self._document.fail((*place, name), str(error))
            step.needs = [other for other in steps if other in own]
            used |= own & outer
        try:
            TopologicalSorter({name: step.needs for name, step in steps.items()}).prepare()
        except CycleError as error:
            circle = error.args[1][::-1]
            problem = f"these steps wait for each other: {' needs '.join(circle)}. Break the cycle."
            self._document.fail((*place, circle[0]), problem)
        return used

    def used(self, template: str, place: Place, known: set[str]) -> set[str]:
        try:
            names = templates.names_in(template)
        except BadInput as error:
            self._document.fail(place, f"{error}.")
        for name in sorted(names - known):
            nearest = suggest(name, sorted(known))
            self._document.fail(place, f"no step or option gives a result {name}. {nearest}")
        return names

    def _settle(self, step: Step, skipped: dict[str, None]) -> None:
        """Whatever depends on no result is decided now, and so is refused now if it is wrong."""
        known = self._constants | skipped

        def is_known(expression: str | None) -> bool:
            return bool(
                expression and known.keys() >= templates.names_in(templates.braced(expression))
            )

        if is_known(step.when):
            step.when = None if templates.evaluate(step.when or "", known) else OFF
        if is_known(step.repeat):
            step.rounds(known)
        if step.shape:
            check_shape_itself(step.shape)
        if isinstance(step.flow, str):
            wanted = {
                name: templates.render(text, self._constants) for name, text in step.set.items()
            }
            step.flow = called = self._call(step.flow, wanted)
            self._flow.stand_ins = called.stand_ins | self._flow.stand_ins
            self._count += _count(called.steps)
            self._size += len(repr(called))
            if self._size > MAX_EXPANDED:
                raise BadInput("the flows that it calls are over the limit of 16 MiB. Call fewer.")
        self._count += 1
        if self._count > MAX_STEPS:
            raise BadInput(f"this is over the limit of {MAX_STEPS} steps. Split the flow.")

    def _uses(self, step: Step, place: Place, known: set[str]) -> Iterator[str]:
        def of(key: str, expression: object, more: set[str]) -> set[str]:
            if not isinstance(expression, str):
                return set()
            return self.used(templates.braced(expression), (*place, key), known | more)

        for key in ("when", "each", "repeat"):
            yield from of(key, getattr(step, key), set())
        for key in ("needs", "images"):
            yield from (name for each in getattr(step, key) for name in of(key, each, set()))
        known = known | ({"round", "earlier"} if step.repeat else set())
        known = known | ({"item"} if step.each is not None else set())
        yield from of("until", step.until, {"result", *step.steps})
        for key in ("text", "stdin", "approve", "ask", "value", "goal"):
            yield from self.used(getattr(step, key) or "", (*place, key), known)
        yield from self.used(step.objection, (*place, "objection"), known | {"result"})
        for variable, value in step.env.items():
            yield from self.used(value, (*place, "env", variable), known)
        for key in ("run", "check"):
            line = getattr(step, key)
            names = self.used(line if isinstance(line, str) else "", (*place, key), known)
            for name in sorted(names - {"layout", *self._constants}):
                problem = f"{name} must not become shell code. Pass it by `env` or `stdin`."
                self._document.fail((*place, key), problem)
        for pattern in step.writes or []:
            self.used(pattern, (*place, "writes"), set(self._constants))
        if step.stories:
            yield from of("stories", step.stories.plan, set())
            yield from of("stories", step.stories.stagger, set())
            for key, more in _OF_STORIES.items():
                text = getattr(step.stories, key)
                yield from self.used(text, (*place, "stories", key), known | more) - more
        yield from self.link(step.steps, (*place, "steps"), known)
