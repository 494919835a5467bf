import {
  CfnElement,
  CfnWaitCondition,
  CfnWaitConditionHandle,
  DefaultTokenResolver,
  type IPostProcessor,
  type IResolvable,
  type IResolveContext,
  Reference,
  Stack,
  StringConcat,
  Tokenization,
} from "aws-cdk-lib";
import type { IConstruct } from "constructs";

class RecordingResolver extends DefaultTokenResolver {
  public readonly tokens = new Set<IResolvable>();

  public override resolveToken(token: IResolvable, context: IResolveContext, postProcessor: IPostProcessor): unknown {
    this.tokens.add(token);
    return super.resolveToken(token, context, postProcessor);
  }
}

/** Returns every token in a value, also those within other tokens. */
export function tokensIn(scope: IConstruct, value: unknown): IResolvable[] {
  const resolver = new RecordingResolver(new StringConcat());
  Tokenization.resolve(value, { scope, resolver, preparing: true });
  return [...resolver.tokens];
}

/** Returns the resources and parameters that a value has a Ref or a GetAtt to. */
export function targetsIn(scope: IConstruct, value: unknown): IConstruct[] {
  return tokensIn(scope, value).flatMap((token) => (Reference.isReference(token) ? [token.target] : []));
}

/** Returns all that a value depends on: its targets, and what functions such as Fn.sub() name by logical id. */
export function sourcesOf(scope: IConstruct, value: unknown): IConstruct[] {
  const stack = Stack.of(scope);
  const names = namesIn(stack.resolve(value));
  const isNamed = (c: IConstruct): boolean =>
    CfnElement.isCfnElement(c) &&
    c.stack === stack &&
    !(c instanceof CfnWaitCondition || c instanceof CfnWaitConditionHandle) && // a gate's id comes from this function
    names.includes(stack.resolve(c.logicalId));
  return [...new Set([...targetsIn(scope, value), ...stack.node.findAll().filter(isNamed)])];
}

/** Returns the logical ids in the intrinsic functions of a resolved value. */
function namesIn(value: unknown): unknown[] {
  if (typeof value !== "object" || value === null) {
    return [];
  }
  return Object.entries(value).flatMap(([key, argument]: [string, unknown]) => {
    const first: unknown = Array.isArray(argument) ? argument[0] : argument;
    if (key === "Fn::Sub" && typeof first === "string") {
      return [...Array.from(first.matchAll(/\$\{(\w+)/g), (match) => match[1]), ...namesIn(argument)];
    }
    return [...(["Ref", "Fn::GetAtt", "Fn::FindInMap", "Fn::If"].includes(key) ? [first] : []), ...namesIn(argument)];
  });
}

/** Returns a value as the template will have it. */
export function toJson(scope: IConstruct, value: unknown): string {
  return JSON.stringify(Stack.of(scope).resolve(value));
}

/** Returns an element's part of the template, with its tokens. CDK has no public API for this. */
export function definitionOf(element: CfnElement): unknown {
  return element._toCloudFormation();
}
