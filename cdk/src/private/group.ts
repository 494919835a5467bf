import { Token } from "aws-cdk-lib";
import {
  type AutoScalingGroup,
  CfnAutoScalingGroup,
  CfnLaunchConfiguration,
  CfnScalingPolicy,
  CfnScheduledAction,
  CfnWarmPool,
} from "aws-cdk-lib/aws-autoscaling";
import { CfnLaunchTemplate, type UserData } from "aws-cdk-lib/aws-ec2";
import type { IRole } from "aws-cdk-lib/aws-iam";
import type { Construct, IConstruct } from "constructs";
import { refusal } from "./refusal";
import { targetsIn } from "./tokens";

/** What can be read off an Auto Scaling group and the constructs around it. */
export class Group {
  public readonly resource: CfnAutoScalingGroup;
  public readonly role: IRole;
  public readonly userData: UserData;
  public readonly minSize: number;
  public readonly maxSize: number;
  public readonly initialSize: number;

  /** Throws if the group is of a kind that can't be updated in place. */
  public constructor(
    scope: Construct,
    private readonly group: AutoScalingGroup,
  ) {
    const { path, defaultChild } = group.node;
    if (!(defaultChild instanceof CfnAutoScalingGroup)) {
      throw refusal(scope, `${path} is imported, and only a group that this stack creates can be given an Init`);
    }
    this.resource = defaultChild;
    try {
      this.role = group.role;
      this.userData = group.userData;
    } catch {
      throw refusal(scope, `the launch template of ${path} must be created in this app, with a role and userData`);
    }
    const { minSize, maxSize, desiredCapacity = minSize } = this.resource;
    if ([minSize, maxSize, desiredCapacity].some((size) => Token.isUnresolved(size))) {
      throw refusal(scope, `the capacities of ${path} must be plain numbers, as the gate's count can't be updated`);
    }
    this.minSize = Number(minSize);
    this.maxSize = Number(maxSize);
    this.initialSize = Number(desiredCapacity);
    if (this.overrides().some((o) => o.weightedCapacity !== undefined || o.launchTemplateSpecification !== undefined)) {
      throw refusal(scope, `${path} can't have overrides with a weightedCapacity or a launch template of their own`);
    }
  }

  /** Returns the types that the group may launch, as far as it names them. */
  public instanceTypes(): string[] {
    const { launchTemplate, launchConfigurationName } = this.resource;
    const launchers = targetsIn(this.group, [launchTemplate, launchConfigurationName]);
    const types = [...launchers.map(instanceTypeOf), ...this.overrides().map((override) => override.instanceType)];
    return types.filter((type) => type !== undefined);
  }

  /** Returns how many hosts are sure to be there at any deployment. */
  public sureSize(): number {
    const scalers = this.wholeApp()
      .filter((c) => c instanceof CfnScalingPolicy || c instanceof CfnScheduledAction)
      .filter((scaler) => this.isNamedBy(scaler));
    const scheduled = scalers.flatMap((scaler) => (scaler instanceof CfnScheduledAction ? (scaler.minSize ?? []) : []));
    return scalers.length === 0 ? this.initialSize : Math.min(this.minSize, ...scheduled);
  }

  /** Returns the problems that can arise after the construct has been created. */
  public validate(): string[] {
    const { path } = this.group.node;
    const problems: string[] = [];
    if (this.sureSize() < 1) {
      problems.push(
        `${path} may have no instance to try an update on; give it, and each of its schedules, a minCapacity of at least 1`,
      );
    }
    if (this.wholeApp().some((c) => c instanceof CfnWarmPool && this.isNamedBy(c))) {
      problems.push(`${path} can't have a warm pool: nothing would answer the launch hook as an instance leaves it`);
    }
    return problems;
  }

  private overrides(): CfnAutoScalingGroup.LaunchTemplateOverridesProperty[] {
    const policy = this.resource.mixedInstancesPolicy as CfnAutoScalingGroup.MixedInstancesPolicyProperty | undefined;
    const template = policy?.launchTemplate as CfnAutoScalingGroup.LaunchTemplateProperty | undefined;
    return (template?.overrides ?? []) as CfnAutoScalingGroup.LaunchTemplateOverridesProperty[];
  }

  private wholeApp(): IConstruct[] {
    return this.group.node.root.node.findAll();
  }

  private isNamedBy(other: IConstruct & { autoScalingGroupName: string }): boolean {
    return targetsIn(other, other.autoScalingGroupName).includes(this.resource);
  }
}

function instanceTypeOf(launcher: IConstruct): string | undefined {
  if (launcher instanceof CfnLaunchTemplate) {
    return (launcher.launchTemplateData as CfnLaunchTemplate.LaunchTemplateDataProperty).instanceType;
  }
  return launcher instanceof CfnLaunchConfiguration ? launcher.instanceType : undefined;
}
