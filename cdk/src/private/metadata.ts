import { CfnCondition, CfnParameter, type CfnResource } from "aws-cdk-lib";
import { OperatingSystemType, UserData } from "aws-cdk-lib/aws-ec2";
import type { IRole, PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { Construct } from "constructs";
import type { InitOptions } from "../init-options";
import type { Config } from "./config";
import { DownloadGrants } from "./downloads";
import { refusal } from "./refusal";
import { restartAtEveryUpdate } from "./restarts";
import { protectSecrets, secretFilesOf, secretsIn } from "./secret-files";
import { sourcesOf, toJson } from "./tokens";

export const INIT_KEY = "AWS::CloudFormation::Init";
const AUTHENTICATION_KEY = "AWS::CloudFormation::Authentication";

export interface AttachedInit {
  /** All of the Metadata that the hosts apply. */
  readonly content: unknown;
  /** The names of the configSets to run. */
  readonly configSets: string[];
  /** The rights that the hosts need for it. */
  readonly statements: PolicyStatement[];
}

/** Puts an Init in a resource's Metadata, and adapts it for in-place updates. */
export function attachInit(scope: Construct, options: InitOptions, resource: CfnResource, role: IRole): AttachedInit {
  const downloads = new DownloadGrants(role);
  // The commands that CDK adds to UserData are for AWS's helpers, so they go into one that is thrown away.
  options.init.attach(resource, {
    platform: OperatingSystemType.LINUX,
    instanceRole: downloads.standIn,
    userData: UserData.forLinux(),
  });
  const block: unknown = resource.getMetadata(INIT_KEY);
  const { configSets: sets, ...rest } = block as { configSets: Record<string, string[]> };
  const configs = rest as Record<string, Config>;
  refuseUnknownValues(scope, block, resource);
  for (const [name, config] of Object.entries(configs)) {
    protectSecrets(scope, name, config);
  }

  const configSets = options.configSets ?? ["default"];
  if (configSets.length === 0 || !configSets.every((name) => name in sets)) {
    const existing = Object.keys(sets).join(", ");
    throw refusal(scope, `configSets is [${configSets.join(", ")}], but init has these to choose from: ${existing}`);
  }
  const inOrder = configSets.flatMap((set) => sets[set] ?? []).flatMap((name) => configs[name] ?? []);
  const secretFiles = inOrder.flatMap((config) => secretFilesOf(scope, config)).map(([path]) => path);
  restartAtEveryUpdate(inOrder, secretFiles);
  return {
    content: [block, resource.getMetadata(AUTHENTICATION_KEY) ?? {}],
    configSets,
    statements: [...downloads.statements(scope, inOrder), ...secretsIn(scope, inOrder).flatMap((s) => s.statements())],
  };
}

/** Refuses the values that CloudFormation can't give, or that could change without changing the gate's name. */
function refuseUnknownValues(scope: Construct, block: unknown, resource: CfnResource): void {
  const sources = sourcesOf(scope, block);
  if (sources.includes(resource)) {
    throw refusal(
      scope,
      "init refers to its own instance or group, which CloudFormation takes for a circular dependency; " +
        "have a command read the value from the instance's metadata",
    );
  }
  const variable = sources.find((source) => source instanceof CfnParameter || source instanceof CfnCondition);
  if (variable !== undefined) {
    throw refusal(
      scope,
      `init depends on the ${variable instanceof CfnParameter ? "parameter" : "condition"} ${variable.node.path}, ` +
        "which can change while the template stays the same, and then no deployment would wait for the hosts; " +
        "give the value itself, or use InitSecret.fromSsmParameter()",
    );
  }
  if (toJson(scope, block).includes("{{resolve:")) {
    throw refusal(
      scope,
      "init has a SecretValue or another dynamic reference, which CloudFormation would leave as it is or show to " +
        "all who can read the stack; use InitSecret, and the host reads the value itself",
    );
  }
}
