"""Two published GPU placement policies, to compare `binpack` with. They share no code with it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from scheduling.replay.trace import Machine, Pod

WHOLE = 1000


class Baseline:
    """A cluster as plain arrays. A subclass scores it, and the highest score wins."""

    def __init__(self, machines: Sequence[Machine]) -> None:
        width = max(machine.cards for machine in machines)
        self.cpu = np.array([machine.cpu_milli for machine in machines])
        self.memory = np.array([machine.memory_mib for machine in machines])
        self.gaps = np.array([[WHOLE * (i < m.cards) for i in range(width)] for m in machines])
        self.models = np.array([machine.model for machine in machines])
        self._held: dict[int, tuple[int, np.ndarray, Pod]] = {}
        self._started = 0

    def choose(self, pod: Pod, nodes: np.ndarray) -> tuple[int, np.ndarray]:
        raise NotImplementedError

    def changed(self, node: int) -> None:
        """For a subclass that keeps scores."""

    def start(self, pod: Pod) -> int | None:
        fits = (self.cpu >= pod.cpu_milli) & (self.memory >= pod.memory_mib)
        fits &= (self.gaps >= pod.thousandths).sum(axis=1) >= pod.cards
        if pod.models:
            fits &= np.isin(self.models, pod.models)
        if not fits.any():
            return None
        self._started += 1
        self._held[self._started] = (*self.choose(pod, np.flatnonzero(fits)), pod)
        self._book(*self._held[self._started], sign=-1)
        return self._started

    def end(self, number: int) -> None:
        self._book(*self._held.pop(number), sign=1)

    def tightest(self, pod: Pod, gaps: np.ndarray) -> np.ndarray:
        roomy = np.where(gaps >= pod.thousandths, gaps, 2 * WHOLE)
        return np.argsort(roomy, axis=-1, kind="stable")[..., : pod.cards]

    def _book(self, node: int, cards: np.ndarray, pod: Pod, sign: int) -> None:
        self.cpu[node] += sign * pod.cpu_milli
        self.memory[node] += sign * pod.memory_mib
        self.gaps[node, cards] += sign * pod.thousandths
        self.changed(node)


class BestFit(Baseline):
    def choose(self, pod: Pod, nodes: np.ndarray) -> tuple[int, np.ndarray]:
        cpu = self.cpu[nodes] - pod.cpu_milli
        gpu = self.gaps[nodes].sum(axis=1) - pod.demand
        node = nodes[np.floor(100 * (1 - cpu / 256_000 - gpu / 16_000)).argmax()]
        return node, self.tightest(pod, self.gaps[node])


class FragmentationGradientDescent(Baseline):
    """FGD, of Weng et al. (USENIX ATC 2023). It is told the whole workload in advance."""

    def __init__(self, machines: Sequence[Machine], workload: Sequence[Pod]) -> None:
        super().__init__(machines)
        counts = Counter(pod._replace(memory_mib=0) for pod in workload).most_common()
        covered = np.cumsum([count for _, count in counts])
        shapes, weights = zip(
            *counts[: covered.searchsorted(0.95 * len(workload)) + 1], strict=True
        )
        self._weights = np.array(weights) / sum(weights)
        self._cpu, _, self._cards, self._size = np.array([shape[:4] for shape in shapes]).T
        self._allowed = np.array(
            [[not s.models or model in s.models for s in shapes] for model in self.models]
        )
        self._known: dict[Pod, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}
        self._versions = np.zeros(len(machines), int)

    def changed(self, node: int) -> None:
        self._versions[node] += 1

    def choose(self, pod: Pod, nodes: np.ndarray) -> tuple[int, np.ndarray]:
        shape, size = pod._replace(memory_mib=0, models=()), len(self.cpu)
        if shape not in self._known:
            self._known[shape] = np.full(size, -1), np.zeros(size), np.zeros((size, pod.cards), int)
        versions, scores, cards = self._known[shape]
        stale = nodes[versions[nodes] != self._versions[nodes]]
        if len(stale):
            scores[stale], cards[stale] = self._score(pod, stale)
            versions[stale] = self._versions[stale]
        node = nodes[scores[nodes].argmax()]
        return node, cards[node].copy()

    def _score(self, pod: Pod, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gaps, each = self.gaps[nodes], np.arange(len(nodes))
        ways = [self.tightest(pod, gaps)]
        if pod.cards == 1 and pod.thousandths < WHOLE:
            ways = [np.full((len(nodes), 1), card) for card in range(gaps.shape[1])]
        before, scores = self._fragments(nodes, self.cpu[nodes], gaps), []
        for cards in ways:
            left = gaps.copy()
            left[each[:, None], cards] -= pod.thousandths
            fall = before - self._fragments(nodes, self.cpu[nodes] - pod.cpu_milli, left)
            scores.append(np.where(left.min(axis=1) < 0, -1, np.floor(100 / (1 + np.exp(-fall)))))
        best = np.argmax(scores, axis=0)
        return np.array(scores)[best, each], np.array(ways)[best, each]

    def _fragments(self, nodes: np.ndarray, cpu: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """The free GPUs that a pod drawn from the workload could not use, on average."""
        roomy = gaps[:, :, None] >= self._size
        runs = (roomy.sum(axis=1) >= self._cards) & (cpu[:, None] >= self._cpu)
        runs &= self._allowed[nodes] & (self._cards > 0)
        usable = (gaps[:, :, None] * roomy).sum(axis=1) * runs
        return (gaps.sum(axis=1) - usable @ self._weights) / WHOLE
