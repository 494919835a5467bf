import {
  type CfnElement,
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

/** Returns a value as the template will have it. */
export function toJson(scope: IConstruct, value: unknown): string {
  return JSON.stringify(Stack.of(scope).resolve(value));
}

/** Returns an element's part of the template, with its tokens. CDK has no public way to that. */
export function definitionOf(element: CfnElement): unknown {
  return element._toCloudFormation();
}
