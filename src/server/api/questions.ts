import { z } from "zod";
import { ANSWERS, questionSchema } from "../../store/questions.js";
import type { ServerContext } from "../context.js";
import { type ApiRoute, param, route } from "../route.js";

export function questionRoutes({ caseStore }: ServerContext): ApiRoute[] {
  const { questions } = caseStore.store;
  return [
    route({
      method: "GET",
      path: "/api/questions",
      least: "viewer",
      summary: "The verifier's questions about harmless inputs, the open ones first",
      returns: z.object({ questions: z.array(questionSchema) }),
      answer: () => ({ questions: questions.list() }),
    }),
    route({
      method: "POST",
      path: "/api/questions/:question/answer",
      least: "approver",
      summary: "Say whether its input must keep its old result. That settles every later patch to the task",
      body: z.object({ answer: z.enum(ANSWERS) }),
      returns: questionSchema,
      answer: (call) => questions.answer(param(call, "question"), call.body.answer, call.caller),
    }),
  ];
}
