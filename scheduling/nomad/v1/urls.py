from django.urls import path, re_path

from scheduling.nomad.v1.base import UnsupportedView
from scheduling.nomad.v1.views import changes, clients, jobs, nodes, work

_unsupported = UnsupportedView.as_view()

urlpatterns = [
    path("jobs", changes.JobsView.as_view()),
    path("jobs/parse", changes.ParseView.as_view()),
    path("validate/job", changes.ValidateView.as_view()),
    # A job's id may hold slashes, so the job itself comes after all that is beneath it.
    path("job/<path:id>/plan", changes.PlanView.as_view()),
    path("job/<path:id>/scale", changes.ScaleView.as_view()),
    path("job/<path:id>/revert", changes.RevertView.as_view()),
    path("job/<path:id>/dispatch", changes.DispatchView.as_view()),
    path("job/<path:id>/periodic/force", changes.ForceLaunchView.as_view()),
    path("job/<path:id>/summary", jobs.SummaryView.as_view()),
    path("job/<path:id>/versions", jobs.VersionsView.as_view()),
    path("job/<path:id>/submission", jobs.SubmissionView.as_view()),
    path("job/<path:id>/allocations", work.JobAllocationsView.as_view()),
    path("job/<path:id>/evaluations", work.JobEvaluationsView.as_view()),
    path("job/<path:id>/deployments", work.JobDeploymentsView.as_view()),
    path("job/<path:id>/deployment", work.LatestDeploymentView.as_view()),
    re_path(r"^job/.+/(?P<part>actions?|evaluate|services|stable|tag|payload)$", _unsupported),
    path("job/<path:id>", changes.JobView.as_view()),
    path("namespaces", jobs.NamespacesView.as_view()),
    path("allocations", work.AllocationsView.as_view()),
    path("allocation/<id>", work.AllocationView.as_view()),
    path("evaluations", work.EvaluationsView.as_view()),
    path("evaluation/<id>", work.EvaluationView.as_view()),
    path("evaluation/<id>/allocations", work.EvaluationAllocationsView.as_view()),
    path("deployments", work.DeploymentsView.as_view()),
    path("deployment/<id>", work.DeploymentView.as_view()),
    path("deployment/allocations/<id>", work.DeploymentAllocationsView.as_view()),
    path("deployment/promote/<id>", work.PromoteView.as_view()),
    path("deployment/fail/<id>", work.FailView.as_view()),
    path("deployment/pause/<id>", work.PauseView.as_view()),
    path("nodes", nodes.NodesView.as_view()),
    path("node/pools", _unsupported),
    path("node/<id>", nodes.NodeView.as_view()),
    path("node/<id>/allocations", nodes.NodeAllocationsView.as_view()),
    path("node/<id>/drain", nodes.DrainView.as_view()),
    path("node/<id>/eligibility", nodes.EligibilityView.as_view()),
    path("agent/self", clients.AgentView.as_view()),
    path("client/stats", clients.HostStatsView.as_view()),
    path("client/allocation/<id>/stats", clients.AllocationStatsView.as_view()),
    path("client/allocation/<id>/checks", clients.ChecksView.as_view()),
    path("client/fs/logs/<id>", clients.LogsView.as_view()),
    path("<path:rest>", _unsupported),
]
