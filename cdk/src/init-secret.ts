import { Token } from "aws-cdk-lib";
import type { IKey } from "aws-cdk-lib/aws-kms";
import type { ISecret } from "aws-cdk-lib/aws-secretsmanager";
import type { IParameter } from "aws-cdk-lib/aws-ssm";
import { SecretReference } from "./private/secret-reference";

/** Options for `InitSecret.fromSecretsManager()`. */
export interface InitSecretOptions {
  /**
   * The key to take from a secret that is a JSON object.
   *
   * @default - the whole secret
   */
  readonly jsonField?: string;
}

/**
 * References to values that a host reads for itself, so that they are never in the template or the Metadata.
 *
 * Put one in an InitFile's content or an InitCommand's `env`. The hosts get the right to read it.
 */
export class InitSecret {
  /** Returns a reference to the current version of a secret in Secrets Manager. */
  public static fromSecretsManager(secret: ISecret, options: InitSecretOptions = {}): string {
    const field = options.jsonField;
    if (field !== undefined && !Token.isUnresolved(field) && !/^[^:{}]+$/.test(field)) {
      throw new Error(`jsonField can't be empty, or have a colon or a brace, got ${JSON.stringify(field)}`);
    }
    const selector = field === undefined ? "" : `:SecretString:${field}`;
    return new SecretReference({
      service: "secretsmanager",
      id: secret.secretArn + selector,
      action: "GetSecretValue",
      // Secrets Manager adds six characters to a name.
      arn: secret.secretFullArn ?? `${secret.secretArn}-??????`,
      key: secret.encryptionKey,
    }).toString();
  }

  /** Returns a reference to the latest version of a parameter in Parameter Store. */
  public static fromSsmParameter(parameter: IParameter): string {
    return new SecretReference({
      service: "ssm",
      id: parameter.parameterArn,
      action: "GetParameters",
      arn: parameter.parameterArn,
      // An imported SecureString has its key, though IParameter doesn't say so.
      key: (parameter as { encryptionKey?: IKey }).encryptionKey,
    }).toString();
  }

  private constructor() {}
}
