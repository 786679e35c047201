"""How to make a job fit, and what to move."""

from rest_framework.request import Request

from accounts.authentication import actor_of
from cluster.rest import ValueView, endpoint
from scheduling import actions, engine
from scheduling.api.values.advice import MoveRequest, RebalanceReply, RebalanceRequest, SuggestReply
from scheduling.api.values.planning import BatchReply, JobInput
from scheduling.api.views.base import CONFLICTS, ActionView
from scheduling.api.views.submitting import read, submit_reply


class SuggestView(ValueView):
    @endpoint()
    def post(self, request: Request, body: JobInput) -> SuggestReply:
        """Smaller versions of a job that does not fit. Each was planned, and fits now."""
        return SuggestReply(engine.suggest(actions.view().snapshot, read(body).spec))


class RebalanceView(ActionView):
    @endpoint(also=CONFLICTS)
    def post(self, request: Request, body: RebalanceRequest) -> RebalanceReply:
        """Propose moves, with the figures before and after. Nothing changes."""
        found, plans = actions.propose_moves(body.goal, pool=body.pool, max_moves=body.max_moves)
        return RebalanceReply(found.moves, found.figures, plans)


class MoveView(ActionView):
    @endpoint(also=CONFLICTS)
    def post(self, request: Request, body: MoveRequest) -> BatchReply:
        """Carry moves out, under each job's `migrate` limits."""
        moved = actions.move_allocations(actor_of(request), body.moves)
        return BatchReply([submit_reply(job) for job in moved])
