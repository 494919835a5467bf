import assert from "node:assert/strict";
import { test } from "node:test";
import { CfnParameter, Duration, aws_autoscaling as autoscaling, aws_ec2 as ec2, aws_iam as iam } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { sha256 } from "../src/private/digest";
import { Fixture, machineImage } from "./fixture";

/** Here each program is a file with the name of its architecture, which `npm test` writes. */
function shipped(stack: Fixture): string[] {
  const template = JSON.stringify(Template.fromStack(stack).toJSON());
  return ["amd64", "arm64"].filter((architecture) => template.includes(sha256(architecture)));
}

test("the program is shipped for the instances' architecture, or for both if that is not known", () => {
  const forType = (name: (stack: Fixture) => string, launchTemplates = true): string[] => {
    const stack = new Fixture(launchTemplates);
    return shipped(stack.apply({}, stack.group({ instanceType: new ec2.InstanceType(name(stack)) })));
  };
  assert.deepEqual(
    forType(() => "m7i.large"),
    ["amd64"],
  );
  assert.deepEqual(
    forType(() => "t4g.nano"),
    ["arm64"],
  );
  assert.deepEqual(
    forType(() => "t4g.nano", false),
    ["arm64"],
  );
  assert.deepEqual(
    forType(() => "u-6tb1.metal"),
    ["amd64", "arm64"],
  );
  assert.deepEqual(
    forType((stack) => new CfnParameter(stack, "Type").valueAsString),
    ["amd64", "arm64"],
  );
});

test("a mixed group goes by its overrides", () => {
  const stack = new Fixture();
  const role = new iam.Role(stack, "Role", { assumedBy: new iam.ServicePrincipal("ec2.amazonaws.com") });
  const userData = ec2.UserData.forLinux();
  const launchTemplate = new ec2.LaunchTemplate(stack, "Launch", { machineImage, role, userData });
  const launchTemplateOverrides = [{ instanceType: new ec2.InstanceType("c7g.large") }];
  stack.apply({}, stack.group({ mixedInstancesPolicy: { launchTemplate, launchTemplateOverrides } }));
  assert.deepEqual(shipped(stack), ["arm64"]);
});

test("new hosts are awaited at creation, in a rolling update, and at the launch hook", () => {
  const stack = new Fixture();
  const { asg } = stack.apply({}, stack.group({ minCapacity: 3, maxCapacity: 6 }));

  assert.deepEqual(asg.CreationPolicy, { ResourceSignal: { Count: 3, Timeout: "PT20M" } });
  assert.deepEqual(asg.UpdatePolicy?.AutoScalingRollingUpdate, {
    MinInstancesInService: 3,
    PauseTime: "PT20M",
    WaitOnResourceSignals: true,
    SuspendProcesses: ["HealthCheck", "ReplaceUnhealthy", "AZRebalance", "AlarmNotification", "ScheduledActions"],
  });
  assert.deepEqual(asg.Properties.LifecycleHookSpecificationList, [
    {
      LifecycleHookName: "cfn-bootstrap",
      LifecycleTransition: "autoscaling:EC2_INSTANCE_LAUNCHING",
      HeartbeatTimeout: 1200,
      DefaultResult: "ABANDON",
    },
  ]);
});

test("the group is launched only once its hosts have their rights, and a route", () => {
  const stack = new Fixture().apply();
  const policy = stack.only("AWS::IAM::Policy");
  assert.ok(stack.asg.DependsOn?.includes(policy.id));
  assert.match(stack.asg.DependsOn?.join() ?? "", /PrivateSubnet1DefaultRoute/);
  assert.match(JSON.stringify(policy.Properties.PolicyName), /"TestInit\w+-",\{"Ref":"AWS::Region"\}/);
});

test("the gate counts no more hosts than a schedule leaves", () => {
  const stack = new Fixture();
  const group = stack.group({ minCapacity: 4 });
  stack.apply({}, group);
  group.scaleOnSchedule("Night", { schedule: autoscaling.Schedule.cron({ hour: "22", minute: "0" }), minCapacity: 1 });
  assert.equal(stack.gate.Properties.Count, 1);
});

test("the user's own policies stay, but a rolling update always waits for signals", () => {
  const policiesOf = (props: Partial<autoscaling.AutoScalingGroupProps>): Fixture["asg"] => {
    const stack = new Fixture();
    return stack.apply({}, stack.group({ minCapacity: 4, ...props })).asg;
  };
  const { UpdatePolicy, Signals } = autoscaling;

  const rolling = policiesOf({ updatePolicy: UpdatePolicy.rollingUpdate({ maxBatchSize: 2, suspendProcesses: [] }) });
  assert.deepEqual(rolling.UpdatePolicy?.AutoScalingRollingUpdate, {
    MaxBatchSize: 2,
    MinInstancesInService: 3,
    PauseTime: "PT20M",
    WaitOnResourceSignals: true,
    SuspendProcesses: [],
  });
  assert.deepEqual(policiesOf({ signals: Signals.waitForAll() }).CreationPolicy, {
    ResourceSignal: { Count: 4, Timeout: "PT20M" },
  });
  const replacing = policiesOf({
    updatePolicy: UpdatePolicy.replacingUpdate(),
    signals: Signals.waitForCount(2, { timeout: Duration.minutes(30) }),
  });
  assert.equal(replacing.UpdatePolicy?.AutoScalingRollingUpdate, undefined);
  assert.deepEqual(replacing.CreationPolicy, { ResourceSignal: { Count: 2, Timeout: "PT30M" } });
});
