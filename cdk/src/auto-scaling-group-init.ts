import { Aws, Duration, Stack } from "aws-cdk-lib";
import type { AutoScalingGroup, CfnAutoScalingGroup } from "aws-cdk-lib/aws-autoscaling";
import { PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import { Construct } from "constructs";
import type { InitOptions } from "./init-options";
import { Group } from "./private/group";
import { HostSetup } from "./private/host";

const LAUNCH_HOOK = "cfn-bootstrap";

/** Properties for an `AutoScalingGroupInit`. */
export interface AutoScalingGroupInitProps extends InitOptions {
  /** The group. It must have no `init` of its own. */
  readonly autoScalingGroup: AutoScalingGroup;
}

/**
 * Applies an Init to each instance of a group before it goes into service, and in place whenever the Init changes.
 *
 * One host tries an update first. If a host fails, it rolls itself back, the others don't update, and the deployment
 * fails with the reason.
 */
export class AutoScalingGroupInit extends Construct {
  /** The bucket that has the reports and the rollouts. */
  public readonly bucket: IBucket;

  /** Where failures are reported, as `cfn-bootstrap reports` takes it. */
  public readonly reportsUrl: string;

  /** Where the hosts take turns, as `cfn-bootstrap fleet` takes it. */
  public readonly fleetUrl: string;

  public constructor(scope: Construct, id: string, props: AutoScalingGroupInitProps) {
    super(scope, id);
    const group = new Group(this, props.autoScalingGroup);
    const { limits, policy, storage } = new HostSetup(this, props, {
      resource: group.resource,
      osType: props.autoScalingGroup.osType,
      role: group.role,
      userData: group.userData,
      subnetIds: group.resource.vpcZoneIdentifier,
      instanceTypes: group.instanceTypes(),
      initialCount: group.initialSize,
      count: () => group.sureSize(),
      flags: (storage) => [`--fleet ${storage.urlOf("fleet")} --lifecycle-hook ${LAUNCH_HOOK}`],
    });
    limits.requireBootWithin(this, Duration.hours(1));
    this.node.addValidation(group);

    addLaunchHook(group.resource, limits.boot);
    replaceSafely(group, limits.boot);
    policy.addStatements(
      storage.allow(["s3:GetObject", "s3:PutObject"], "fleet", "*/rollouts/*"),
      storage.allow(["s3:PutObject"], "fleet", "*/hosts/*"),
      ...storage.allowKey("kms:Decrypt"),
      ...allowLaunchHook(group.resource),
    );
    this.bucket = storage.bucket;
    this.reportsUrl = storage.output("Reports", "reports");
    this.fleetUrl = storage.output("Fleet", "fleet");
  }
}

/** Declares the launch hook in the group itself. A separate resource would come too late for the first instances. */
function addLaunchHook(group: CfnAutoScalingGroup, timeout: Duration): void {
  const others = (group.lifecycleHookSpecificationList ??
    []) as CfnAutoScalingGroup.LifecycleHookSpecificationProperty[];
  group.lifecycleHookSpecificationList = [
    ...others,
    {
      lifecycleHookName: LAUNCH_HOOK,
      lifecycleTransition: "autoscaling:EC2_INSTANCE_LAUNCHING",
      heartbeatTimeout: timeout.toSeconds(),
      defaultResult: "ABANDON",
    },
  ];
}

/** Allows answering the launch hook. The policy is created before the group, so it matches the group by its tags. */
function allowLaunchHook(group: CfnAutoScalingGroup): PolicyStatement[] {
  const anyGroup = Stack.of(group).formatArn({
    service: "autoscaling",
    resource: "autoScalingGroup:*:autoScalingGroupName",
    resourceName: "*",
  });
  return [
    new PolicyStatement({ actions: ["autoscaling:DescribeAutoScalingInstances"], resources: ["*"] }),
    new PolicyStatement({
      actions: ["autoscaling:CompleteLifecycleAction", "autoscaling:RecordLifecycleActionHeartbeat"],
      resources: [anyGroup],
      conditions: {
        StringEquals: {
          "aws:ResourceTag/aws:cloudformation:stack-id": Aws.STACK_ID,
          "aws:ResourceTag/aws:cloudformation:logical-id": group.logicalId,
        },
      },
    }),
  ];
}

/**
 * Makes a new image or new UserData replace the hosts one by one, each after the previous one has proved healthy.
 * The user's own update policy is kept, but a rolling update always waits for signals.
 */
function replaceSafely(group: Group, timeout: Duration): void {
  const policy = group.resource.cfnOptions.updatePolicy ?? {};
  const rolling = policy.autoScalingRollingUpdate;
  const replacesOtherwise = policy.autoScalingReplacingUpdate?.willReplace ?? "autoScalingInstanceRefresh" in policy;
  if (rolling === undefined && replacesOtherwise) {
    return;
  }
  group.resource.cfnOptions.updatePolicy = {
    ...policy,
    autoScalingRollingUpdate: {
      suspendProcesses: ["HealthCheck", "ReplaceUnhealthy", "AZRebalance", "AlarmNotification", "ScheduledActions"],
      ...rolling,
      minInstancesInService: rolling?.minInstancesInService ?? Math.min(group.initialSize, group.maxSize - 1),
      pauseTime: (rolling?.waitOnResourceSignals ? rolling.pauseTime : undefined) ?? timeout.toIsoString(),
      waitOnResourceSignals: true,
    },
  };
}
