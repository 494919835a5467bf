import { Stack } from "aws-cdk-lib";
import { PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { IAlias, IKey } from "aws-cdk-lib/aws-kms";

/** Returns the right to use a customer managed key, if there is one, and only through one service. */
export function allowKey(key: IKey | IAlias | undefined, action: string, service: string): PolicyStatement[] {
  if (key === undefined) {
    return [];
  }
  const throughService = { StringLike: { "kms:ViaService": `${service}.*.amazonaws.com` } };
  if (!("aliasName" in key)) {
    return [new PolicyStatement({ actions: [action], resources: [key.keyArn], conditions: throughService })];
  }
  // IAM doesn't accept an alias's ARN in place of the key's, so match the key by a condition.
  const anyKey = Stack.of(key).formatArn({ service: "kms", resource: "key", resourceName: "*" });
  const conditions = { ...throughService, "ForAnyValue:StringEquals": { "kms:ResourceAliases": key.aliasName } };
  return [new PolicyStatement({ actions: [action], resources: [anyKey], conditions })];
}
