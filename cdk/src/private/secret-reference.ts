import { type IResolvable, Token } from "aws-cdk-lib";
import { PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { IKey } from "aws-cdk-lib/aws-kms";
import { allowKey } from "./keys";

interface Secret {
  readonly service: "secretsmanager" | "ssm";
  /** What follows the service in the reference. */
  readonly id: string;
  /** The action that reads it, and the ARN by which a policy names it. */
  readonly action: string;
  readonly arn: string;
  readonly key?: IKey;
}

/** A token for `{{instance:...}}`. As a token it can be found in an Init, along with the grants that it needs. */
export class SecretReference implements IResolvable {
  public readonly creationStack: string[] = [];

  public constructor(private readonly secret: Secret) {}

  public resolve(): string {
    return `{{instance:${this.secret.service}:${this.secret.id}}}`;
  }

  public toString(): string {
    return Token.asString(this);
  }

  /** Returns the minimal permissions to read it. CDK's own grantRead() adds actions that cfn-init never uses. */
  public statements(): PolicyStatement[] {
    const { service, action, arn, key } = this.secret;
    const read = new PolicyStatement({ actions: [`${service}:${action}`], resources: [arn] });
    return [read, ...allowKey(key, "kms:Decrypt", service)];
  }
}
