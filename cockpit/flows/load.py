"""From a flow file to a graph that can run: find, validate, and work out what each step needs."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from cockpit.core.errors import BadInput, suggest
from cockpit.flows import templates
from cockpit.flows.schema import MAX_STEPS, Flow, Option, Step
from cockpit.layout.document import Document, Place
from cockpit.layout.find import find_ready

_ALWAYS = {"goal", "run"}
_OF_STORIES = {
    "build": {"story", "findings"},
    "review": {"story", "diff", "answer"},
    "replan": {"story", "stories", "failure"},
}
_RESERVED = {*_ALWAYS, "item", "round", "earlier", "result"}


def load_flow(root: Path, name: str, settings: Mapping[str, str]) -> Flow:
    """With `settings` in its options, and each step's `needs` complete."""
    document = Document.read(find_ready(root, "protocols", name, "flow"))
    flow = document.validate(Flow)
    if _count(flow.steps) > MAX_STEPS:
        document.fail(("steps",), f"this is over the limit of {MAX_STEPS} steps. Split the flow.")
    for option in _RESERVED & flow.options.keys():
        document.fail(("options", option), f"the name {option} is taken. Rename this option.")
    linker, known = _Linker(document, set(flow.options)), _ALWAYS | flow.options.keys()
    linker.link(flow.steps, ("steps",), known)
    linker.used(flow.result or "", ("result",), known | flow.steps.keys())
    flow.options = _options(flow.options, settings)
    return flow


def _count(steps: Mapping[str, Step]) -> int:
    return sum(1 + _count(step.steps) for step in steps.values())


def _options(defaults: dict[str, Option], settings: Mapping[str, str]) -> dict[str, Option]:
    options = dict(defaults)
    for name, text in settings.items():
        if name not in defaults:
            raise BadInput(f"The flow has no option {name}. {suggest(name, defaults)}")
        kind = str if defaults[name] is None else type(defaults[name])
        try:
            options[name] = TypeAdapter(kind).validate_python(text)
        except ValidationError:
            raise BadInput(f"{name} takes a value like {defaults[name]}, not {text!r}.") from None
    for name in (name for name, value in options.items() if value is None):
        raise BadInput(f"The flow needs a value for {name}. Add: --set {name}=VALUE")
    return options


class _Linker:
    def __init__(self, document: Document, options: set[str]) -> None:
        self._document, self._options = document, options

    def link(self, steps: dict[str, Step], place: Place, outer: set[str]) -> set[str]:
        """Returns the names from outside that these steps use."""
        used: set[str] = set()
        for name, step in steps.items():
            if name in outer | _RESERVED:
                self._document.fail((*place, name), f"the name {name} is taken. Rename this step.")
            own = set(self._uses(step, (*place, name), outer | steps.keys()))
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

    def _uses(self, step: Step, place: Place, known: set[str]) -> Iterator[str]:
        def of(key: str, expression: object, more: set[str]) -> set[str]:
            if not isinstance(expression, str):
                return set()
            braced = "{{ " + templates.bare(expression) + " }}"
            return self.used(braced, (*place, key), known | more)

        for key in ("when", "each", "repeat"):
            yield from of(key, getattr(step, key), set())
        for key in ("needs", "images"):
            yield from (name for each in getattr(step, key) for name in of(key, each, set()))
        known = known | ({"round", "earlier"} if step.repeat else set())
        known = known | ({"item"} if step.each is not None else set())
        yield from of("until", step.until, {"result", *step.steps})
        for key in ("text", "stdin", "approve"):
            yield from self.used(getattr(step, key) or "", (*place, key), known)
        for variable, value in step.env.items():
            yield from self.used(value, (*place, "env", variable), known)
        for name in sorted(self.used(step.run or "", (*place, "run"), known) - self._options):
            problem = f"{name} must not become shell code. Pass it by `env` or `stdin`."
            self._document.fail((*place, "run"), problem)
        if step.stories:
            yield from of("stories", step.stories.plan, set())
            yield from of("stories", step.stories.stagger, set())
            for key, more in _OF_STORIES.items():
                text = getattr(step.stories, key)
                yield from self.used(text, (*place, "stories", key), known | more) - more
        yield from self.link(step.steps, (*place, "steps"), known)
