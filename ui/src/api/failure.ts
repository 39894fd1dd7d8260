import type { Problem } from "./bindings";

/** A Problem from the engine, as something that can be thrown. */
export class Failure extends Error {
  constructor(readonly problem: Problem) {
    super(problem.message);
  }
}

export function problemOf(error: unknown): Problem {
  if (error instanceof Failure) return error.problem;
  return {
    code: "internal",
    message: "Something went wrong inside Penstock.",
    remedy: "Try again, or restart Penstock.",
    detail: String(error),
  };
}
