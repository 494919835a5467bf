import assert from "node:assert/strict";
import { test } from "node:test";
import {
  Aspects,
  CfnMapping,
  Duration,
  Fn,
  Lazy,
  NestedStack,
  aws_autoscaling as autoscaling,
  aws_ec2 as ec2,
  aws_s3 as s3,
  aws_secretsmanager as secrets,
} from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { AutoScalingGroupInit, HealthCheck, InitSecret, InstanceInit } from "../src";
import { fileWith, Fixture, healthChecks, initOf, instanceType, machineImage } from "./fixture";

test("a change to the Init makes a new gate and handle, and leaves the launch template alone", () => {
  const before = new Fixture().apply();
  const after = new Fixture();
  const secret = InitSecret.fromSecretsManager(new secrets.Secret(after, "Secret"));
  after.apply({ init: initOf(ec2.InitFile.fromString("/a", secret), ec2.InitFile.fromAsset("/b", __filename)) });

  const handle = "AWS::CloudFormation::WaitConditionHandle";
  assert.equal(after.launchData, before.launchData);
  assert.notEqual(after.gate.id, before.gate.id);
  assert.notEqual(after.only(handle).id, before.only(handle).id);
  assert.deepEqual(after.asg.Metadata["cfn-bootstrap"], { gate: { Ref: after.only(handle).id } });
  assert.deepEqual(after.gate.DependsOn, [after.asg.id]);
});

test("the same content has the same gate, whatever else is in the app", () => {
  const build = (others: number): string => {
    const stack = new Fixture();
    for (let i = 0; i < others; i++) {
      new s3.Bucket(stack, `Other${i}`);
    }
    return stack.apply({ init: fileWith(new s3.Bucket(stack, "Used").bucketName) }).gate.id;
  };
  assert.equal(build(0), build(2));
});

const sourcesOfValues: Record<string, (stack: Fixture, value: string) => string> = {
  "a resource": (stack, bucketName) => new s3.Bucket(stack, "Data", { bucketName }).bucketArn,
  "a resource that an aspect changes": (stack, name) => {
    const bucket = new s3.CfnBucket(stack, "Data");
    Aspects.of(bucket).add({ visit: () => (bucket.bucketName = name) });
    return bucket.attrArn;
  },
  "a resource that one depends on": (stack, bucketName) =>
    new s3.CfnBucket(stack, "Copy", { bucketName: `${new s3.CfnBucket(stack, "Data", { bucketName }).ref}-copy` }).ref,
  "another stack": (stack, bucketName) => new s3.Bucket(stack.sibling("Other"), "Data", { bucketName }).bucketArn,
  "a resource that Fn.sub() names": (stack, bucketName) => {
    new s3.CfnBucket(stack, "Data", { bucketName });
    return Fn.sub("${Data.Arn}");
  },
  "a mapping": (stack, value) => new CfnMapping(stack, "Map", { mapping: { a: { b: value } } }).findInMap("a", "b"),
  "a lazy value": (_, value) => Lazy.string({ produce: () => value }),
};

for (const [source, valueOf] of Object.entries(sourcesOfValues)) {
  test(`a new value from ${source} makes a new gate`, () => {
    const [one, two] = ["one", "two"].map((value) => {
      const stack = new Fixture();
      return stack.apply({ init: fileWith(valueOf(stack, value)) }).gate.id;
    });
    assert.notEqual(one, two);
  });
}

test("the gate's count and timeout fit the group, and a change to either makes a new gate", () => {
  const gateOf = (props: Partial<autoscaling.AutoScalingGroupProps>, minutes = 10, scales = false): Fixture["gate"] => {
    const stack = new Fixture();
    const group = stack.group(props);
    stack.apply({ timeout: Duration.minutes(minutes) }, group);
    if (scales) {
      group.scaleOnCpuUtilization("Cpu", { targetUtilizationPercent: 50 });
    }
    return stack.gate;
  };
  const gates = [
    gateOf({}),
    gateOf({}, 20),
    gateOf({ minCapacity: 2, maxCapacity: 9 }),
    gateOf({ minCapacity: 3, desiredCapacity: 8 }),
    gateOf({ minCapacity: 3, desiredCapacity: 8 }, 10, true),
    gateOf({ minCapacity: 500 }),
    gateOf({ minCapacity: 500 }, 40),
  ];
  // Two minutes to notice, and then 15 for each round. 500 hosts take 28 rounds, and 12 hours is the limit.
  assert.deepEqual(
    gates.map(({ Properties }) => [Properties.Count, Number(Properties.Timeout) / 60]),
    [
      [1, 17],
      [1, 27],
      [2, 32],
      [8, 122],
      [3, 47],
      [500, 422],
      [500, 720],
    ],
  );
  assert.equal(new Set(gates.map((gate) => gate.id)).size, gates.length);
});

test("an instance stays when its Init changes, and is replaced when its checks do", () => {
  const build = (content: string, port: number): Fixture => {
    const stack = new Fixture();
    const props = { vpc: stack.vpc, instanceType, machineImage, userDataCausesReplacement: true };
    const instance = new ec2.Instance(stack, "Server", props);
    new InstanceInit(stack, "Init", { instance, init: fileWith(content), healthChecks: [HealthCheck.tcp(port)] });
    return stack;
  };
  const instanceOf = (stack: Fixture): Fixture["gate"] => stack.only("AWS::EC2::Instance");
  const [first, newInit, newCheck] = [build("a", 80), build("b", 80), build("a", 81)];

  assert.equal(instanceOf(newInit).id, instanceOf(first).id);
  assert.deepEqual(instanceOf(newInit).Properties, instanceOf(first).Properties);
  assert.notEqual(newInit.gate.id, first.gate.id);
  assert.notEqual(instanceOf(newCheck).id, instanceOf(first).id);
  assert.match(JSON.stringify(instanceOf(newCheck).Properties), new RegExp(`--resource ${instanceOf(newCheck).id} `));
});

test("a nested stack can take a secret from its parent", () => {
  const parent = new Fixture();
  const init = fileWith(InitSecret.fromSecretsManager(new secrets.Secret(parent, "Secret")));
  const nested = new NestedStack(parent, "Nested");
  const props = { vpc: parent.vpc, instanceType, machineImage };
  const autoScalingGroup = new autoscaling.AutoScalingGroup(nested, "Group", props);
  new AutoScalingGroupInit(nested, "Init", { autoScalingGroup, init, healthChecks });

  const template = JSON.stringify(Template.fromStack(nested).toJSON());
  assert.match(template, /\{\{instance:secretsmanager:",\{"Ref":"referencetoTestSecret/);
  assert.match(template, /cfn-init --stack ",\{"Ref":"AWS::StackId"\}/);
});
