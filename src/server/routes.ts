import type { Hono } from "hono";
import { adminRoutes } from "./api/admin.js";
import { advisoryRoutes } from "./api/advisories.js";
import { caseRoutes } from "./api/cases.js";
import { crossingRoutes } from "./api/crossing.js";
import { modelRoutes } from "./api/model.js";
import { proofRoutes } from "./api/proofs.js";
import { questionRoutes } from "./api/questions.js";
import { runRoutes } from "./api/runs.js";
import { sessionRoutes } from "./api/session.js";
import { sourceRoutes } from "./api/sources.js";
import type { ServerContext } from "./context.js";
import { mount } from "./mount.js";
import { addPages } from "./pages.js";
import type { Env } from "./route.js";

export function routes(context: ServerContext): Hono<Env> {
  const groups = [
    modelRoutes,
    sessionRoutes,
    caseRoutes,
    advisoryRoutes,
    sourceRoutes,
    crossingRoutes,
    runRoutes,
    questionRoutes,
    proofRoutes,
    adminRoutes,
  ];
  const app = mount(
    context,
    groups.flatMap((group) => group(context)),
  );
  addPages(app);
  return app;
}
