import type { IConstruct } from "constructs";

/** Returns an error that names the construct which can't do what it was asked. */
export function refusal(scope: IConstruct, message: string): Error {
  return new Error(`${scope.node.path}: ${message}`);
}
