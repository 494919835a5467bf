import { CfnParameter, type CfnResource } from "aws-cdk-lib";
import { type CloudFormationInit, OperatingSystemType, UserData } from "aws-cdk-lib/aws-ec2";
import type { IRole, PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { Construct } from "constructs";
import { sha256 } from "./digest";
import { DownloadGrants } from "./downloads";
import { refusal } from "./refusal";
import { SecretReference } from "./secret-reference";
import { targetsIn, tokensIn, toJson } from "./tokens";

export const INIT_KEY = "AWS::CloudFormation::Init";
const AUTHENTICATION_KEY = "AWS::CloudFormation::Authentication";

/** The parts of a config that matter here, as CDK renders them. */
interface Config {
  files?: Record<string, { content?: unknown; mode?: string; group?: string }>;
  sources?: Record<string, string>;
  commands?: Record<string, { env?: unknown }>;
  services?: Record<string, Record<string, Service>>;
}

interface Service {
  ensureRunning?: boolean;
  files?: string[];
  sources?: string[];
  commands?: string[];
  packages?: unknown;
}

export interface AttachedInit {
  /** All of the Metadata that the hosts apply. */
  readonly content: unknown;
  readonly configSets: string[];
  /** The rights that the hosts need for it. */
  readonly statements: PolicyStatement[];
}

/** Puts an Init in a resource's Metadata, and makes it fit to be applied in place. */
export function attachInit(
  scope: Construct,
  init: CloudFormationInit,
  resource: CfnResource,
  role: IRole,
): AttachedInit {
  const downloads = new DownloadGrants(role);
  // The commands that CDK adds to UserData are for AWS's helpers, so they go into one that is thrown away.
  init.attach(resource, {
    platform: OperatingSystemType.LINUX,
    instanceRole: downloads.standIn,
    userData: UserData.forLinux(),
  });
  const block = resource.getMetadata(INIT_KEY) as Record<string, Config>;
  const { configSets = {}, ...configs } = block;
  refuseUnknownValues(scope, block);
  const digest = sha256(toJson(scope, block));
  for (const [name, config] of Object.entries(configs)) {
    refuseMisplacedSecrets(scope, name, config);
    keepSecretsPrivate(scope, config);
    restartOnAnyChange(name, config, digest);
  }
  return {
    content: [block, resource.getMetadata(AUTHENTICATION_KEY) ?? {}],
    configSets: Object.keys(configSets),
    statements: [...downloads.statements(scope, block), ...secretsIn(scope, block).flatMap((s) => s.statements())],
  };
}

export function secretsIn(scope: Construct, value: unknown): SecretReference[] {
  return tokensIn(scope, value).filter((token) => token instanceof SecretReference);
}

/** Refuses what could change the Metadata without changing the gate's name. No deployment would wait for that. */
function refuseUnknownValues(scope: Construct, block: unknown): void {
  const text = toJson(scope, block);
  const parameter = targetsIn(scope, block).find((target) => target instanceof CfnParameter);
  if (parameter !== undefined || text.includes('{"Fn::If":')) {
    throw refusal(
      scope,
      `init depends on ${parameter ? `the parameter ${parameter.node.path}` : "a CfnCondition"}, which can change ` +
        "while the template stays the same, and then no deployment would wait for the hosts; " +
        "give the value itself, or use InitSecret.fromSsmParameter()",
    );
  }
  if (text.includes("{{resolve:")) {
    throw refusal(
      scope,
      "init has a SecretValue or another dynamic reference, which CloudFormation would leave as it is or show to " +
        "all who can read the stack; use InitSecret, and the host reads the value itself",
    );
  }
}

function refuseMisplacedSecrets(scope: Construct, name: string, config: Config): void {
  const files = Object.entries(config.files ?? {}).map(([path, file]) => [path, { ...file, content: undefined }]);
  const commands = Object.values(config.commands ?? {}).map((command) => ({ ...command, env: undefined }));
  if (secretsIn(scope, { ...config, files, commands }).length > 0) {
    throw refusal(
      scope,
      `the config ${name} has an InitSecret outside an InitFile's content and an InitCommand's env; ` +
        'a secret must never become shell, so give a command its secret in env, and write "$NAME"',
    );
  }
}

/** CDK gives every file the mode 000644 unless told otherwise, which would show a secret to every user of the host. */
function keepSecretsPrivate(scope: Construct, config: Config): void {
  for (const file of Object.values(config.files ?? {})) {
    if (file.mode === "000644" && secretsIn(scope, file).length > 0) {
      file.mode = file.group === "root" ? "000600" : "000640";
    }
  }
}

/**
 * Has each service without a restart handle restart when anything in the Init changes.
 *
 * An Init that was written for new instances needs no handles. In place, its service would go on with the old files,
 * and pass the health checks. A trigger can name only entries of its own config, so a file there stands for the rest.
 */
function restartOnAnyChange(name: string, config: Config, digest: string): void {
  const services = Object.values(config.services ?? {}).flatMap((byName) => Object.values(byName));
  const unwatched = services.filter((s) => s.ensureRunning && !(s.files ?? s.sources ?? s.commands ?? s.packages));
  if (unwatched.length === 0) {
    return;
  }
  const digestFile = `/etc/cfn/init-digests/${encodeURIComponent(name)}.sha256`;
  config.files = { ...config.files, [digestFile]: { content: digest, mode: "000644" } };
  for (const service of unwatched) {
    service.files = Object.keys(config.files);
    service.sources = config.sources && Object.keys(config.sources);
  }
}
