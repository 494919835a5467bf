import { type CfnResource, Duration, Names, Stack, Validations } from "aws-cdk-lib";
import { AutoScalingGroup } from "aws-cdk-lib/aws-autoscaling";
import { Instance, OperatingSystemType, Subnet, type UserData } from "aws-cdk-lib/aws-ec2";
import { type IRole, Policy } from "aws-cdk-lib/aws-iam";
import type { Construct, IConstruct } from "constructs";
import type { InitOptions } from "../init-options";
import { Gate } from "./gate";
import { install } from "./install";
import { Limits, POLL_INTERVAL } from "./limits";
import { attachInit, INIT_KEY } from "./metadata";
import { refusal } from "./refusal";
import { Storage } from "./storage";
import { targetsIn } from "./tokens";

/** An instance, or a group of them. */
export interface Target {
  readonly resource: CfnResource;
  readonly osType: OperatingSystemType;
  readonly role: IRole;
  readonly userData: UserData;
  /** Any value that contains references to its subnets. */
  readonly subnetIds: unknown;
  /** Empty if they are not known. */
  readonly instanceTypes: string[];
  /** How many hosts it starts with. */
  readonly initialCount: number;
  /** Returns how many hosts are sure to be there for an update. */
  readonly count: () => number;
  /** Returns more arguments for cfn-init. */
  readonly flags?: (storage: Storage) => string[];
}

/** What an instance and a group have in common: the Metadata, UserData, the policy, the signal and the gate. */
export class HostSetup {
  public readonly limits: Limits;
  public readonly storage: Storage;
  public readonly policy: Policy;

  public constructor(scope: Construct, options: InitOptions, target: Target) {
    refuseUnfit(scope, options, target);
    const { resource } = target;
    const init = attachInit(scope, options, resource, target.role);
    const installation = install(scope, resource, target.instanceTypes);
    this.limits = new Limits(scope, options);
    this.storage = new Storage(scope, resource, options.bucket);

    // Nothing here may depend on the Init, or a change to it would replace the hosts.
    const { stackId, region } = Stack.of(scope);
    const flags = [
      `--stack ${stackId} --region ${region} --resource ${resource.logicalId}`,
      `--configsets ${quote(init.configSets.join())} --signal --gate --rollback --prune --no-bak ` +
        `--timeout ${seconds(this.limits.run)}`,
      `--watch=${seconds(POLL_INTERVAL)} --watch-secrets ${seconds(this.limits.secretRefresh)}`,
      ...options.healthChecks.map((check) => `--wait-for ${quote(check.waitFor)}`),
      `--wait-timeout ${seconds(this.limits.health)} --report-to ${this.storage.urlOf("reports")}`,
      ...(target.flags?.(this.storage) ?? []),
    ];
    // The subshell keeps our functions and our exit from affecting the user's own commands.
    target.userData.addCommands("(", ...installation.lines, `/usr/local/bin/cfn-init ${flags.join(" \\\n  ")}`, ")");

    this.policy = new Policy(scope, "Policy", {
      // Stacks may share a role, where a policy would replace another of the same name.
      policyName: `${Names.uniqueResourceName(scope, { maxLength: 100 })}-${region}`,
      statements: [
        ...installation.statements,
        ...init.statements,
        this.storage.allow(["s3:PutObject"], "reports", "*"),
        ...this.storage.allowKey("kms:GenerateDataKey"),
      ],
    });
    target.role.attachInlinePolicy(this.policy);
    resource.node.addDependency(this.policy);
    Validations.of(this.policy).acknowledge({
      id: "AwsSolutions-IAM5",
      reason:
        "Each wildcard is for names that aren't known yet: objects in this resource's own folders, or a group or a " +
        "key that a condition selects. autoscaling:DescribeAutoScalingInstances takes no resource.",
    });

    awaitRoutes(resource, target.subnetIds);
    const creation = resource.cfnOptions.creationPolicy;
    const { count = target.initialCount, timeout = this.limits.boot.toIsoString() } = creation?.resourceSignal ?? {};
    resource.cfnOptions.creationPolicy = { ...creation, resourceSignal: { count, timeout } };
    scope.node.addValidation({ validate: () => validate(target) });
    new Gate(scope, "Gate", {
      resource,
      content: init.content,
      count: target.count,
      notice: POLL_INTERVAL.plus(POLL_INTERVAL), // a host's pauses vary
      turn: this.limits.turn,
    });
  }
}

function refuseUnfit(scope: Construct, options: InitOptions, target: Target): void {
  const name = target.resource.node.scope?.node.path ?? "";
  if (Stack.of(target.resource) !== Stack.of(scope)) {
    throw refusal(scope, `this must be in the same stack as ${name}, or the deployment would not wait for its hosts`);
  }
  if (target.osType !== OperatingSystemType.LINUX) {
    throw refusal(scope, `only Linux is supported, and the machine image of ${name} is not known to be Linux`);
  }
  if (target.resource.getMetadata(INIT_KEY) !== undefined) {
    throw refusal(scope, `${name} has an Init already; give init to this construct alone, and only once`);
  }
  if (options.healthChecks.length === 0) {
    throw refusal(scope, "give at least one health check, or a broken update would pass for a good one");
  }
  if (!/^(#!\S*[/ ](env )?(ba|da)?sh\b|Content-Type: multipart)/.test(target.userData.render())) {
    throw refusal(scope, `the UserData of ${name} must be a shell script, or a MultipartUserData with a default part`);
  }
}

/** Returns the problems that can arise after the construct has been created. */
function validate({ resource, userData }: Target): string[] {
  const owner = resource.node.scope;
  const sharers = resource.node.root.node.findAll().filter((c) => c !== owner && userDataOf(c) === userData);
  const problems = sharers.map(
    (c) =>
      `${owner?.node.path ?? ""} shares its UserData or its launch template with ${c.node.path}; give each its own`,
  );
  if (resource.cfnOptions.condition) {
    problems.push("the instance or group can't have a CfnCondition; use an if in the app instead");
  }
  return problems;
}

function userDataOf(construct: IConstruct): UserData | undefined {
  try {
    return construct instanceof AutoScalingGroup || construct instanceof Instance ? construct.userData : undefined;
  } catch {
    return undefined; // a group's launch template may have none
  }
}

/**
 * Makes the resource depend on its subnets' routes, which CDK doesn't do itself. Without a route, a host could neither
 * fetch the program nor signal that failure.
 */
function awaitRoutes(resource: CfnResource, subnetIds: unknown): void {
  for (const { node } of targetsIn(resource, subnetIds)) {
    if (node.scope instanceof Subnet) {
      resource.node.addDependency(node.scope.internetConnectivityEstablished);
    }
  }
}

function seconds(duration: Duration): string {
  return `${duration.toSeconds()}s`;
}

/** Returns text as one word of shell. */
function quote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}
