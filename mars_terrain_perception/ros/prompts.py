"""Understanding new prompts, which can take minutes: a download, or an engine's build."""

import threading
from concurrent.futures import Future, wait

from ..errors import InputError
from ..pipeline import Pipeline
from ..results import Prompt

WAIT_S = 5.0


class PromptLoader:
    """Its threads are daemons, unlike an executor's, so that none holds up the node's exit."""

    def __init__(self) -> None:
        self._loading: dict[tuple[str, ...], Future[tuple[Prompt, ...]]] = {}

    def understand(self, pipeline: Pipeline, written: tuple[str, ...]) -> tuple[Prompt, ...]:
        """Refuses if they are not ready soon. A later call takes up the same work."""
        understood: Future[tuple[Prompt, ...]] = Future()

        def load() -> None:
            try:
                understood.set_result(pipeline.understand(written))
            except Exception as error:  # raised again by the thread that waits
                understood.set_exception(error)

        if written not in self._loading:
            self._loading[written] = understood
            threading.Thread(target=load, daemon=True).start()
        if not wait([self._loading[written]], WAIT_S).done:
            raise InputError("the text model or its encoder is still being loaded: try again")
        return self._loading.pop(written).result()
