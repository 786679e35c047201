import type { ComponentType } from "react";
import { createBrowserRouter } from "react-router";
import { Loading } from "../ui/states";
import { Crashed, NotFound } from "./failures";
import { LoginPage } from "./LoginPage";
import { SignedIn } from "./SignedIn";

/** A page's code is fetched when it is first visited. */
function page<Name extends string>(
  path: string,
  name: Name,
  load: () => Promise<Record<NoInfer<Name>, ComponentType>>,
) {
  return { path, lazy: async () => ({ Component: (await load())[name] }) };
}

const pages = [
  page("/", "MapPage", () => import("../map/MapPage")),
  page("/planner", "PlannerPage", () => import("../planner/PlannerPage")),
  page("/jobs", "JobsPage", () => import("../jobs/JobsPage")),
  page("/jobs/:id", "JobPage", () => import("../jobs/JobPage")),
  page("/allocations/:id", "AllocationPage", () => import("../jobs/AllocationPage")),
  page("/what-if", "WhatIfPage", () => import("../whatif/WhatIfPage")),
  page("/what-if/rebalance", "RebalancePage", () => import("../whatif/RebalancePage")),
  page("/nodes", "NodesPage", () => import("../nodes/NodesPage")),
  page("/nodes/:name", "NodePage", () => import("../nodes/NodePage")),
  page("/resources", "ResourcesPage", () => import("../resources/ResourcesPage")),
  page("/resources/:name", "ResourcePage", () => import("../resources/ResourcePage")),
  page("/settings/:tab?", "SettingsPage", () => import("../settings/SettingsPage")),
  { path: "*", Component: NotFound },
];

export const router = createBrowserRouter([
  { path: "/login", Component: LoginPage },
  {
    Component: SignedIn,
    ErrorBoundary: Crashed,
    hydrateFallbackElement: <Loading what="Bayplan" />,
    children: [{ ErrorBoundary: Crashed, children: pages }],
  },
]);
